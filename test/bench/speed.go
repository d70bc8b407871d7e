package main

import (
	"fmt"
	"strings"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// app is a Deployment with no replicas, a Service, a ServiceAccount and an Ingress.
func app(name, version string) string {
	return strings.NewReplacer("NAME", name, "VERSION", version).Replace(`---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  replicas: 0
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      serviceAccountName: NAME
      containers:
        - name: app
          image: example.com/app:VERSION
          ports:
            - containerPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector:
    app: NAME
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: NAME
spec:
  defaultBackend:
    service:
      name: NAME
      port:
        number: 80
`)
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return names
}

func each(names []string, manifest func(name string) string) string {
	var all strings.Builder
	for _, name := range names {
		all.WriteString(manifest(name))
	}
	return all.String()
}

// apps gives a directory for each app.
func apps(names []string, version string) rig.Files {
	files := rig.Files{}
	for _, name := range names {
		files[name+"/app.yaml"], files[name+"/kustomization.yaml"] = app(name, version), "resources:\n  - app.yaml\n"
	}
	return files
}

func (t *trial) kustomization(name, path, spec string) string {
	return rig.Kustomization(name, "repo", path, "targetNamespace: "+t.ns+", "+spec)
}

// commit measures the time from a reconcile request on the source until every Kustomization has applied a new commit.
func (t *trial) commit(row string, repo *rig.Repo, files rig.Files, names []string) {
	commit := repo.Commit(t, files)
	t.measure(row, func() {
		t.request("GitRepository", "repo")
		t.awaitApplied(names, commit)
	})
}

// verify fails unless every Deployment has the version, so that no engine wins by doing less.
func (t *trial) verify(count int, version string) {
	deployments, err := t.Client.List(t.Context(), kube.Kind{Group: "apps", Name: "Deployment"}, t.ns, "")
	rig.Must(t, err)
	found := 0
	for _, d := range deployments {
		if strings.HasSuffix(d.Maps("spec.template.spec.containers")[0].String("image"), ":"+version) {
			found++
		}
	}
	if found != count {
		t.Fatalf("%d Deployments have version %s, want %d", found, version, count)
	}
}

func (t *trial) installRow() string { return fmt.Sprintf("%d Kustomizations: install", 100*t.scale) }

func kustomizations(t *trial) {
	names := numbered("app", 100*t.scale)
	repo, commit := t.source(apps(names, "1"))
	objects := each(names, func(name string) string { return t.kustomization(name, name, "") })
	t.measure(t.installRow(), func() {
		t.create(objects)
		t.awaitApplied(names, commit)
	})
	t.verify(len(names), "1")
	t.commit("a commit changes every Deployment", repo, apps(names, "2"), names)
	t.verify(len(names), "2")
	t.commit("a commit changes one Deployment", repo, apps(names[:1], "3"), names)
	t.verify(1, "3")
}

// bareApplies measures the writes alone, 32 at a time, from where the engine would be.
func (t *trial) bareApplies(row, yaml string) {
	cluster, err := kube.Connect(t.Context(), t.credentials, &kube.Bus{})
	rig.Must(t, err)
	t.measure(row, func() { t.applyAll(cluster.Client(), yaml) })
}

func kustomizationsFloor(t *trial) {
	names := numbered("app", 100*t.scale)
	t.bareApplies(t.installRow(), each(names, func(name string) string { return app(name, "1") }))
	t.bareApplies("a commit changes every Deployment", each(names, func(name string) string {
		deployment, _, _ := strings.Cut(app(name, "2"), "\n---")
		return deployment + "\n"
	}))
}

func (t *trial) configMapsRow() (row, yaml string) {
	names := numbered("config", 500*t.scale)
	return fmt.Sprintf("%d ConfigMaps, 50 ms away: install", len(names)), each(names, func(name string) string { return rig.ConfigMap(name, "1") })
}

func configMaps(t *trial) {
	row, yaml := t.configMapsRow()
	_, commit := t.source(rig.Files{"all.yaml": yaml})
	t.measure(row, func() {
		t.create(t.kustomization("all", "", ""))
		t.awaitApplied([]string{"all"}, commit)
	})
	t.measure("the same, a request with nothing changed", func() {
		t.awaitAll(validation.Kustomization, []string{"all"}, "status.lastHandledReconcileAt", t.request("Kustomization", "all"))
	})
}

func configMapsFloor(t *trial) { t.bareApplies(t.configMapsRow()) }

func chain(t *trial) {
	names := numbered("link", 5)
	repo, commit := t.source(apps(names, "1"))
	spec := ""
	for _, name := range names {
		t.create(t.kustomization(name, name, spec))
		t.awaitApplied([]string{name}, commit)
		spec = "dependsOn: [{name: " + name + "}]"
	}
	t.commit("a dependsOn chain of five, after a commit", repo, apps(names, "2"), names)
	t.verify(len(names), "2")
}

func chart(version string) rig.Files {
	return rig.Files{
		"chart/Chart.yaml":         "apiVersion: v2\nname: app\nversion: " + version + "\n",
		"chart/templates/app.yaml": app("{{ .Release.Name }}", "{{ .Chart.Version }}"),
	}
}

func helmRelease(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s}, spec: {interval: 1h, "+
		"chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}, %s}}\n", name, spec)
}

const noWait = "install: {disableWait: true}, upgrade: {disableWait: true}"

func (t *trial) awaitReleased(names []string, version string) {
	for _, name := range names {
		t.until("HelmRelease "+name, func() bool {
			o := t.mirrors[validation.HelmRelease].Get(t.ns, name)
			history := o.Maps("status.history")
			return engine.IsReady(o) && len(history) > 0 && history[0].String("chartVersion") == version && history[0].String("status") == "deployed"
		})
	}
}

func helmReleases(t *trial) {
	names := numbered("release", 50*t.scale)
	repo, _ := t.source(chart("1.0.0"))
	objects := each(names, func(name string) string { return helmRelease(name, noWait) })
	t.measure(fmt.Sprintf("%d HelmReleases: install", len(names)), func() {
		t.create(objects)
		t.awaitReleased(names, "1.0.0")
	})
	t.verify(len(names), "1.0.0")
	repo.Commit(t, chart("2.0.0"))
	t.measure("a new chart version", func() {
		t.request("GitRepository", "repo")
		t.awaitReleased(names, "2.0.0")
	})
	t.verify(len(names), "2.0.0")
}
