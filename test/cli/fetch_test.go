package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/penstock-dev/penstock/internal/artifact"
	"github.com/penstock-dev/penstock/test/rig"
)

func chartFiles(dir string) rig.Files {
	return rig.Files{
		dir + "Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
		dir + "templates/c.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: from-chart}, data: {n: {{ .Values.n }} }}",
	}
}

func TestFetchBringsChartsRepositoriesAndBases(t *testing.T) {
	t.Parallel()
	chart := artifact.NewTree(artifact.DefaultLimits())
	for name, content := range chartFiles("app/") {
		rig.Must(t, chart.Add(name, []byte(content), false))
	}
	archive, err := chart.Archive()
	rig.Must(t, err)
	var requests atomic.Int64
	charts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/index.yaml" {
			_, _ = io.WriteString(w, "{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, urls: [app.tgz]}]}}")
		} else {
			_, _ = w.Write(archive)
		}
	}))
	t.Cleanup(charts.Close)
	other := rig.NewRepo(t, rig.Files{
		"team/c.yaml": rig.ConfigMap("From_Team", "1"), "base/kustomization.yaml": "resources: [c.yaml]", "base/c.yaml": rig.ConfigMap("From_Base", "1"),
	})
	dir, cache := t.TempDir(), t.TempDir()
	rig.WriteFiles(t, dir, rig.Files{
		"kustomization.yaml": fmt.Sprintf("{namespace: apps, resources: [all.yaml, %q]}", other.URL+"//base?ref=main"),
		"all.yaml": rig.GitRepository("team", other.URL, "") + rig.Kustomization("team", "team", "team", "targetNamespace: team") + fmt.Sprintf(`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {url: %q}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: app},
 spec: {interval: 1h, values: {"n": 1}, chart: {spec: {chart: app, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}}}}`, charts.URL),
	})
	check := func(code int, flag string, parts ...string) {
		t.Helper()
		out := rig.Run(t, "check", dir, "--cache-dir", cache, flag)
		if err := rig.Holds(out.Stdout, parts...); err != nil || out.Code != code {
			t.Fatalf("%v: %+v", err, out)
		}
	}
	check(0, "-v", "remote base", "its chart is not in", "is not this checkout")
	if requests.Load()+other.Fetches.Load() > 0 {
		t.Error("the network was used without --fetch")
	}
	check(1, "--fetch", "From_Team", "From_Base", "ConfigMap/apps/from-chart", "0 unchecked")
	charts.Close()
	check(1, "-v", "ConfigMap/apps/from-chart")
}
