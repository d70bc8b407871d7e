package links

import (
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// scope is the objects of one kind in one namespace.
type scope struct {
	kind      validation.Kind
	namespace string
}

func scopeOf(ref validation.Ref) scope { return scope{ref.Kind, ref.Namespace} }

// index sorts a cluster's objects, so that judging one reference does not take a pass over them all.
type index struct {
	inNamespace map[string][]*clusters.Rendered
	// unseenCharts are the HelmReleases whose objects are out of sight. chartsIn has them by the namespace that they install in.
	unseenCharts []*clusters.Rendered
	chartsIn     map[string][]*clusters.Rendered
	// controlledIn are the other objects for which a controller may make more, by their namespace.
	controlledIn map[string][]*clusters.Rendered
	// templates are the objects that may stand for others, under names that cannot be told here.
	templates []*clusters.Rendered
	// inlined gives what WithValues does, for the releases for which that is not the object itself.
	inlined map[*clusters.Rendered]validation.Object
	// classes gives those that each unseen chart is told to make.
	classes map[*clusters.Rendered][]validation.Ref
}

func (g *Graph) buildIndex() {
	x := &g.index
	*x = index{
		inNamespace: map[string][]*clusters.Rendered{}, chartsIn: map[string][]*clusters.Rendered{},
		controlledIn: map[string][]*clusters.Rendered{}, classes: map[*clusters.Rendered][]validation.Ref{},
		inlined: map[*clusters.Rendered]validation.Object{},
	}
	for _, o := range g.objects {
		ref := o.Ref()
		x.inNamespace[ref.Namespace] = append(x.inNamespace[ref.Namespace], o)
		isUnseenChart := ref.Kind == validation.HelmRelease && !g.charted[ref]
		if isUnseenChart {
			target := flux.ReleaseOf(o.Object).Namespace
			x.unseenCharts, x.chartsIn[target] = append(x.unseenCharts, o), append(x.chartsIn[target], o)
			x.inlined[o] = g.inlineValues(o)
			x.classes[o] = classesOf(g.WithValues(o))
		} else if mayHaveProducts(ref.Kind) {
			x.controlledIn[ref.Namespace] = append(x.controlledIn[ref.Namespace], o)
		}
		hasVariable := strings.ContainsAny(ref.Name+ref.Namespace, "$<")
		if hasVariable || ref.Kind == validation.ArtifactGenerator || ref.Kind.Name == "ResourceSet" {
			x.templates = append(x.templates, o)
		}
	}
}

// inReachOf gives the objects that are placed to make something in a namespace. Any chart may make what has none.
func (x *index) inReachOf(namespace string) []*clusters.Rendered {
	if namespace == "" {
		return slices.Concat(x.unseenCharts, x.controlledIn[""])
	}
	return slices.Concat(x.chartsIn[namespace], x.controlledIn[namespace], x.controlledIn[""])
}
