package check

import (
	"reflect"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/links"
	"github.com/penstock-dev/penstock/internal/offline/schema"
	"github.com/penstock-dev/penstock/internal/offline/vap"
	"github.com/penstock-dev/penstock/validation"
)

// target is what the objects that go to one API server have in common.
type target struct {
	view     validation.View
	catalog  *schema.Catalog
	policies *vap.Set
	policy   *validation.GatePolicy
	complete bool
	// isLenient is set if the cluster's Flux makes an undefined variable empty.
	isLenient bool
	// graph is nil for a remote cluster, and for loose files.
	graph *links.Graph
	// copies gives every render of each object, and definers the HelmRelease that brings each kind's CRD.
	copies   map[validation.Ref][]*clusters.Rendered
	definers map[validation.Kind]validation.Object
	releases []*clusters.Rendered
}

// newTarget takes the objects that go to one API server, which is the cluster's own or a remote one. base may be nil.
func (c *checker) newTarget(cluster *clusters.Cluster, own bool, objects []*clusters.Rendered, base *links.Graph) *target {
	hides, broken := hidesFluxObjects(cluster)
	t := &target{complete: own && cluster.Whole && !hides, copies: map[validation.Ref][]*clusters.Rendered{}}
	made := madeElsewhere(objects)
	for _, ref := range cluster.Assumed {
		// The same hand made the Kustomization that applies the entry point.
		made[validation.Ref{Kind: validation.Kustomization, Namespace: ref.Namespace, Name: ref.Name}] = "bootstrap or an operator"
	}
	var stubs, plain []validation.Object
	for _, o := range objects {
		artifacts := clusters.GeneratedBy(o.Object)
		if generated, wasRun := cluster.Generators[o.Ref()]; wasRun {
			artifacts = generated.Artifacts
		}
		for _, ref := range artifacts { // the labels say which Kustomization brings it
			stubs = append(stubs, stub(ref, o.Map("metadata.labels")))
		}
		t.copies[o.Ref()] = append(t.copies[o.Ref()], o)
		if !o.Hook && (!o.Partial() || made[o.Ref()] == "") {
			plain = append(plain, o.Object)
		}
	}
	t.catalog = c.newCatalog(plain)
	if own {
		t.graph = links.New(cluster, objects, t.catalog, base)
	}
	for _, ref := range cluster.Assumed {
		if !own || made[ref] != "" || !t.graph.IsStraySource(ref) {
			stubs = append(stubs, stub(ref, nil))
		}
	}
	t.view = validation.NewSet(append(stubs, plain...), outside{whole: own && cluster.Whole, made: made, graph: t.graph, broken: broken})
	t.policies, t.policy = vap.New(plain, t.view), c.policyFor(t.view)
	t.isLenient = runsLenientFlux(objects)
	t.findDefiners(objects)
	return t
}

func (c *checker) newCatalog(objects []validation.Object) *schema.Catalog {
	catalog := schema.NewCatalog(slices.Concat(objects, c.crds))
	catalog.Kubernetes, catalog.Library = c.Kubernetes, c.library
	return catalog
}

// readsPlaceholders reports whether a Secret or ConfigMap that an object may read holds a variable whose value is not known.
func (t *target) readsPlaceholders(o *clusters.Rendered) (found bool) {
	if !slices.Contains(validation.FluxKinds(), o.Kind()) {
		return false
	}
	manifest.Strings(o.Object["spec"], "", func(field, name string) {
		for _, kind := range []validation.Kind{validation.Secret, validation.ConfigMap} {
			for _, other := range t.copies[validation.Ref{Kind: kind, Namespace: o.Namespace(), Name: name}] {
				if other.Placeholders && strings.HasSuffix(field, ".name") {
					found = true
				}
			}
		}
	})
	return found
}

// rivals gives the Kustomizations that came to an object before this one did, so that each pair is reported once.
func (t *target) rivals(o *clusters.Rendered) map[validation.Ref]bool {
	contends := func(o *clusters.Rendered) bool {
		return o.Unit.Owner != nil && !o.Unit.FromChart() && !o.Marks.IfNotPresent && !o.Marks.LeftAlone
	}
	rivals := map[validation.Ref]bool{}
	for _, other := range t.copies[o.Ref()] {
		if other == o {
			break
		}
		namespaced, _ := t.catalog.Scope(o.Object)
		identified := !strings.Contains(o.Ref().String(), "${") && (o.Namespace() != "" || !namespaced)
		if identified && contends(o) && contends(other) && other.Unit != o.Unit {
			unknown := o.Placeholders || other.Placeholders || o.Has("sops.mac")
			rivals[other.Unit.Owner.Ref()] = !unknown && !reflect.DeepEqual(withoutOwnersLabels(o), withoutOwnersLabels(other))
		}
	}
	return rivals
}

// withoutOwnersLabels sets aside all the labels that an object's Kustomization adds. Those of commonMetadata mostly name
// the app, so they differ wherever apps share an object, and such a cluster works.
func withoutOwnersLabels(o *clusters.Rendered) validation.Object {
	object := o.Unowned() // its metadata and labels are copies
	labels := object.Map("metadata.labels")
	for key := range o.Unit.Owner.Map("spec.commonMetadata.labels") {
		delete(labels, key)
	}
	if len(labels) == 0 {
		delete(object.Map("metadata"), "labels")
	}
	return object
}

func (t *target) findDefiners(objects []*clusters.Rendered) {
	t.definers = map[validation.Kind]validation.Object{}
	applied := map[validation.Kind]bool{}
	for _, o := range objects {
		if o.Kind() == validation.HelmRelease {
			t.releases = append(t.releases, o)
		} else if kind := kube.Defines(o.Object); o.Kind() == kube.CRD && o.Unit.FromChart() && !applied[kind] {
			t.definers[kind] = o.Unit.Owner.Object
		} else if o.Kind() == kube.CRD {
			applied[kind], t.definers[kind] = true, nil
		}
	}
}

// definer gives the HelmRelease that brings an object's CRD. With no CRD in sight, that is
// taken to be one beside it that the API group is named after, as cert-manager.io is.
func (t *target) definer(o *clusters.Rendered) validation.Object {
	if definer, seen := t.definers[o.Kind()]; seen {
		return definer
	}
	if _, known := t.catalog.Scope(o.Object); !known {
		for _, release := range t.releases {
			if release.Unit == o.Unit && slices.Contains(strings.Split(o.Kind().Group, "."), release.Name()) {
				return release.Object
			}
		}
	}
	return nil
}
