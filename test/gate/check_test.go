package gate

import (
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

func TestCheckAsksTheServer(t *testing.T) {
	t.Parallel()
	ns, dir := cluster.Namespace(t), t.TempDir()
	rig.WriteFiles(t, dir, rig.Files{
		"kustomization.yaml": "{namespace: " + ns + ", resources: [all.yaml]}",
		"all.yaml":           rig.ConfigMap("sound", "1") + strings.Replace(rig.Deployment("web", "web:1"), "matchLabels: {app: web}", "matchLabels: {app: other}", 1),
	})
	if out := rig.Run(t, "check", dir); out.Code != 0 {
		t.Errorf("without a server: %+v", out)
	}
	out := cluster.CLI(t, "check", dir, "--server")
	if err := rig.Holds(out.Stdout, "all.yaml:4: error [server-refused]", "1 error"); err != nil || out.Code != 1 {
		t.Errorf("%v: %+v", err, out)
	}
	if cluster.Get(t, rig.Ref("ConfigMap", ns, "sound")) != nil {
		t.Error("the dry run wrote an object")
	}
}
