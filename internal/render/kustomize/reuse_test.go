package kustomize

import (
	"errors"
	"fmt"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/kustomize"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/lib/worker"
)

func TestABuildThatFollowsAnotherGivesWhatAFirstOneDoes(t *testing.T) {
	type step struct {
		value, variable string
		patches         []kustomize.Patch
	}
	patch := func(kind, text string) []kustomize.Patch {
		return []kustomize.Patch{{Target: &kustomize.Selector{Kind: kind}, Patch: text}}
	}
	const addsAKey = `[{"op": "add", "path": "/data/b", "value": "patched"}]`
	render := func(renderer Renderer, s step) string {
		files := artifact.NewTree(artifact.DefaultLimits())
		object := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '%s ${V}'}}", s.value)
		const listing = "{resources: [a.yaml], namespace: shop}"
		if err := errors.Join(files.Add("a.yaml", []byte(object), false), files.Add("kustomization.yaml", []byte(listing), false)); err != nil {
			t.Fatal(err)
		}
		request := Request{Files: files, Name: "k", Inspect: &Inspect{}, Variables: map[string]string{"V": s.variable}}
		request.Spec.Patches, request.Spec.PostBuild = s.patches, &kustomizev1.PostBuild{}
		result, err := renderer.Render(t.Context(), request, nil)
		if err != nil {
			t.Fatal(err)
		}
		shown := fmt.Sprint(result.Inspection)
		for _, o := range result.Objects {
			shown += o.Origin + string(o.JSON)
		}
		return shown
	}
	seasoned := Renderer{Workers: worker.NewPool(worker.Limits{})}
	defer seasoned.Workers.Close()
	plain := render(seasoned, step{value: "1"})
	for name, s := range map[string]step{
		"another variable":                {value: "1", variable: "other"},
		"another file":                    {value: "2"},
		"a patch for an absent kind":      {value: "1", patches: patch("Secret", addsAKey)},
		"the same, and not well formed":   {value: "1", patches: patch("Secret", "[{")},
		"a patch for the object's kind":   {value: "1", patches: patch("ConfigMap", addsAKey)},
		"a patch for a pattern of kinds":  {value: "1", patches: patch("Config.*", addsAKey)},
		"a patch for objects of any kind": {value: "1", patches: patch("", addsAKey)},
	} {
		fresh := Renderer{Workers: worker.NewPool(worker.Limits{})}
		want := render(fresh, s)
		fresh.Workers.Close()
		if got := render(seasoned, s); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
		if got := render(seasoned, step{value: "1"}); got != plain {
			t.Errorf("after %s: got\n%s\nwant\n%s", name, got, plain)
		}
	}
}
