package e2e

import (
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

// These are the commands that syncing.md says work.
func TestTheFluxCLIDrivesPenstock(t *testing.T) {
	t.Parallel()
	program, ns := rig.Tool(t, "flux"), cluster.Namespace(t)
	flux := func(command string, code int, parts ...string) {
		t.Helper()
		out := rig.RunProgram(t, program, append(strings.Fields(command), "--timeout", rig.Patience.String(), "--namespace", ns, "--kubeconfig", cluster.Kubeconfig)...)
		if err := rig.Holds(out.Stdout+out.Stderr, parts...); err != nil || out.Code != code {
			t.Fatalf("flux %s: exit code %d, want %d: %v\n%+v", command, out.Code, code, err, out)
		}
	}
	repo := rig.NewRepo(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1")})
	flux("create source git fleet --branch main --url "+repo.URL, 0, "fetched revision: main@sha1:")
	create := "create kustomization apps --source fleet --prune --wait --target-namespace " + ns
	flux(create, 1, "[interval-shorter-than-timeout]")
	flux(create+" --interval 1h", 0, "applied revision main@sha1:")

	flux("get kustomizations", 0, "Applied revision")
	flux("tree kustomization apps", 0, "ConfigMap/"+ns+"/a")
	flux("trace configmap a", 0, "Kustomization:", "apps", repo.URL)
	rig.Eventually(t, func() error { return rig.Holds(cluster.Events(t, rig.Ref("Kustomization", ns, "apps")), "created") })
	flux("events --for Kustomization/apps", 0, "ConfigMap/"+ns+"/a created")

	commit := repo.Commit(t, rig.Files{"a.yaml": rig.ConfigMap("a", "2")})
	flux("reconcile kustomization apps --with-source", 0, "applied revision main@sha1:"+commit)
	flux("suspend kustomization apps", 0, "suspended")
	flux("resume kustomization apps", 0, commit)
}
