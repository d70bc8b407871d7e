// Package links judges the references between a cluster's objects by the evidence that a repository gives.
//
// A repository never shows all that a cluster has: charts are out of sight, controllers make Secrets, and people make
// some by hand. So a name that nothing defines is no fault in itself. It becomes one when no unseen part could define
// it, when a near name is defined and unused, or when the change under review has broken the link.
package links

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/lib/memo"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/schema"
	"github.com/penstock-dev/penstock/validation"
)

// Graph is what the objects of one cluster define, and what they refer to.
type Graph struct {
	cluster *clusters.Cluster
	catalog *schema.Catalog
	objects []*clusters.Rendered
	// base is the same cluster before the change, or nil.
	base *Graph

	index

	byRef map[validation.Ref]*clusters.Rendered
	// defined gives, for each object that is rendered or sure to be made, the object that it comes from.
	defined map[validation.Ref]*clusters.Rendered
	// madeTwice are those that several objects write.
	madeTwice map[validation.Ref]bool
	uses      map[*clusters.Rendered][]use
	used      map[validation.Ref]bool
	// definedIn has the keys of defined, and usesOfKind all that uses has.
	definedIn  map[scope][]validation.Ref
	usesOfKind map[validation.Kind][]link
	// unseen are the renders that are missing, in whole or in part.
	unseen []*clusters.Unit
	// unseenParts are those of them that are no chart's.
	unseenParts []*clusters.Unit
	// charted are the HelmReleases whose objects are in sight.
	charted map[validation.Ref]bool
	leftOut func() []clusters.LeftOut
	// mentioned caches Cluster.FailedPartMentions.
	mentioned memo.Map[string, bool]
	// These cache the methods of the same meaning, which are asked the same for many references.
	undefinedLeft memo.Map[scope, bool]
	alwaysDefined memo.Map[validation.Kind, bool]
	vendored      memo.Map[*clusters.Unit, bool]
	templated     memo.Map[validation.Ref, bool]
}

// link is a use, with the object that has it.
type link struct {
	use

	user *clusters.Rendered
}

// New gives the graph of the objects that a cluster applies to itself. base may be nil.
func New(cluster *clusters.Cluster, objects []*clusters.Rendered, catalog *schema.Catalog, base *Graph) *Graph {
	g := &Graph{
		cluster: cluster, catalog: catalog, objects: objects, base: base, leftOut: sync.OnceValue(cluster.LeftOut),
		byRef: map[validation.Ref]*clusters.Rendered{}, defined: map[validation.Ref]*clusters.Rendered{},
		uses: map[*clusters.Rendered][]use{}, used: map[validation.Ref]bool{}, charted: map[validation.Ref]bool{}, madeTwice: map[validation.Ref]bool{},
		definedIn: map[scope][]validation.Ref{}, usesOfKind: map[validation.Kind][]link{},
	}
	for _, u := range cluster.Units {
		if !u.Rendered {
			g.unseen = append(g.unseen, u)
		} else if u.FromChart() {
			g.charted[u.Owner.Ref()] = !u.LacksValues
		}
	}
	g.unseenParts = slices.DeleteFunc(slices.Clone(g.unseen), (*clusters.Unit).FromChart)
	for _, o := range objects {
		g.byRef[o.Ref()] = o
	}
	g.buildIndex()
	for _, o := range objects {
		for _, ref := range g.classes[o] {
			g.defined[ref] = cmp.Or(g.defined[ref], o)
		}
		for _, ref := range append(Products(o.Object), g.identity(o.Object)) {
			g.madeTwice[ref] = g.defined[ref] != nil
			g.defined[ref] = o
		}
	}
	for _, o := range objects {
		g.uses[o] = g.usesOf(o)
		for _, u := range g.uses[o] {
			g.used[u.to] = true
			g.usesOfKind[u.to.Kind] = append(g.usesOfKind[u.to.Kind], link{u, o})
		}
	}
	for ref, generated := range cluster.Generators {
		for _, artifact := range generated.Artifacts {
			g.defined[artifact] = g.byRef[ref]
		}
	}
	for ref := range g.defined {
		g.definedIn[scopeOf(ref)] = append(g.definedIn[scopeOf(ref)], ref)
	}
	return g
}

// identity drops the namespace that kustomize gives to a kind that it does not know to have none.
func (g *Graph) identity(o validation.Object) validation.Ref {
	ref := o.Ref()
	if g.catalog.IsClusterScoped(o) || isClusterWide(ref.Kind) {
		ref.Namespace = ""
	}
	return ref
}

// defines reports whether the cluster is sure to have an object.
func (g *Graph) defines(ref validation.Ref) bool {
	everywhere := validation.Ref{Kind: ref.Kind, Namespace: anyNamespace, Name: ref.Name}
	// A custom kind may have no namespace although nothing here says so.
	nowhere := validation.Ref{Kind: ref.Kind, Name: ref.Name}
	return g.defined[ref] != nil || g.defined[everywhere] != nil || (isCustom(ref.Kind) && g.defined[nowhere] != nil) || IsBuiltIn(ref)
}

// Maker gives the object for which a controller makes another, or nil.
func (g *Graph) Maker(ref validation.Ref) *clusters.Rendered {
	maker := cmp.Or(g.defined[ref], g.defined[validation.Ref{Kind: ref.Kind, Namespace: anyNamespace, Name: ref.Name}])
	if maker == nil || maker.Ref() == ref {
		return nil
	}
	return maker
}

// IsBuiltIn knows what Kubernetes, its distributions and Flux's own installation make.
func IsBuiltIn(ref validation.Ref) bool {
	switch ref.Kind {
	case validation.Namespace:
		isReserved := strings.HasPrefix(ref.Name, "kube-") || strings.HasPrefix(ref.Name, "openshift-")
		return isReserved || slices.Contains([]string{"default", "flux-system", "penstock-system"}, ref.Name)
	case serviceAccount:
		return ref.Name == "default" || (ref.Namespace == "flux-system" && strings.HasSuffix(ref.Name, "-controller"))
	case service:
		isInstalledThere := ref.Namespace == "flux-system" || ref.Namespace == "kube-system" || strings.HasPrefix(ref.Namespace, "openshift-")
		return isInstalledThere || ref == validation.Ref{Kind: service, Namespace: "default", Name: "kubernetes"}
	case validation.ConfigMap:
		return ref.Name == "kube-root-ca.crt"
	case ingressClass:
		return slices.Contains(commonIngressClasses, ref.Name)
	case priorityClass:
		return strings.HasPrefix(ref.Name, "system-")
	}
	return ref == validation.Ref{Kind: validation.Secret, Namespace: "flux-system", Name: "flux-system"}
}

// wasHidden reports whether a build of the base failed, and may have held the name.
func (g *Graph) wasHidden(ref validation.Ref) bool {
	return g.base != nil && g.base.brokenPartMayHold(ref)
}

// stoppedResolving reports whether the base defined an object.
func (g *Graph) stoppedResolving(ref validation.Ref) bool {
	return g.base != nil && g.base.defines(ref)
}

// isNewlyUsed reports whether nothing referred to an object before the change.
func (g *Graph) isNewlyUsed(ref validation.Ref) bool {
	return g.base != nil && !g.base.used[ref] && !g.wasHidden(ref) && !g.base.unreadValuesHold(ref.Name)
}

// IsStraySource reports whether a change brings in a source that nothing defines, although the cluster goes on reading
// this repository through the one that it had. Without a change to blame, such a source is taken to be made by hand.
func (g *Graph) IsStraySource(ref validation.Ref) bool {
	return g.isNewlyUsed(ref) && slices.ContainsFunc(g.cluster.Units, func(u *clusters.Unit) bool {
		if !u.ReadsCheckout() || u.Owner == nil || u.FromChart() || !g.base.used[flux.Source(u.Owner.Object)] {
			return false
		}
		// An installer makes one named flux-system, unless the repository shows that the cluster applies itself by another.
		appliesItself := slices.ContainsFunc(u.Objects, func(o *clusters.Rendered) bool { return o.Ref() == u.Owner.Ref() })
		return ref.Name != "flux-system" || appliesItself
	})
}

// isNewOrChanged reports whether the change touches an object, or the values that it takes from a ConfigMap.
func (g *Graph) isNewOrChanged(o *clusters.Rendered) bool {
	old := g.base.byRef[o.Ref()]
	return old == nil || old.Sum() != o.Sum() || !reflect.DeepEqual(g.base.inlined[old], g.inlined[o])
}
