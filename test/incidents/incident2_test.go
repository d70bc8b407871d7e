package incidents

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// The 14-minute reconcile.

// slowWebhook delays every ConfigMap of a namespace, and holds the one named stuck until released.
func slowWebhook(t *testing.T, c *rig.Cluster, ns string, release <-chan struct{}) {
	t.Helper()
	var called atomic.Bool
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
		called.Store(true)
		<-time.After(time.Second)
		if req.Name == "stuck" {
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return admission.Allowed("")
	})})
	t.Cleanup(func() { _ = server.Config.Close() })
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	c.Apply(t, "", fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: slow}, webhooks: [{
		name: slow.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30, clientConfig: {url: %q, caBundle: %q},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]}]}`, server.URL, ca, ns))
	rig.Eventually(t, func() error {
		if _, err := c.Try(t, ns, rig.ConfigMap("probe", "1"), kube.Write{DryRun: true}); err != nil || !called.Load() {
			return errors.Join(errors.New("the webhook is not called yet"), err)
		}
		return nil
	})
}

func TestIncident2ASlowRunEndsExplainsItselfAndConverges(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	c.Install(t)
	proxy := c.NewProxy(t)
	c.RunWith(t, rig.ReplicaOptions{Credentials: proxy.Via(c.ControllerConfig(t))})
	ns, release := c.Namespace(t), make(chan struct{})
	slowWebhook(t, c, ns, release)
	proxy.Latency.Store(int64(100 * time.Millisecond))

	// At a second each and 32 at a time, neither the dry runs nor the writes fit in one run.
	const count = 160
	all := rig.ConfigMap("stuck", "1")
	for i := range count {
		all += rig.ConfigMap(fmt.Sprint("config-", i), "1")
	}
	c.AwaitReady(t, c.Apply(t, ns, rig.GitRepository("repo", rig.NewRepo(t, rig.Files{"all.yaml": all}).URL, "")))
	k := c.Apply(t, ns, rig.Kustomization("app", "repo", "", "timeout: 4s, retryInterval: 1s, targetNamespace: "+ns))
	c.AwaitFailed(t, k, `timed out after 4s in phase "dry-run"`, "the slowest were ConfigMap/"+ns+"/stuck (")

	if answered := c.Reconcile(t, k); !engine.Holds(answered, "Stalled") || !strings.Contains(rig.Message(answered), "timed out") {
		t.Fatalf("the request was not answered with the failure: %v", answered.Maps("status.conditions"))
	}
	close(release)
	ready := c.Await(t, k, func(o validation.Object) error {
		status := engine.Condition(o, "Ready").String("status")
		if status == "Unknown" {
			t.Fatal("a retry hid the failure behind Unknown")
		}
		return rig.Holds(status, "True")
	})
	if got := len(ready.Maps("status.inventory.entries")); got != count+1 {
		t.Fatalf("the inventory has %d entries, want %d", got, count+1)
	}
}
