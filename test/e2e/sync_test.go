package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

func TestSyncAppliesPrunesAndCleansUp(t *testing.T) {
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1"), "deep/b.yml": rig.ConfigMap("b", "1"), "notes.txt": "not YAML: ["})
	k := s.Sync("app", "", "")
	o := s.AwaitReady(t, k, "Applied revision: main@sha1:")
	s.expect(map[string]string{"a": "1", "b": "1"})
	equal(t, "the inventory", inventory(o), fmt.Sprintf("%s_a__ConfigMap %[1]s_b__ConfigMap ", s.NS))
	a := s.Object("ConfigMap", "a")
	equal(t, "the owner label", kube.Unstructured(a).GetLabels()["kustomize.toolkit.fluxcd.io/name"], "app")
	equal(t, "the field manager", a.Maps("metadata.managedFields")[0].String("manager"), "kustomize-controller")

	commit := s.Push(rig.Files{"a.yaml": rig.ConfigMap("a", "2"), "deep": ""})
	o = s.AwaitReady(t, k, commit)
	s.expect(map[string]string{"a": "2", "b": ""})
	equal(t, "the inventory", inventory(o), s.NS+"_a__ConfigMap ")
	equal(t, "the history's length", len(o.Maps("status.history")), 2)
	rig.Eventually(t, func() error {
		return rig.Holds(s.Events(t, k), "ConfigMap/"+s.NS+"/a created", "ConfigMap/"+s.NS+"/a configured", "ConfigMap/"+s.NS+"/b deleted")
	})

	s.Delete(t, k)
	s.AwaitGone(t, k)
	s.expect(map[string]string{"a": ""})
	s.Delete(t, s.Source)
	s.AwaitGone(t, s.Source)
}

func TestDriftIsCorrected(t *testing.T) {
	s := newSite(t, rig.Files{"all.yaml": rig.ConfigMap("edited", "git") + rig.ConfigMap("deleted", "git") + rig.ConfigMap("shared", "git")})
	k := s.Sync("app", "", "")
	before := s.AwaitReady(t, k)
	s.Patch(t, s.Ref("ConfigMap", "edited"), `{"data": {"value": "hand", "extra": "hand"}}`)
	s.Delete(t, s.Ref("ConfigMap", "deleted"))
	_, err := s.TryPatch(t, s.Ref("ConfigMap", "shared"), `{"data": {"theirs": "kept"}}`, kube.Write{Manager: "another-controller"})
	rig.Must(t, err)

	after := s.Reconcile(t, k)
	s.expect(map[string]string{"edited": "git", "deleted": "git"})
	equal(t, "a field added with kubectl", s.Object("ConfigMap", "edited").String("data.extra"), "")
	equal(t, "another controller's field", s.Object("ConfigMap", "shared").String("data.theirs"), "kept")
	equal(t, "Ready's last transition", engine.Condition(after, "Ready").String("lastTransitionTime"), engine.Condition(before, "Ready").String("lastTransitionTime"))
}

func TestDriftIsCorrectedOnTheInterval(t *testing.T) {
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "git")})
	s.AwaitReady(t, s.Sync("app", "", "interval: 1s"))
	s.Patch(t, s.Ref("ConfigMap", "a"), `{"data": {"value": "hand"}}`)
	s.Await(t, s.Ref("ConfigMap", "a"), func(o validation.Object) error { return rig.Holds(o.String("data.value"), "git") })
}

func TestSuspendStopsRunsAndPruningOnDeletion(t *testing.T) {
	s := newSite(t, rig.Files{"app/a.yaml": rig.ConfigMap("a", "1"), "witness/w.yaml": rig.ConfigMap("w", "1")})
	k, witness := s.Sync("app", "app", ""), s.Sync("witness", "witness", "")
	s.AwaitReady(t, k)
	s.Patch(t, k, `{"spec": {"suspend": true}}`)
	commit := s.Push(rig.Files{"app/a.yaml": rig.ConfigMap("a", "2")})
	s.AwaitReady(t, witness, commit)
	s.expect(map[string]string{"a": "1"})

	s.Patch(t, k, `{"spec": {"suspend": false}}`)
	s.AwaitReady(t, k, commit)
	s.Patch(t, k, `{"spec": {"suspend": true}}`)
	s.Delete(t, k)
	s.AwaitGone(t, k)
	s.expect(map[string]string{"a": "2"})
}

func TestDefinitionsGoInBeforeWhatNeedsThem(t *testing.T) {
	s := newSite(t, rig.Files{"README": "first"})
	ns, group := s.NS+"-made", s.NS+".example.com"
	crd := func(fields string) string {
		return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%s}, spec: {group: %[1]s, scope: Namespaced,
  names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}]}}
`, group, fields)
	}
	widget := func(spec string) string {
		return fmt.Sprintf("---\n{apiVersion: %s/v1, kind: Widget, metadata: {name: w, namespace: %s}, spec: {%s}}\n", group, ns, spec)
	}
	k := s.Apply(t, s.NS, rig.Kustomization("app", "repo", "", ""))
	s.AwaitReady(t, k, s.Push(rig.Files{"a.yaml": widget("size: 1"), "z.yaml": crd("size: {type: integer}") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + ns + "}}"}))
	// A new field and its first use come in one commit.
	s.AwaitReady(t, k, s.Push(rig.Files{"a.yaml": widget("colour: red"), "z.yaml": crd("size: {type: integer}, colour: {type: string}") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + ns + "}}"}))
	equal(t, "the widget's colour", s.Get(t, rig.Ref(group+"/v1/Widget", ns, "w")).String("spec.colour"), "red")
	if events := s.Events(t, k); strings.Contains(events, "refused") {
		t.Fatalf("a run failed on the way:\n%s", events)
	}
}

func TestHostileYAMLFailsOnlyItsOwnKustomization(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	const header = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\n"
	const loop = header + "data: &loop\n  self: *loop\n"
	s := newSite(t, rig.Files{
		"loop/x.yaml": loop, "bomb/x.yaml": header + bomb, "good/x.yaml": rig.ConfigMap("good", "1"),
		// Inline configuration of a plugin passes no guard, and takes the worker down.
		"hidden/kustomization.yaml": "transformers:\n- |\n  " + strings.ReplaceAll(loop, "\n", "\n  "),
	})
	s.AwaitFailed(t, s.Sync("loop", "loop", ""), "BuildFailed", "loop/x.yaml: line 5", "&loop contains its own alias")
	s.AwaitFailed(t, s.Sync("bomb", "bomb", ""), "BuildFailed", "bomb/x.yaml", "aliases expand to more than")
	s.AwaitFailed(t, s.Sync("hidden", "hidden", ""), "BuildFailed", "recursed without end")
	s.AwaitReady(t, s.Sync("good", "good", ""))
	if _, err := s.Try(t, s.NS, rig.GitRepository("bad", s.Repo.URL, "interval: 1m, timeout: 2m"), kube.Write{}); err == nil || !strings.Contains(err.Error(), "[interval-shorter-than-timeout]") {
		t.Fatalf("the webhook gave %v", err)
	}
}

func TestMissingSourceAndPath(t *testing.T) {
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1")})
	late := s.Apply(t, s.NS, rig.Kustomization("late", "later", "", "targetNamespace: "+s.NS))
	s.AwaitFailed(t, late, "ArtifactFailed", "not found")
	if !engine.Holds(s.Reconcile(t, late), "Stalled") {
		t.Fatal("a request that cannot be met must end as Stalled, or `flux reconcile` waits on")
	}
	s.Apply(t, s.NS, rig.GitRepository("later", s.Repo.URL, ""))
	s.AwaitReady(t, late)
	s.AwaitFailed(t, s.Sync("astray", "nowhere", ""), "ArtifactFailed", `"nowhere" is not a directory of the source`)
}
