package incidents

import (
	"fmt"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

// An upgrade timed out because its image was not built yet. The image came and the pods turned
// healthy, but the HelmRelease stayed failed, as did the Kustomization that waited on it.
func TestIncident4TheReleaseThatStaysFailed(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	release := func(name, spec string) string {
		return fmt.Sprintf("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s, namespace: %s}, "+
			"spec: {interval: 1h, chart: {spec: {chart: charts/%[1]s, sourceRef: {kind: GitRepository, name: repo}}}, %[3]s}}", name, ns, spec)
	}
	repo := rig.NewRepo(t, rig.Files{
		"charts/app/Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"charts/app/templates/app.yaml": rig.Deployment("app", "app:{{ .Values.tag }}"),
		"charts/app/templates/hook.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: after, annotations: {helm.sh/hook: post-upgrade}}, " +
			"data: {value: '{{ .Values.tag }}'}}",
		"charts/next/Chart.yaml":       "{apiVersion: v2, name: next, version: 1.0.0}",
		"charts/next/templates/a.yaml": rig.ConfigMap("next", "x"),
		"apps/app.yaml":                release("app", "values: {tag: v1}"),
	})
	source := cluster.Apply(t, ns, rig.GitRepository("repo", repo.URL, ""))
	apps := cluster.Apply(t, ns, rig.Kustomization("apps", "repo", "apps", "wait: true, timeout: 10s"))
	app, deployment, hook := rig.Ref("HelmRelease", ns, "app"), rig.Ref("Deployment", ns, "app"), rig.Ref("ConfigMap", ns, "after")
	cluster.MakeHealthy(t, deployment)
	cluster.AwaitReady(t, apps)

	commit := repo.Commit(t, rig.Files{"apps/app.yaml": release("app", "values: {tag: v2}, upgrade: {timeout: 1s}")})
	cluster.Request(t, source)
	cluster.AwaitFailed(t, app, "UpgradeFailed", "timeout waiting for", "Deployment/"+ns+"/app")
	cluster.AwaitFailed(t, apps, "HealthCheckFailed", "HelmRelease/"+ns+"/app")
	next := cluster.Apply(t, ns, release("next", "dependsOn: [{name: app}]"))
	cluster.AwaitFailed(t, next, "DependencyNotReady")
	if cluster.Get(t, hook) != nil {
		t.Fatal("the post-upgrade hook ran before the workload was ready")
	}
	before := cluster.Get(t, deployment).Map("metadata")

	cluster.MakeHealthy(t, deployment) // the image has come; nobody does anything else

	cluster.AwaitReady(t, app, "UpgradeSucceeded", "app.v2")
	cluster.AwaitReady(t, apps, commit)
	cluster.AwaitReady(t, next)
	rig.Must(t, rig.Holds(cluster.Get(t, hook).String("data.value"), "v2"))
	if after := cluster.Get(t, deployment).Map("metadata"); after["uid"] != before["uid"] || after["generation"] != before["generation"] {
		t.Fatalf("healing touched the workload: it was %v, and is %v", before, after)
	}
	for revision, want := range []string{"superseded", "deployed", ""} {
		record := cluster.Get(t, rig.Ref("Secret", ns, fmt.Sprint("sh.helm.release.v1.app.v", revision+1)))
		if got := record.String("metadata.labels.status"); got != want {
			t.Errorf("revision %d is %q in Helm's storage, want %q", revision+1, got, want)
		}
	}
}
