package gate

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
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

// TestTheDocumentedStepsWork runs gate.md's audits, and sends its and policy.md's policies to the webhook.
func TestTheDocumentedStepsWork(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	for _, page := range []string{"gate.md", "policy.md"} {
		content, err := os.ReadFile(filepath.Join(rig.Root(t), "docs", page))
		rig.Must(t, err)
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(content, -1)
		for _, block := range blocks {
			if warnings, err := cluster.Try(t, "", string(block[1]), kube.Write{DryRun: true}); err != nil || len(warnings) > 0 {
				t.Errorf("%s: %q %v", page, warnings, err)
			}
		}
		for _, line := range regexp.MustCompile(`(?m)^penstock ((audit|install)[^#\n]*)`).FindAllSubmatch(content, -1) {
			args := strings.Fields(strings.ReplaceAll(string(line[1]), "policy.yaml", rig.WriteFile(t, "policy.yaml", blocks[0][1])))
			if args = append(args, map[string]string{"audit": "--namespace=" + ns, "install": "--export"}[args[0]]); cluster.CLI(t, args...).Code != 0 {
				t.Errorf("%s: %q: %+v", page, args, cluster.CLI(t, args...))
			}
		}
	}
}
