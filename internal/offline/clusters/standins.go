package clusters

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// A patch that names its object fails the build if that is in a remote base that was not fetched. Such a patch changes
// no other object. So it is given an empty stand-in to work on, which is then thrown away, and the rest can be judged.
// A generator that merges into such an object, or replaces it, is left out.

const (
	standInFile = "penstock-stand-ins.yaml"
	// maxStandIns bounds the builds, since each shows only the next patch that has no object.
	maxStandIns = 20
)

// buildWithStandIns repeats a failed build that lacks remote bases. If stand-ins do not mend it, the failure stays as it was.
func (r *Repository) buildWithStandIns(ctx context.Context, t *tree, request kustomize.Request, failed *kustomize.Result) *kustomize.Result {
	files := &withStandIns{Files: t, changed: map[string][]byte{}, listings: map[string]validation.Object{}}
	request.Files = files
	result := failed
	for range maxStandIns {
		if !files.addFor(t, result) && !files.dropGeneratorFor(t, result) && !dropPatchFor(&request, result.Failure) {
			break
		}
		var err error
		result, err = kustomize.Renderer{Workers: r.workers}.Render(ctx, request, nil)
		if err != nil {
			break
		}
		if result.Failure == "" {
			result.Read = slices.DeleteFunc(result.Read, isStandInFile)
			result.Objects = slices.DeleteFunc(result.Objects, func(o kustomize.Resource) bool { return isStandInFile(o.Origin) })
			return result
		}
	}
	return failed
}

func isStandInFile(name string) bool { return path.Base(name) == standInFile }

// lacksObjectOf reports whether a build failed because it has no object by a patch's kind and name.
func lacksObjectOf(failure string, patch validation.Object) bool {
	lacksOne := strings.Contains(failure, "no matches for Id")
	return lacksOne && strings.Contains(failure, "Id "+patch.Kind().Name+".") && strings.Contains(failure, "/"+patch.Name()+".")
}

// dropPatchFor takes out the Flux Kustomization's own patch that a build failed on, and reports whether there was one.
func dropPatchFor(request *kustomize.Request, failure string) bool {
	before := len(request.Spec.Patches)
	request.Spec.Patches = slices.DeleteFunc(slices.Clone(request.Spec.Patches), func(p fluxkustomize.Patch) bool {
		documents := manifest.ParsePatch([]byte(p.Patch))
		return p.Target == nil && len(documents) == 1 && lacksObjectOf(failure, documents[0].Object)
	})
	return len(request.Spec.Patches) < before
}

// withStandIns is a source in which some kustomizations also list a file of stand-ins.
type withStandIns struct {
	artifact.Files

	changed map[string][]byte
	// listings are the kustomizations among the changed files.
	listings map[string]validation.Object
}

func (w *withStandIns) File(name string) ([]byte, bool) {
	if content, isChanged := w.changed[name]; isChanged {
		return content, true
	}
	return w.Files.File(name)
}

// addFor adds a stand-in beside the patch that a build failed on, and reports whether it found one that has none yet.
func (w *withStandIns) addFor(t *tree, failed *kustomize.Result) bool {
	for _, name := range slices.Backward(failed.Read) {
		if !kustomize.IsKustomizationFile(name) || len(t.documents(name)) == 0 {
			continue
		}
		for _, p := range t.patchesIn(name) {
			for _, document := range p.documents {
				if p.target == nil && lacksObjectOf(failed.Failure, document.Object) && w.add(name, w.listing(t, name), document.Object) {
					return true
				}
			}
		}
	}
	return false
}

func (w *withStandIns) add(name string, kustomization, patch validation.Object) (isNew bool) {
	file := path.Join(path.Dir(name), standInFile)
	standIn := fmt.Sprintf("---\napiVersion: %q\nkind: %q\nmetadata: {name: %q, namespace: %q}\n", patch.String("apiVersion"), patch.Kind().Name, patch.Name(), patch.Namespace())
	if strings.Contains(string(w.changed[file]), standIn) {
		return false
	}
	w.changed[file] = append(w.changed[file], standIn...)
	if resources, _ := kustomization["resources"].([]any); !slices.Contains(kustomization.Strings("resources"), standInFile) {
		w.rewrite(name, kustomization, "resources", append(slices.Clone(resources), standInFile))
	}
	return true
}

// lacksGenerated matches the failure of a generator that has nothing to merge into, and gives that object's kind and name.
var lacksGenerated = regexp.MustCompile(`Kind:"(ConfigMap|Secret)".*Name:"([^"]+)".* does not exist; cannot merge or replace`)

// dropGeneratorFor takes out the generator that a build failed on, and reports whether it found it.
func (w *withStandIns) dropGeneratorFor(t *tree, failed *kustomize.Result) bool {
	m := lacksGenerated.FindStringSubmatch(failed.Failure)
	if m == nil {
		return false
	}
	field := map[string]string{"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}[m[1]]
	needsIt := func(generator validation.Object) bool {
		return generator.String("name") == m[2] && slices.Contains([]string{"merge", "replace"}, generator.String("behavior"))
	}
	for _, name := range slices.Backward(failed.Read) {
		if !kustomize.IsKustomizationFile(name) || len(t.documents(name)) == 0 {
			continue
		}
		kustomization := w.listing(t, name)
		if at := slices.IndexFunc(kustomization.Maps(field), needsIt); at >= 0 {
			generators, _ := kustomization[field].([]any)
			w.rewrite(name, kustomization, field, slices.Delete(slices.Clone(generators), at, at+1))
			return true
		}
	}
	return false
}

// listing gives a kustomization as the next build will read it.
func (w *withStandIns) listing(t *tree, name string) validation.Object {
	if changed := w.listings[name]; changed != nil {
		return changed
	}
	return t.documents(name)[0].Object
}

func (w *withStandIns) rewrite(name string, kustomization validation.Object, field string, value []any) {
	listing := maps.Clone(kustomization)
	listing[field], w.listings[name] = value, listing
	w.changed[name], _ = json.Marshal(listing) //nolint:errchkjson // it came from JSON
}
