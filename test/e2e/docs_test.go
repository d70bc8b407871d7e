package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(sh|yaml)\n(.*?)```")
	link      = regexp.MustCompile(`\]\(([\w./-]+\.md)`)
)

// Commands that would change the cluster or never end get a flag that stops them
// after parsing. The lifecycle tests run those for real.
var harmless = map[string]string{"install": "--export", "uninstall": "--help", "run": "--help", "dev": "--help", "--watch": "--help", "hr/podinfo": "--help"}

func TestTheManualsCommandsAndManifestsWork(t *testing.T) {
	t.Parallel()
	root := rig.Root(t)
	for _, name := range []string{"syncing", "migrating", "operations", "security", "cli"} {
		page, err := os.ReadFile(filepath.Join(root, "docs", name+".md"))
		rig.Must(t, err)
		for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
			if strings.HasPrefix(block[2], "apiVersion") {
				for _, o := range rig.Parse(t, "", block[2]) {
					o.Map("spec")["suspend"] = true // its hosts are not ours
					m, err := kube.NewManifest(o)
					rig.Must(t, err)
					_, err = cluster.Client.Apply(t.Context(), m, kube.Write{Manager: "test"})
					rig.Must(t, err)
				}
			}
			for line := range strings.Lines(block[2]) {
				if args := strings.Fields(line); len(args) > 1 && args[0] == "penstock" {
					runDocumented(t, args[1:])
				}
			}
		}
	}
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	rig.Must(t, err)
	for _, path := range append(pages, filepath.Join(root, "README.md")) {
		page, err := os.ReadFile(path)
		rig.Must(t, err)
		for _, target := range link.FindAllStringSubmatch(string(page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), target[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(path), target[1])
			}
		}
	}
}

func runDocumented(t *testing.T, args []string) {
	t.Helper()
	for _, arg := range slices.Clone(args) {
		args = append(args, strings.Fields(harmless[arg])...)
	}
	if args[0] != "dev" {
		args = append(args, "--kubeconfig", cluster.Kubeconfig)
	}
	if out := rig.Run(t, args...); out.Code != 0 {
		t.Errorf("penstock %s: %s", strings.Join(args, " "), out.Stderr)
	}
}
