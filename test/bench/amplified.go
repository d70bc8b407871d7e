package main

import (
	"strings"
	"time"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// In the rows here a tenant makes six objects, each of which turns a small input into nearly as much as one object may.

func manyValues(t *trial) {
	t.source(chart("1.0.0"))
	t.create(rig.Secret("maps", map[string]string{"values.yaml": "a: [" + strings.Repeat("{a: 1},", 140_000) + "]"}))
	t.sixFail("six releases whose values are 140,000 maps fail in", validation.HelmRelease, func(name string) string {
		return helmRelease(name, "valuesFrom: [{kind: Secret, name: maps}]")
	})
}

func largeReleases(t *trial) {
	files := chart("1.0.0")
	files["chart/templates/app.yaml"] = "{{ range until 60 }}\n" + rig.ConfigMap("{{ $.Release.Name }}-{{ . }}", "{{ repeat 1050000 `x` }}") + "{{ end }}"
	t.source(files)
	t.sixFail("six releases that each render 63 MB fail in", validation.HelmRelease, func(name string) string { return helmRelease(name, noWait) })
}

func largeSubstitutions(t *trial) {
	t.source(rig.Files{"app.yaml": each(numbered("config", 100), func(name string) string { return rig.ConfigMap(name, "${TEXT}${TEXT}") })})
	t.create(rig.Secret("text", map[string]string{"TEXT": strings.Repeat("x", 550_000)}))
	t.sixFail("six Kustomizations that each render 110 MB fail in", validation.Kustomization, func(name string) string {
		return t.kustomization(name, "", "postBuild: {substituteFrom: [{kind: Secret, name: text}]}")
	})
}

// sixFail makes six objects at once, and waits until each has failed for a reason of its own.
func (t *trial) sixFail(row string, kind kube.Kind, manifest func(name string) string) {
	names, hasFailed, started := numbered("large", 6), map[string]bool{}, time.Now()
	peak := t.peak(func() {
		t.create(each(names, manifest))
		t.until("every one to fail", func() bool {
			for _, name := range names {
				ready := engine.Condition(t.mirrors[kind].Get(t.ns, name), "Ready")
				wasCrowdedOut := strings.Contains(ready.String("message"), "it is tried again")
				if ready.String("status") == "False" && !wasCrowdedOut {
					hasFailed[name] = true
				}
			}
			return len(hasFailed) == len(names)
		})
	})
	t.note(row, "%.0f s, %d MiB", time.Since(started).Seconds(), peak)
}
