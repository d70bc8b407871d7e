package links

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/render/chart"
	"github.com/penstock-dev/penstock/validation"
)

// Many teams keep a chart's values in a file, of which kustomize makes a ConfigMap. Those say as much as values that are written in place.

// WithValues gives a HelmRelease as if the values that it takes from ConfigMaps stood in spec.values. It gives the
// object as it is if any whole values are out of sight or secret, or if its chart was rendered.
func (g *Graph) WithValues(o *clusters.Rendered) validation.Object {
	if inlined := g.inlined[o]; inlined != nil {
		return inlined
	}
	return o.Object
}

// LocateValue gives the line of a ConfigMap's file that sets a field under a release's spec.values. It is zero if the release itself sets it.
func (g *Graph) LocateValue(release *clusters.Rendered, field string) clusters.Place {
	path, isAValue := strings.CutPrefix(field, "spec.values.")
	if _, own := manifest.Resolve(release.Object, field); !isAValue || own != nil || g.inlined[release] == nil {
		return clusters.Place{}
	}
	for _, from := range slices.Backward(release.Maps("spec.valuesFrom")) {
		values, _ := g.readValues(release.Namespace(), from)
		_, value := manifest.Resolve(values, path)
		if text, isText := value.(string); isText && !from.Has("targetPath") {
			return g.configMapOf(release.Namespace(), from).LocateText("data."+valuesKey(from), text)
		}
	}
	return clusters.Place{}
}

func (g *Graph) configMapOf(namespace string, from validation.Object) *clusters.Rendered {
	return g.byRef[validation.Ref{Kind: validation.ConfigMap, Namespace: namespace, Name: from.String("name")}]
}

func valuesKey(from validation.Object) string { return cmp.Or(from.String("valuesKey"), "values.yaml") }

// inlineValues gives nil if there is nothing to take in, or not all of it can be read.
func (g *Graph) inlineValues(release *clusters.Rendered) validation.Object {
	if !mayBeToldAnything(release.Object) {
		return nil
	}
	var values chart.Values
	var singleValues []any
	for _, from := range release.Maps("spec.valuesFrom") {
		if from.Has("targetPath") {
			singleValues = append(singleValues, map[string]any(from))
			continue
		}
		more, isKnown := g.readValues(release.Namespace(), from)
		if !isKnown {
			return nil
		}
		values = chart.Merge(values, more)
	}
	inlined, spec := maps.Clone(release.Object), maps.Clone(release.Map("spec"))
	spec["values"], spec["valuesFrom"] = chart.Merge(values, release.Map("spec.values")), singleValues
	inlined["spec"] = map[string]any(spec)
	return inlined
}

// unreadValuesHold reports whether a name stands in a ConfigMap's values that were passed over, since others of their
// release are out of sight.
func (g *Graph) unreadValuesHold(name string) bool {
	for _, release := range g.unseenCharts {
		if g.inlined[release] != nil || !mayBeToldAnything(release.Object) {
			continue
		}
		for _, from := range release.Maps("spec.valuesFrom") {
			values, isKnown := g.readValues(release.Namespace(), from)
			if isKnown && holdsName(values, name) {
				return true
			}
		}
	}
	return false
}

func (g *Graph) readValues(namespace string, from validation.Object) (values chart.Values, isKnown bool) {
	source := g.configMapOf(namespace, from)
	// A unit that is not wholly rendered may have left a remote file blank.
	if from.String("kind") != validation.ConfigMap.Name || source == nil || source.Partial() || source.Has("sops.mac") || !source.Unit.Rendered {
		return nil, false
	}
	text, hasKey := source.Map("data")[valuesKey(from)].(string)
	if !hasKey {
		return nil, false
	}
	err := manifest.Unmarshal([]byte(text), &values)
	return values, err == nil
}
