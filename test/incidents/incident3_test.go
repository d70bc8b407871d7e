package incidents

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

// The replica that is never ready. The benchmark times the probes under 200 releases.

func TestIncident3BothReplicasAreReadyBehindADeadProxy(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	c.Install(t)
	dead := "http://" + rig.FreeAddress(t)
	env := []string{"HTTPS_PROXY=" + dead, "HTTP_PROXY=" + dead, "NO_PROXY=" + c.Config.Host[len("https://"):len(c.Config.Host)-1]}
	leader := c.RunWith(t, rig.ReplicaOptions{Env: env, WebhookAddr: rig.FreeAddress(t)})
	rig.Eventually(t, func() error { return rig.Holds(leader.Log(), `"leading"`) })
	standby := c.RunWith(t, rig.ReplicaOptions{Env: env}) // it is ready, and it is the one that the API server calls
	if standby.Metric(t, "penstock_leader ") != 0 {
		t.Fatal("both replicas lead")
	}

	ns, repo := c.Namespace(t), rig.NewRepo(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1")})
	if _, err := c.Try(t, ns, rig.GitRepository("bad", repo.URL, "interval: 1m, timeout: 2m"), kube.Write{}); !apierrors.IsForbidden(err) {
		t.Fatalf("the standby's webhook gave %v, want a 403", err)
	}
	// The proxy is in force for the outside. Go exempts loopback by itself, which is all that a test has.
	c.AwaitFailed(t, c.Apply(t, ns, rig.GitRepository("outside", "https://git.invalid/repo", "")), "proxyconnect")
	source := c.AwaitReady(t, c.Apply(t, ns, rig.GitRepository("repo", repo.URL, "")))
	c.AwaitReady(t, c.Apply(t, ns, rig.Kustomization("app", "repo", "", "targetNamespace: "+ns)))
	for _, replica := range []*rig.Replica{leader, standby} {
		rig.Eventually(t, func() error {
			_, err := rig.Fetch(t.Context(), "http://"+replica.StorageAddr+"/"+source.String("status.artifact.path"))
			return err
		})
	}
}
