package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/penstock-dev/penstock/internal/deploy/remove"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/schema"
	"github.com/penstock-dev/penstock/validation"
)

// side is a cluster at one revision.
type side struct {
	objects   map[string]*clusters.Rendered
	units     map[string]*clusters.Unit
	sensitive []string
	// names has what the cluster renders for each target, as the planner indexes it.
	names   map[string]*remove.Names
	catalog *schema.Catalog
}

func nameOf(o *clusters.Rendered) string {
	switch {
	case o == nil:
		return "the entry point"
	case o.Target != "":
		return o.Ref().String() + " on " + o.Target
	}
	return o.Ref().String()
}

// keyOf tells apart kinds of one name in two groups.
func keyOf(o *clusters.Rendered) string {
	if o == nil {
		return ""
	}
	return nameOf(o) + " " + o.Kind().Group
}

func newSide(c *clusters.Cluster) side {
	s := side{objects: map[string]*clusters.Rendered{}, units: map[string]*clusters.Unit{}}
	c = cmp.Or(c, &clusters.Cluster{})
	var all []validation.Object
	ids := map[string][]kube.ID{}
	for _, o := range c.Objects() {
		all, ids[o.Target] = append(all, o.Object), append(ids[o.Target], o.Ref())
	}
	s.catalog, s.names = schema.NewCatalog(all), map[string]*remove.Names{}
	for target := range ids {
		s.names[target] = remove.NewNames(ids[target])
	}
	for _, u := range c.Units {
		s.units[keyOf(u.Owner)], s.sensitive = u, append(s.sensitive, u.Sensitive...)
		for _, o := range u.Objects {
			s.objects[keyOf(o)] = cmp.Or(s.objects[keyOf(o)], o)
		}
	}
	return s
}

// maxDepth ends a climb among Kustomizations that apply each other.
const maxDepth = 32

// cannotTell reports whether an object of the base is absent only because what applies it did not render.
func (s side) cannotTell(o *clusters.Rendered, depth int) bool {
	if u := s.units[keyOf(o.Unit.Owner)]; u != nil {
		skipped := !u.Rendered && len(u.Objects) == 0
		return u.Fault != nil || skipped
	}
	return o.Unit.Owner != nil && depth < maxDepth && s.cannotTell(o.Unit.Owner, depth+1)
}

// fate gives the end of a sentence on an object that is no longer rendered, or "" if it stays in the cluster.
func (s side) fate(o *clusters.Rendered) string {
	switch {
	case !s.deletes(o, 0):
		return ""
	case o.Kind() == validation.HelmRelease && !o.Bool("spec.suspend"):
		return " would be pruned, and its release uninstalled"
	case o.Kind() == validation.Namespace, o.Kind() == kube.CRD:
		return " would be pruned, with all that it holds"
	}
	return plainPrune
}

const plainPrune = " would be pruned"

func (s side) deletes(o *clusters.Rendered, depth int) bool {
	owner := o.Unit.Owner
	kept := o.Marks.NoPrune || o.Marks.LeftAlone || flux.MarksOf(nil, kube.Unstructured(o.Object).GetAnnotations()).HelmKeep
	unownedChartCRD := o.Unit.FromChart() && o.Kind() == kube.CRD && o.Label(validation.HelmGroup+"/name") == ""
	if kept || o.Hook || unownedChartCRD || s.stillRenders(o) {
		return false
	}
	if owner == nil { // bootstrap and the operator both prune
		return true
	}
	if u := s.units[keyOf(owner)]; u != nil {
		return u.FromChart() || u.Owner.Bool("spec.prune")
	}
	return flux.DeletesItsObjects(owner.Object) && depth < maxDepth && s.deletes(owner, depth+1)
}

func keyOfRef(ref validation.Ref) string { return ref.String() + " " + ref.Kind.Group }

// stillRenders asks as the planner does before it prunes. An object that has no namespace is the same one, whichever a render gives it.
func (s side) stillRenders(o *clusters.Rendered) bool {
	live := o.Ref()
	if s.catalog.IsClusterScoped(o.Object) {
		live.Namespace = ""
	}
	return s.names[o.Target] != nil && s.names[o.Target].Has(live)
}

// wasUnseen reports whether the base did not render what now applies an object, so may have had it too.
func (s side) wasUnseen(o *clusters.Rendered) bool {
	u := s.units[keyOf(o.Unit.Owner)]
	return u != nil && u.Fault == nil && !u.Rendered && len(u.Objects) == 0
}

// doubt gives the end of a sentence on a prune, if the change brings an owner that is out of sight and may take the object over.
func (s side) doubt(base side) string {
	for _, key := range slices.Sorted(maps.Keys(s.units)) {
		if u := s.units[key]; base.units[key] == nil && !u.Rendered && u.Fault == nil {
			return fmt.Sprintf(", unless it moves to %s, which was not rendered", nameOf(u.Owner))
		}
	}
	return ""
}
