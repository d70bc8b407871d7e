package links

import (
	"fmt"
	"slices"

	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// earlyFaults finds an object that is applied before its namespace can exist: only a release's createNamespace makes that,
// and the same Kustomization applies the release. Its dry run fails, so the release never comes. A cluster that has the
// namespace already goes on working, so this is an error only in the change that is the first to need it, or that prunes it.
func (g *Graph) earlyFaults(o *clusters.Rendered) []validation.Finding {
	namespace := validation.Ref{Kind: validation.Namespace, Name: o.Namespace()}
	release := g.onlyMakerOf(namespace)
	if release == nil || release.Unit != o.Unit || o.Unit.FromChart() || !g.refersTo(o, namespace) || !g.catalog.IsNamespaced(o.Object) {
		return nil
	}
	if !g.cluster.Whole || IsBuiltIn(namespace) || g.MayBeHidden(namespace) || g.mayMakeNamespace(namespace) {
		return nil
	}
	wasAnObject := g.stoppedResolving(namespace) && g.base.byRef[namespace] != nil
	return []validation.Finding{{
		Rule: ruleid.ReferenceMissing, Severity: errorIf(wasAnObject || g.isNewlyUsed(namespace)), Field: "metadata.namespace",
		Message: fmt.Sprintf("only %s makes %s, and it cannot be applied until this object can", release.Ref(), namespace),
		Fix:     "define the Namespace, which Flux then applies first",
	}}
}

// onlyMakerOf gives the release that makes a namespace, if nothing else does.
func (g *Graph) onlyMakerOf(namespace validation.Ref) *clusters.Rendered {
	release := g.defined[namespace]
	if release == nil || release.Kind() != validation.HelmRelease || g.byRef[namespace] != nil {
		return nil
	}
	isAnotherMaker := func(o *clusters.Rendered) bool {
		return o.Unit != release.Unit && o.Kind() == validation.HelmRelease && slices.Contains(Products(o.Object), namespace)
	}
	if g.madeTwice[namespace] && slices.ContainsFunc(g.objects, isAnotherMaker) {
		return nil
	}
	return release
}
