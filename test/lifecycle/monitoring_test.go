package lifecycle

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

func TestPrometheusFiresTheAlertsAndParsesTheDashboard(t *testing.T) {
	t.Parallel()
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("this needs promtool on PATH, where .ci/run puts it")
	}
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
	if out := rig.RunProgram(t, promtool, "test", "rules", filepath.Join(dir, "cases.yaml")); out.Code != 0 || len(queries) == 0 {
		t.Fatalf("with %d panels: %s%s", len(queries), out.Stdout, out.Stderr)
	}
}
