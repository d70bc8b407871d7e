package kustomize

import (
	"maps"
	"reflect"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
)

// A reader builds a cluster's entry point up to three times in a row: alone, as the Kustomization in it that applies it,
// and with that one's variables filled in. It is the largest build, since it holds Flux, and kustomize gives the same
// objects each time. So a worker keeps its last inspecting build. Those decrypt nothing, so it holds no secret
// that its files do not. A reconciler's builds share nothing.
var lastBuild *finishedBuild

// finishedBuild is what kustomize was given, and what it made of that.
type finishedBuild struct {
	dir           string
	kustomization types.Kustomization
	offline       bool
	nodes         map[string]node
	// declared has every kind that a patch could have met.
	declared map[string][]declaration

	resources  []*resource.Resource
	origins    map[*resource.Resource]string
	inspection Inspection
}

// remember keeps a build whose objects were all matched to their files. No later step changes those objects.
func (b *buildFS) remember(dir, name string, k types.Kustomization, built []*resource.Resource) {
	lastBuild = &finishedBuild{
		dir: dir, kustomization: k, offline: b.offline, nodes: maps.Clone(b.nodes), declared: b.declarations(),
		resources: built, origins: b.origins, inspection: *b.inspection,
	}
	delete(lastBuild.nodes, name) // k stands for it
}

// reuse gives the last build's objects, if kustomize would make the same again.
func (b *buildFS) reuse(dir, name string, k types.Kustomization) (built []*resource.Resource, isSame bool) {
	last := lastBuild
	if last == nil || last.dir != dir || last.offline != b.offline {
		return nil, false
	}
	if !reflect.DeepEqual(last.withoutIdlePatches(k), last.withoutIdlePatches(last.kustomization)) {
		return nil, false
	}
	for file, was := range last.nodes {
		if !reflect.DeepEqual(b.node(file), was) {
			return nil, false
		}
	}
	// A patch that is not well formed fails a build even if it has nothing to work on.
	idle := slices.DeleteFunc(slices.Clone(k.Patches), func(p types.Patch) bool { return !last.isIdle(p) })
	if len(idle) > 0 {
		if _, err := b.runKustomize(dir, name, types.Kustomization{Patches: idle}); err != nil {
			return nil, false
		}
	}
	*b.inspection, b.origins = last.inspection, last.origins
	return last.resources, true
}

func (f *finishedBuild) withoutIdlePatches(k types.Kustomization) types.Kustomization {
	k.Patches = slices.DeleteFunc(append([]types.Patch{}, k.Patches...), f.isIdle)
	return k
}

// isIdle reports whether a patch is for a kind that the build does not have.
func (f *finishedBuild) isIdle(p types.Patch) bool {
	if p.Target == nil || p.Target.Kind == "" {
		return false
	}
	isPattern := regexp.QuoteMeta(p.Target.Kind) != p.Target.Kind
	return !isPattern && len(f.declared[p.Target.Kind]) == 0
}
