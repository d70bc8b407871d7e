package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// TestTheDocumentedCommandsWork runs each line of ci.md's shell blocks, and the scripts of the CI definitions, on a sound repository.
func TestTheDocumentedCommandsWork(t *testing.T) {
	t.Parallel()
	repository := rig.NewRepo(t, rig.Files{
		"clusters/prod/apps.yaml": strings.Replace(rig.Kustomization("apps", "flux-system", "apps", "targetNamespace: apps"), "name: apps", "name: apps, namespace: flux-system", 1),
		"apps/c.yaml":             rig.ConfigMap("c", "1"),
	})
	repository.Git(t, "update-ref", "refs/remotes/origin/main", "HEAD")
	read := func(name string, into any) string {
		content, err := os.ReadFile(filepath.Join(rig.Root(t), name))
		if rig.Must(t, err); into != nil {
			rig.Must(t, yaml.Unmarshal(content, into))
		}
		return string(content)
	}
	var action, gitlab validation.Object
	var hooks []validation.Object
	read("action.yml", &action)
	read("examples/ci/gitlab-ci.yml", &gitlab)
	read(".pre-commit-hooks.yaml", &hooks)
	steps := action.Maps("runs.steps")
	commands := append(gitlab.Strings("penstock.script"), hooks[0].String("entry"), steps[len(steps)-1].String("run"))
	documented := regexp.MustCompile(`(?m)^penstock .*`).FindAllString(read("docs/ci.md", nil), -1)
	if len(documented) < 4 {
		t.Fatalf("found only %q", documented)
	}
	for _, command := range append(commands, documented...) {
		out := rig.RunProgram(t, "env", "PATH="+filepath.Dir(rig.Binary(t))+":"+os.Getenv("PATH"), "CHECK_PATH=.", "BASE=main", "STRICT=true", "FETCH=false",
			"CI_MERGE_REQUEST_DIFF_BASE_SHA=main", "bash", "-ec", "cd "+repository.Dir+"\n"+command)
		if out.Code != 0 {
			t.Errorf("%s: %+v", command, out)
		}
	}
}
