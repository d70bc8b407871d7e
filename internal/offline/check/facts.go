package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/schema"
	"github.com/penstock-dev/penstock/validation"
)

var undefinedName = regexp.MustCompile(`^\$\{\w+`)

// facts gathers what the render, the schemas and the admission policies say of an object.
func (j *judgement) facts(ctx context.Context, t *target, o *clusters.Rendered) (facts *validation.Render, unchecked []string) {
	facts = &validation.Render{Rivals: t.rivals(o), Definer: t.definer(o)}
	facts.Namespaced = t.catalog.IsNamespaced(o.Object)
	if o.Unit.Owner != nil {
		facts.By = o.Unit.Owner.Object
	}
	facts.Faults, unchecked = t.conform(ctx, o)
	for i, f := range facts.Faults {
		if o.Unit.FromChart() && f.Cause == validation.UnknownField { // nobody here wrote it, and Helm may let it through
			facts.Faults[i].Severity = validation.Warning
		} else if !o.Unit.FromChart() && f.Cause == validation.MissingField && o.Namespace() == "kube-system" {
			facts.Faults[i].Fix += "; or, to patch an object that the cluster has already, annotate it kustomize.toolkit.fluxcd.io/ssa: merge"
		}
	}
	facts.Faults = slices.Concat(facts.Faults, j.variableFaults(o), j.cluster.Generators[o.Ref()].Faults)
	if t.graph != nil {
		facts.Lacks, facts.Faults = t.graph.LacksFluxObject, append(facts.Faults, t.graph.Faults(o)...)
	}
	if o.Placeholders && len(o.Undefined) == 0 && o.Fault == "" {
		reason := "some of its values come from variables that are not known here"
		if injector := j.cluster.Injector; injector != nil {
			reason += fmt.Sprintf(", and that %s may add at admission", injector.Ref())
		}
		unchecked = append(unchecked, reason)
	}
	facts.Faults = append(facts.Faults, t.collisions(o)...)
	if o.Has("sops.mac") {
		unchecked = append(unchecked, "its values are encrypted with SOPS")
	}
	if u := j.units[o]; u != nil {
		facts.Empty, facts.Remotes = u.Rendered && len(u.Objects) == 0, u.Remotes
		unchecked = append(unchecked, u.Unchecked...)
		if u.FromChart() && !u.Rendered {
			facts.Faults = append(facts.Faults, schema.CheckValues(t.valuesOf(o), "spec.values")...)
		}
		if u.Fault != nil && !missingForBackslashes(u) {
			for _, fault := range u.BuildFaults() {
				facts.Faults = append(facts.Faults, fault.Finding)
			}
		}
		for i, patch := range o.Maps("spec.patches") {
			if j.unmatched[fmt.Sprint(patch)] {
				facts.Faults = append(facts.Faults, validation.Finding{
					Rule: ruleid.PatchInvalid, Severity: validation.Warning, Field: fmt.Sprintf("spec.patches[%d].target", i),
					Message: "the target matches no object", Fix: "correct the target, or remove the patch",
				})
			}
		}
	} else if o.Target != "" && (o.Kind() == validation.Kustomization || o.Kind() == validation.HelmRelease) {
		unchecked = append(unchecked, "not rendered: it goes to another cluster")
	}
	return facts, unchecked
}

// valuesOf gives a release's values, with those from its ConfigMaps if they are in sight.
func (t *target) valuesOf(release *clusters.Rendered) validation.Object {
	if t.graph == nil {
		return release.Map("spec.values")
	}
	return t.graph.WithValues(release).Map("spec.values")
}

// missingForBackslashes reports whether a unit's path was not found because it has backslashes. The rule names that cause itself.
func missingForBackslashes(u *clusters.Unit) bool {
	return u.Fault.Rule == ruleid.PathInvalid && strings.Contains(u.Owner.String(u.Fault.Field), `\`)
}

// conform runs the schema and then the admission policies, as an API server does.
func (t *target) conform(ctx context.Context, o *clusters.Rendered) ([]validation.Finding, []string) {
	verdict := t.catalog.Check(ctx, o.Object, o.Placeholders)
	var unchecked []string
	if verdict.Unchecked != "" {
		unchecked = append(unchecked, verdict.Unchecked)
	}
	missing := verdict.IsForWantOfFields
	if (o.Partial() || o.Unit.LacksValues) && slices.ContainsFunc(verdict.Faults, missing) {
		return slices.DeleteFunc(verdict.Faults, missing), append(unchecked, "it lacks required fields, which the cluster's own object or values may have")
	}
	if len(verdict.Faults) > 0 {
		return verdict.Faults, unchecked
	}
	faults, reasons := t.policies.Check(ctx, verdict.Defaulted, t.catalog.Plural(o.Kind()))
	if len(faults) > 0 && (o.Placeholders || o.Has("sops.mac")) {
		faults, reasons = nil, append(reasons, "a ValidatingAdmissionPolicy needs values that are not known here")
	}
	return faults, append(unchecked, reasons...)
}

// unmatchedPatches gives the patches whose target picks nothing in any Kustomization that has them.
// A parent often hands one patch to all its children, and it need not suit each.
func unmatchedPatches(all []*clusters.Cluster) map[string]bool {
	unmatched := map[string]bool{}
	for _, cluster := range all {
		for _, u := range cluster.Units {
			if u.Owner == nil {
				continue
			}
			for _, patch := range u.Owner.Maps("spec.patches") {
				key, target := fmt.Sprint(patch), patch.Map("target")
				if still, seen := unmatched[key]; seen && !still {
					continue
				}
				// What a patch deleted or renamed is no longer there to be found.
				alters := strings.Contains(key, "$patch") || strings.Contains(key, "/metadata") || strings.Contains(key, "${")
				unmatched[key] = u.Rendered && target != nil && !alters &&
					!slices.ContainsFunc(u.Objects, func(o *clusters.Rendered) bool { return clusters.Selects(target, o.Object) }) &&
					!slices.ContainsFunc(u.Objects, func(o *clusters.Rendered) bool { return o.Written() != nil && clusters.Selects(target, o.Written()) })
			}
		}
	}
	return unmatched
}
