package lifecycle

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

func TestDevOnceOutsideACheckout(t *testing.T) {
	t.Parallel()
	out := rig.Run(t, "dev", "--once") // this directory has no examples/
	if out.Code != 0 {
		t.Fatalf("%+v", out)
	}
	rig.Must(t, rig.Holds(out.Stdout, "Refused:", "[ssh-secret-required]", "Applied revision", "Deployment/hello/hello", "export KUBECONFIG="))
}

func TestDevFollowsCommitsAndCleansUp(t *testing.T) {
	t.Parallel()
	repo, scratch := rig.NewRepo(t, rig.Files{"my app/a.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: first}}"}), t.TempDir()
	dev := rig.Spawn(t, []string{"TMPDIR=" + scratch}, rig.Binary(t), "dev", filepath.Join(repo.Dir, "my app"))
	awaitOutput := func(parts ...string) { rig.Eventually(t, func() error { return rig.Holds(dev.Log(), parts...) }) }
	awaitOutput("Namespace/first", "Following new commits")
	repo.Commit(t, rig.Files{"my app/b.yaml": rig.ConfigMap("homeless", "1")})
	awaitOutput("✗", "it has no namespace")
	awaitOutput(repo.Commit(t, rig.Files{"my app/b.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: second}}"}), "Namespace/second")

	if code := dev.Stop(); code != 0 {
		t.Fatalf("an interrupt gave the exit code %d", code)
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Fatalf("it left %v (%v)", left, err)
	}
}
