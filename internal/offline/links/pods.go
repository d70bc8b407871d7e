package links

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// podOf gives a Pod itself, or a workload's template of one. It is nil for an object that has neither.
func podOf(o *clusters.Rendered) validation.Object {
	if o.Kind().Name == "Pod" {
		return o.Object
	}
	return o.Map("spec.template")
}

// selectorOf gives the selector of a Service that the repository itself writes, if all of it is known.
func selectorOf(o *clusters.Rendered) validation.Object {
	selector := o.Map("spec.selector")
	if o.Kind() != service || o.Unit.FromChart() || variablePart.MatchString(fmt.Sprint(selector)) {
		return nil
	}
	return selector
}

// missedWorkload gives the workload that a Service is for, if its selector can match neither that nor any other. It is
// the one of the Service's own name, or else the only one of its file.
func (g *Graph) missedWorkload(o *clusters.Rendered) *clusters.Rendered {
	selector := selectorOf(o)
	if len(selector) == 0 {
		return nil
	}
	var namesake *clusters.Rendered
	var neighbours []*clusters.Rendered
	for _, other := range g.inNamespace[o.Namespace()] {
		switch pod := podOf(other); {
		case !pod.Has("metadata.labels"):
		case maySelect(selector, pod):
			return nil
		case other.Kind().Group != "apps":
		case other.Name() == o.Name():
			namesake = other
		case other.Origin == o.Origin && o.Origin != "":
			neighbours = append(neighbours, other)
		}
	}
	// With no namesake, the pods may be a chart's, an operator's or the control plane's.
	missed := namesake
	if len(neighbours) == 1 && !IsBuiltIn(o.Ref()) && len(g.possibleMakers(o, use{to: o.Ref()})) == 0 {
		missed = cmp.Or(namesake, neighbours[0])
	}
	if missed == nil || g.maySelectUnseenPods(o) {
		return nil
	}
	return missed
}

// maySelectUnseenPods reports whether a value in a Service's selector points at pods that are out of sight: those of a
// chart or a custom resource, which are labelled with its name, or those of a failed build.
func (g *Graph) maySelectUnseenPods(o *clusters.Rendered) bool {
	var owners []string
	for _, release := range g.chartsIn[o.Namespace()] {
		owners = append(owners, flux.ReleaseOf(release.Object).Name, chartName(release.Object))
	}
	for _, other := range g.controlledIn[o.Namespace()] {
		mayRunPods := isOperated(other.Kind()) || other.Kind() == gateway
		// One that shares its name with a workload only configures something for that.
		isNamesake := func(workload *clusters.Rendered) bool {
			return workload.Kind().Group == "apps" && workload.Name() == other.Name()
		}
		if mayRunPods && !slices.ContainsFunc(g.inNamespace[o.Namespace()], isNamesake) {
			owners = append(owners, other.Name())
		}
	}
	for _, wanted := range selectorOf(o) {
		value := fmt.Sprint(wanted)
		isNamedAfter := func(owner string) bool { return value == owner || strings.HasPrefix(value, owner+"-") }
		if slices.ContainsFunc(owners, isNamedAfter) || g.brokenPartMayHold(validation.Ref{Name: value}) {
			return true
		}
	}
	return false
}

// selects reports whether a pod is written with all the labels of a selector.
func selects(selector, pod validation.Object) bool {
	for key, wanted := range selector {
		if fmt.Sprint(pod.Map("metadata.labels")[key]) != fmt.Sprint(wanted) {
			return false
		}
	}
	return true
}

// maySelect allows for the labels that are added to running pods: it wants one label that agrees, and none that differs.
func maySelect(selector, pod validation.Object) (agrees bool) {
	for key, wanted := range selector {
		value, has := pod.Map("metadata.labels")[key]
		if has && fmt.Sprint(value) != fmt.Sprint(wanted) && !variablePart.MatchString(fmt.Sprint(value)) {
			return false
		}
		if !has && !mayBeAddedLater(key, pod) {
			return false
		}
		isAddedByKubernetes := strings.HasPrefix(key, "statefulset.kubernetes.io/") || strings.HasPrefix(key, "apps.kubernetes.io/")
		agrees = agrees || has || isAddedByKubernetes
	}
	return agrees
}

// stateLabel matches the labels that tell one replica from another.
var stateLabel = regexp.MustCompile(`(?i)role|leader|master|primary|active|ready|state|status|hash|pod|job`)

// mayBeAddedLater reports whether a running pod may get a label: from a controller, whose labels have a domain, or from
// itself, for which it needs an account.
func mayBeAddedLater(key string, pod validation.Object) bool {
	isAControllers := strings.Contains(key, "/") && !strings.HasPrefix(key, "app.kubernetes.io/")
	return isAControllers || stateLabel.MatchString(key) || pod.Has("spec.serviceAccountName") || pod.Has("spec.serviceAccount")
}

// sidecarPort matches the names of the ports that a mesh's injected container brings.
var sidecarPort = regexp.MustCompile(`envoy|istio|linkerd|proxy|dapr`)

// lacksTargetPort reports whether a Service is sure to select pods in sight, and no pod that it may select has a port of some name.
func (g *Graph) lacksTargetPort(o *clusters.Rendered, name string) (lacks bool) {
	selector := selectorOf(o)
	if len(selector) == 0 || name == "" || variablePart.MatchString(name) || sidecarPort.MatchString(name) {
		return false
	}
	for _, other := range g.inNamespace[o.Namespace()] {
		pod := podOf(other)
		if !pod.Has("metadata.labels") || !maySelect(selector, pod) {
			continue
		}
		isBuiltIn := other.Kind().Group == "apps" || other.Kind().Group == ""
		mayGetSidecar := strings.Contains(fmt.Sprint(pod["metadata"]), "inject")
		hasIt := func(container validation.Object) bool { return mayHavePort(container, name) }
		if !isBuiltIn || other.Partial() || mayGetSidecar || slices.ContainsFunc(slices.Concat(pod.Maps("spec.containers"), pod.Maps("spec.initContainers")), hasIt) {
			return false
		}
		lacks = lacks || selects(selector, pod)
	}
	return lacks && !g.maySelectUnseenPods(o)
}

func mayHavePort(container validation.Object, name string) bool {
	return slices.ContainsFunc(container.Maps("ports"), func(port validation.Object) bool { return fits(port.String("name"), name) })
}
