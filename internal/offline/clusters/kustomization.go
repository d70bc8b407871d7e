package clusters

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/lib/giturl"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// planKustomization gives nil for one that should wait for its inputs.
func (f *follower) planKustomization(ctx context.Context, o *Rendered, at stage) *job {
	request := kustomize.Request{Namespace: o.Namespace(), Name: o.Name(), Inspect: &kustomize.Inspect{}}
	// These play no part in a render, so a fault in them must not hide those below.
	spec := maps.Clone(o.Map("spec"))
	for _, field := range []string{"interval", "timeout", "retryInterval", "prune", "wait", "force", "suspend"} {
		delete(spec, field)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &request.Spec); err != nil {
		return settled("not rendered: its spec cannot be read")
	}
	if o.Has("spec.patchesStrategicMerge") || o.Has("spec.patchesJson6902") {
		request.Spec.Patches = append(request.Spec.Patches, betaPatches(o.Object)...)
	}
	const lacksValue = "not rendered: its path or source holds a variable whose value is not known here"
	if strings.Contains(request.Spec.SourceRef.String(), "${") {
		return settled(lacksValue)
	}
	if post := request.Spec.PostBuild; post != nil {
		f.variables(o, post, &request)
	}
	t, reason := f.source(ctx, flux.Source(o.Object), 0)
	needsGuess := strings.Contains(request.Spec.Path, "${")
	if at < guessing && (t == nil || needsGuess || request.Inspect.OpenVariables) {
		return nil
	}
	var unchecked []string
	if needsGuess {
		dir, isFound := f.guessPath(t, request.Spec.Path)
		willHaveValue := o.Placeholders && len(o.Undefined) == 0
		if !isFound || !willHaveValue {
			return settled(lacksValue)
		}
		request.Spec.Path = dir
		unchecked = []string{"its path holds a variable whose value is not known here, and is taken to be " + dir}
	}
	if t == nil {
		return settled("not rendered: " + reason)
	}
	if f.injector != nil {
		request.Spec.PostBuild, request.Inspect.OpenVariables = cmp.Or(request.Spec.PostBuild, &kustomizev1.PostBuild{}), true
	}
	encoded, _ := json.Marshal(spec) //nolint:errchkjson // it came from JSON
	inputs := fmt.Sprintf("%p %x %t", t, sha256.Sum256(fmt.Appendf(encoded, "%q", request.Variables)), request.Inspect.OpenVariables)
	return &job{inputs, func(ctx context.Context) *Unit {
		u := f.build(ctx, o, t, request)
		u.Unchecked = append(u.Unchecked, unchecked...)
		return u
	}}
}

// variables merges postBuild's sources. A value that cannot be known stands for itself, as ${NAME}.
func (f *follower) variables(o *Rendered, post *kustomizev1.PostBuild, request *kustomize.Request) {
	request.Variables = map[string]string{}
	for _, ref := range post.SubstituteFrom {
		from := f.objects[validation.Ref{Kind: validation.Kind{Name: ref.Kind}, Namespace: o.Namespace(), Name: ref.Name}]
		if from == nil || from.Partial() {
			// It could also override those before it.
			request.Inspect.OpenVariables = true
			clear(request.Variables)
			continue
		}
		for name, value := range flux.WrittenData(from.Object) {
			request.Variables[name] = string(value.Bytes)
			if value.Opaque != "" {
				request.Variables[name] = "${" + name + "}"
			} else if from.Kind() == validation.Secret {
				request.Sensitive = append(request.Sensitive, string(value.Bytes))
			}
		}
	}
	maps.Copy(request.Variables, post.Substitute)
}

// betaPatches gives the patch fields that only beta versions have, in the current form.
func betaPatches(o validation.Object) []fluxkustomize.Patch {
	var patches []fluxkustomize.Patch
	add := func(patch any, target validation.Object) {
		text, _ := json.Marshal(patch) //nolint:errchkjson // it came from JSON
		var p fluxkustomize.Patch
		if runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"patch": string(text), "target": map[string]any(target)}, &p) == nil {
			if target == nil {
				p.Target = nil
			}
			patches = append(patches, p)
		}
	}
	for _, patch := range o.Maps("spec.patchesStrategicMerge") {
		add(patch, nil)
	}
	for _, patch := range o.Maps("spec.patchesJson6902") {
		add(patch["patch"], patch.Map("target"))
	}
	return patches
}

func (r *Repository) buildEntry(ctx context.Context, t *tree, dir string) *Unit {
	return r.build(ctx, nil, t, kustomize.Request{Spec: kustomizev1.KustomizationSpec{Path: dir}, Inspect: &kustomize.Inspect{}})
}

// build renders a Kustomization, or with no owner an entry point.
func (r *Repository) build(ctx context.Context, owner *Rendered, t *tree, request kustomize.Request) *Unit {
	request.Files, request.KeepEncrypted, request.Remotes = t, true, r.fetcher.bases()
	u := &Unit{Owner: owner, tree: t, Sensitive: request.Sensitive}
	result, err := r.renders.kustomization(ctx, r.workers, request)
	if errors.Is(err, kustomize.ErrPathNotFound) {
		u.missingPath("spec.path", request.Spec.Path)
		return u
	} else if err != nil {
		u.Fault = &Fault{Finding: validation.Finding{Rule: ruleid.BuildFailed, Field: "spec.path", Message: err.Error(), Fix: "correct the files at this path"}}
		return u
	}
	if len(result.Skipped) > 0 && result.Failure != "" {
		result = r.buildWithStandIns(ctx, t, request, result)
	}
	u.read, u.Remotes, u.Rendered = result.Read, result.Remotes, result.Failure == "" && len(result.Skipped) == 0
	for _, address := range result.Skipped {
		u.Unchecked = append(u.Unchecked, fmt.Sprintf("the remote base %s is not fetched; pass --fetch", giturl.Redact(address)))
	}
	if result.Failure != "" {
		u.failed(result, owner != nil && owner.Placeholders && strings.Contains(fmt.Sprint(request.Spec.Patches, request.Spec.Components), "${"))
	}
	if u.Fault != nil && r.salvages {
		if salvaged := r.salvage(ctx, u, request, result); salvaged != nil {
			result, u.read = salvaged, salvaged.Read
		}
	}
	for _, rendered := range result.Objects {
		o := &Rendered{Object: rendered.Object(), Trace: rendered.Trace, Unit: u, Marks: rendered.Marks, Target: targetOf(owner), sum: rendered.Sum}
		if owner == nil { // whatever applies the entry point may substitute in it, and gives its own labels
			o.Placeholders = bytes.Contains(rendered.JSON, []byte("${"))
			o.Object = o.Unowned()
		} else if owner.Placeholders && bytes.Contains(rendered.JSON, []byte("${")) { // its patches may have brought some
			o.Placeholders = true
			if o.Ref() != owner.Ref() { // one that applies itself has nobody above it to report them
				o.Undefined = slices.DeleteFunc(slices.Clone(o.Undefined), func(name string) bool { return strings.Contains(fmt.Sprint(request.Spec.Patches), "${"+name+"}") })
			}
		}
		u.Objects = append(u.Objects, o)
	}
	return u
}
