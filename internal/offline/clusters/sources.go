package clusters

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/lib/suggest"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
	"github.com/penstock-dev/penstock/validation"
)

// maxSourceDepth ends includes and generators that lead back to themselves.
const maxSourceDepth = 5

func (f *follower) definition(ref validation.Ref) validation.Object {
	if o := f.objects[ref]; o != nil {
		return o.Object
	}
	return nil
}

// source gives the files of a source, or why they cannot be had.
func (f *follower) source(ctx context.Context, ref validation.Ref, depth int) (t *tree, reason string) {
	defined := f.definition(ref)
	switch mapped := f.mapped[ref.Namespace+"/"+ref.Name]; {
	case depth > maxSourceDepth:
		return nil, fmt.Sprintf("%s is made from itself", ref)
	case mapped != nil:
		t = f.treeOf(mapped, defined)
	case f.local[ref], ref.Kind == validation.GitRepository && f.isThis(defined):
		t = f.treeOf(f.files, defined)
	case ref.Kind == validation.ExternalArtifact:
		return f.generate(ctx, ref, depth)
	case ref.Name == "":
		return nil, "it names no source"
	case defined == nil:
		return nil, fmt.Sprintf("nothing here defines %s; pass %s", ref, sourceFlag(ref))
	case ref.Kind == validation.HelmChart:
		return f.unpackChart(ctx, ref, depth)
	case !f.fetcher.canFetch(defined):
		return nil, fmt.Sprintf("%s is not this checkout; pass %s", ref, sourceFlag(ref))
	case !f.fetcher.Fetch:
		return nil, fmt.Sprintf("%s is not this checkout; pass --fetch, or %s", ref, sourceFlag(ref))
	default:
		var err error
		t, err = f.fetcher.source(ctx, defined)
		if err != nil {
			return nil, fmt.Sprintf("%s could not be fetched (%v); pass %s", ref, f.fetcher.adviseLogin(err), sourceFlag(ref))
		}
	}
	if len(defined.Maps("spec.include")) > 0 {
		return f.withIncludes(ctx, t, defined, depth)
	}
	return t, ""
}

func sourceFlag(ref validation.Ref) string {
	return fmt.Sprintf("--source %s/%s=DIR", ref.Namespace, ref.Name)
}

// isThis goes by the Git remotes, and by the source that applies the entry point, since a repository
// may have been renamed or forked. Some other branch of it may hold anything, so is not this.
func (f *follower) isThis(source validation.Object) bool {
	branches := []string{"", "main", "master", f.branch}
	for ref := range f.local {
		if own := f.definition(ref); own != nil {
			branches = append(branches, branchOf(own))
		}
	}
	return source != nil && slices.Contains(f.addresses(), checkout.Address(source.String("spec.url"))) && slices.Contains(branches, branchOf(source))
}

// addresses gives those that this repository is known by.
func (f *follower) addresses() []string {
	addresses := slices.Clone(f.remotes)
	for ref := range f.local {
		if own := f.definition(ref); own != nil {
			addresses = append(addresses, checkout.Address(own.String("spec.url")))
		}
	}
	return addresses
}

func branchOf(source validation.Object) string {
	if branch, named := strings.CutPrefix(source.String("spec.ref.name"), "refs/heads/"); named {
		return branch
	}
	return source.String("spec.ref.branch")
}

// assumeSources takes an undefined source to be this repository if its consumers' paths exist here,
// as bootstrap and operators make such sources. One that looks like a slip for another is left undefined.
func (f *follower) assumeSources() {
	votes := map[validation.Ref]int{}
	for _, o := range f.objects {
		switch kind := o.Kind(); kind {
		case validation.Kustomization, validation.HelmRelease:
			ref, written := flux.Source(o.Object), o.String("spec.path")
			if kind == validation.HelmRelease {
				ref, written = flux.SourceAt(o.Object, "spec.chart.spec.sourceRef"), path.Join(o.String("spec.chart.spec.chart"), "Chart.yaml")
			}
			// Every repository has a root, so that path says nothing unless it is the entry point.
			dir := artifact.Confine(written)
			pathIsHere := exists(f.files, dir) && (dir != "." || f.entry == ".")
			if ref.Name == "flux-system" || pathIsHere {
				votes[ref]++
			}
		case validation.ArtifactGenerator:
			for alias, ref := range generatorSources(o.Object) {
				if ref.Name == "flux-system" || slices.ContainsFunc(copiedPaths(o.Object, alias), func(name string) bool { return exists(f.files, name) }) {
					votes[ref]++
				}
			}
		}
	}
	standard := func(ref validation.Ref) int { return strings.Count(ref.String(), "/flux-system") }
	for _, ref := range slices.SortedFunc(maps.Keys(votes), func(a, b validation.Ref) int {
		return cmp.Or(standard(b)-standard(a), votes[b]-votes[a], cmp.Compare(a.String(), b.String()))
	}) {
		holdsFiles := ref.Kind.Group == validation.SourceGroup && slices.Contains(validation.FluxKinds(), ref.Kind) && ref.Kind != validation.HelmRepository && ref.Kind != validation.HelmChart
		if holdsFiles && f.objects[ref] == nil && !f.isSlip(ref) {
			f.local[ref] = true
		}
	}
}

// isSlip reports whether a reference differs from a known source only in its kind, its namespace, or a typo in its name.
func (f *follower) isSlip(ref validation.Ref) bool {
	for _, other := range slices.Concat(slices.Collect(maps.Keys(f.local)), slices.Collect(maps.Keys(f.objects))) {
		if other == ref || other.Kind.Group != validation.SourceGroup {
			continue
		}
		sameKind, sameNamespace := other.Kind == ref.Kind, other.Namespace == ref.Namespace
		misplaced := other.Name == ref.Name && (sameKind || sameNamespace)
		misspelt := sameKind && sameNamespace && suggest.Nearest(ref.Name, []string{other.Name}) != ""
		if misplaced || misspelt {
			return true
		}
	}
	return false
}

func (f *follower) withIncludes(ctx context.Context, own *tree, defined validation.Object, depth int) (*tree, string) {
	includes, trees := defined.Maps("spec.include"), []*tree{own}
	for _, include := range includes {
		t, reason := f.source(ctx, validation.Ref{Kind: validation.GitRepository, Namespace: defined.Namespace(), Name: include.String("repository.name")}, depth+1)
		if t == nil {
			return nil, reason
		}
		trees = append(trees, t)
	}
	return f.keep(fmt.Sprint(includes, addresses(trees)), func(a *assembly) {
		a.copyDir(own, ".", ".")
		for i, include := range includes {
			a.copyDir(trees[i+1], artifact.Confine(include.String("fromPath")), cmp.Or(include.String("toPath"), include.String("repository.name")))
		}
	})
}
