package lifecycle

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/internal/controlplane"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

func promtool(t *testing.T) string {
	t.Helper()
	if path, err := exec.LookPath("promtool"); err == nil {
		return path
	}
	bin, err := controlplane.Conda(t.Context(), "prometheus", os.Stderr, "prometheus")
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("this needs promtool or micromamba on PATH")
	}
	rig.Must(t, err)
	return filepath.Join(bin, "promtool")
}

func TestPrometheusFiresTheAlertsAndParsesTheDashboard(t *testing.T) {
	t.Parallel()
	read := func(path ...string) string {
		content, err := os.ReadFile(filepath.Join(path...))
		rig.Must(t, err)
		return string(content)
	}
	monitoring, dir := filepath.Join(rig.Root(t), "config", "monitoring"), t.TempDir()
	alerts, err := json.Marshal(rig.Parse(t, "", read(monitoring, "alerts.yaml"))[0].Map("spec"))
	rig.Must(t, err)
	var dashboard validation.Object
	rig.Must(t, json.Unmarshal([]byte(read(monitoring, "dashboard.json")), &dashboard))
	var queries []string
	for i, panel := range dashboard.Maps("panels") {
		queries = append(queries, fmt.Sprintf("{record: panel%d, expr: %q}", i, strings.ReplaceAll(panel.Maps("targets")[0].String("expr"), "$__rate_interval", "5m")))
	}
	rig.WriteFiles(t, dir, rig.Files{
		"alerts.yaml": string(alerts), "panels.yaml": "groups: [{name: panels, rules: [" + strings.Join(queries, ", ") + "]}]", "cases.yaml": read("testdata", "alerts.yaml"),
	})
	if out := rig.RunProgram(t, promtool(t), "test", "rules", filepath.Join(dir, "cases.yaml")); out.Code != 0 || len(queries) == 0 {
		t.Fatalf("with %d panels: %s%s", len(queries), out.Stdout, out.Stderr)
	}
}
