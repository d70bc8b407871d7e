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

// selfMadeFaults finds a Kustomization that takes variables from an object which only it applies. It cannot build without
// that object. A cluster that has the object already goes on working, so only a change that brings both at once is blamed.
func (g *Graph) selfMadeFaults(o *clusters.Rendered) (faults []validation.Finding) {
	for _, u := range g.uses[o] {
		maker := g.defined[u.to]
		if !isSubstitution(u) || maker == nil || maker.Unit.Owner != o || g.madeTwice[u.to] {
			continue
		}
		// Whoever installs a Kustomization that applies itself applies its variables by hand.
		appliesItself := o.Unit == maker.Unit
		if !appliesItself && g.isNewlyUsed(u.to) && !g.base.defines(u.to) {
			faults = append(faults, validation.Finding{
				Rule: ruleid.ReferenceMissing, Severity: validation.Error, Field: u.field,
				Message: fmt.Sprintf("only this Kustomization brings %s, and it cannot build until that exists", u.to),
				Fix:     "apply it from another Kustomization, or mark the entry optional",
			})
		}
	}
	return faults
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
