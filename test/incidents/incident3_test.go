package incidents

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

// The replica that is never ready. The benchmark times the probes under 200 releases.

// proxied respells a loopback address. Go never uses a proxy for 127.0.0.1 or localhost, but does for this name.
func proxied(address string) string { return strings.Replace(address, "127.0.0.1", "LOCALHOST", 1) }

func TestIncident3BothReplicasAreReadyBehindADeadProxy(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	c.Install(t)
	var events atomic.Int64
	notifier := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { events.Add(1) }))
	t.Cleanup(notifier.Close)
	dead, credentials := "http://"+rig.FreeAddress(t), c.ControllerConfig(t)
	credentials.Host = proxied(credentials.Host)
	options := rig.ReplicaOptions{
		Env:   []string{"HTTPS_PROXY=" + dead, "HTTP_PROXY=" + dead, "NO_PROXY=" + strings.Trim(strings.TrimPrefix(credentials.Host, "https:"), "/")},
		Flags: []string{"--events-addr", proxied(notifier.URL)}, Credentials: credentials, WebhookAddr: rig.FreeAddress(t),
	}
	leader := c.RunWith(t, options)
	rig.Eventually(t, func() error { return rig.Holds(leader.Log(), `"leading"`) })
	options.WebhookAddr = c.WebhookAddr
	standby := c.RunWith(t, options) // it is ready, and it is the one that the API server calls
	if standby.Metric(t, "penstock_leader ") != 0 {
		t.Fatal("both replicas lead")
	}

	s := c.NewSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1")})
	if _, err := c.Try(t, s.NS, rig.GitRepository("bad", s.Repo.URL, "interval: 1m, timeout: 2m"), kube.Write{}); !apierrors.IsForbidden(err) {
		t.Fatalf("the standby's webhook gave %v, want a 403", err)
	}
	c.AwaitFailed(t, c.Apply(t, s.NS, rig.GitRepository("outside", proxied(s.Repo.URL), "")), "proxyconnect") // so the proxy is in force
	c.AwaitReady(t, s.Sync("app", "", ""))
	artifact := c.Get(t, s.Source).Map("status.artifact")
	for i, replica := range []*rig.Replica{leader, standby} {
		name := fmt.Sprint("copy-", i)
		external := c.Apply(t, s.NS, "{apiVersion: source.toolkit.fluxcd.io/v1, kind: ExternalArtifact, metadata: {name: "+name+"}, spec: {}}")
		c.PatchStatus(t, external, fmt.Sprintf(`{"artifact": {"url": "http://%s/%s", "path": %[2]q, "digest": %q, "revision": "1", "lastUpdateTime": %q}}`,
			proxied(replica.StorageAddr), artifact.String("path"), artifact.String("digest"), artifact.String("lastUpdateTime")))
		c.AwaitReady(t, c.Apply(t, s.NS, strings.Replace(rig.Kustomization(name, name, "", "targetNamespace: "+c.Namespace(t)), "GitRepository", "ExternalArtifact", 1)))
	}
	rig.Eventually(t, func() error { return rig.Holds(fmt.Sprint(events.Load() > 0), "true") })
}
