package links

import (
	"fmt"
	"slices"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// healthChecks gives the entries that a Kustomization waits for in its own cluster. With wait, they are ignored.
func healthChecks(o validation.Object) []validation.Object {
	if o.Kind() != validation.Kustomization || o.Bool("spec.wait") || o.Has("spec.kubeConfig") {
		return nil
	}
	return o.Maps("spec.healthChecks")
}

func checkedBy(check validation.Object) validation.Ref {
	return validation.Ref{Kind: check.Kind(), Namespace: check.String("namespace"), Name: check.String("name")}
}

// healthFaults gives the health checks that wait for ever, and that it takes a whole render to tell.
func (g *Graph) healthFaults(o *clusters.Rendered) (faults []validation.Finding) {
	for i, check := range healthChecks(o.Object) {
		field, target := fmt.Sprintf("spec.healthChecks[%d]", i), checkedBy(check)
		switch {
		case variablePart.MatchString(target.String()), g.defines(target):
		case target.Namespace == "":
			// The rule itself knows the built-in kinds and Flux's.
			if !flux.IsNamespaced(target.Kind) && g.catalog.IsNamespaced(check) {
				faults = append(faults, validation.Finding{
					Rule: ruleid.HealthCheckInvalid, Field: field + ".namespace",
					Message: fmt.Sprintf("the check of %s %q names no namespace", target.Kind.Name, target.Name), Fix: "set namespace to that of the object",
				})
			}
		case target.Kind == validation.HelmRelease && g.LacksFluxObject(target), g.isMisnamedWorkload(o, target), g.isInAnotherGroup(o, target):
			faults = append(faults, validation.Finding{
				Rule: ruleid.ReferenceMissing, Field: field + ".name",
				Message: fmt.Sprintf("it waits for %s, which nothing makes", target), Fix: "correct the check's apiVersion, name or namespace, or remove it",
			})
		}
	}
	return faults
}

// isInAnotherGroup reports whether a new check differs only in its API group from an object that its Kustomization applies.
func (g *Graph) isInAnotherGroup(user *clusters.Rendered, target validation.Ref) bool {
	isMeant := func(o *clusters.Rendered) bool {
		return o.Unit.Owner == user && o.Kind().Name == target.Kind.Name && o.Name() == target.Name && g.identity(o.Object).Namespace == target.Namespace
	}
	isOfItsGroup := func(o *clusters.Rendered) bool { return o.Kind().Group == target.Kind.Group }
	return g.isNewlyUsed(target) && slices.ContainsFunc(g.objects, isMeant) && !slices.ContainsFunc(g.objects, isOfItsGroup)
}

// isMisnamedWorkload reports whether a check names a workload that nothing could make, while its Kustomization applies others of that kind.
func (g *Graph) isMisnamedWorkload(user *clusters.Rendered, target validation.Ref) bool {
	if target.Kind.Group != "apps" || !g.cluster.Whole || g.MayBeHidden(target) || len(g.possibleMakers(user, use{to: target})) > 0 {
		return false
	}
	if !g.stoppedResolving(target) && !g.isNewlyUsed(target) {
		return false
	}
	for _, o := range g.objects {
		if o.Kind() == target.Kind && o.Unit.Owner == user {
			return true
		}
	}
	return false
}
