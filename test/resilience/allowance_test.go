package resilience

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

// A namespace may keep 48 MiB here, and each large Kustomization renders 5.7. None of that is written to the cluster.
func TestAKustomizationOverTheAllowanceFailsAlone(t *testing.T) {
	files := rig.Files{"small/a.yaml": rig.ConfigMap("a", "1"), "small/b.yaml": rig.ConfigMap("b", "1")}
	for i := range 10 {
		files["large/all.yaml"] += rig.WithMetadata(rig.ConfigMap(fmt.Sprint("large-", i), "${TEXT}"), "annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}")
	}
	s := newSite(t, files, "--render-memory", "192Mi")
	s.Apply(t, s.NS, rig.Secret("text", map[string]string{"TEXT": strings.Repeat("x", 600_000)}))
	large := func(i int) kube.Address {
		return s.Sync(fmt.Sprint("large-", i), "large", "postBuild: {substituteFrom: [{kind: Secret, name: text}]}")
	}
	var first kube.Address
	for i := range 8 {
		first = large(7 - i)
		s.AwaitReady(t, first)
	}
	refused := large(8)
	s.AwaitFailed(t, refused, "BuildFailed", "this namespace render over 48 MiB", "--render-memory")

	small := s.Sync("small", "small", "")
	s.AwaitReady(t, small)
	s.Push(rig.Files{"small/b.yaml": ""})
	s.AwaitGone(t, rig.Ref("ConfigMap", s.NS, "b"))

	// One that goes without pruning frees its room too.
	s.Patch(t, first, `{"spec": {"suspend": true}}`)
	s.Delete(t, first)
	s.AwaitGone(t, first)
	rig.Eventually(t, func() error { return rig.Holds(rig.Message(s.Reconcile(t, refused)), "Applied revision") })
}
