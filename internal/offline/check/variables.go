package check

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// variableFaults gives what goes wrong as an object's variables are substituted.
func (j *judgement) variableFaults(o *clusters.Rendered) []validation.Finding {
	var faults []validation.Finding
	for _, name := range o.Undefined {
		f := validation.Finding{
			Rule: ruleid.VariableUndefined, Message: fmt.Sprintf("${%s} has no value and no default", name),
			Fix: fmt.Sprintf("define it in postBuild, give it a default as in ${%s:=value}, or write $${%[1]s} to keep it", name),
		}
		// The Flux that serves a beta Kustomization goes on. So does one whose own CRD has a variable in its prose.
		isKustomizationCRD := o.Kind() == kube.CRD && kube.Defines(o.Object) == validation.Kustomization
		if j.targets[""].isLenient || strings.Contains(o.Unit.Owner.String("apiVersion"), "beta") || isKustomizationCRD {
			f.Severity, f.Message = validation.Warning, f.Message+", so an older Flux makes it empty and a current one fails"
			// A team may count on a blank that it has always had, but hardly on a new one.
			if o.Kind() != kube.CRD && j.base.isNewlyUndefined(name) {
				f.Severity = validation.Error
			}
		}
		manifest.Strings(map[string]any(o.Object), "", func(field, text string) {
			if f.Field == "" && strings.Contains(text, "${"+name+"}") {
				f.Field = field
			}
		})
		faults = append(faults, f)
	}
	if o.Fault != "" {
		faults = append(faults, validation.Finding{
			Rule: ruleid.BuildFailed, Message: "substitution fails: " + o.Fault, Fix: "correct it, or annotate the object kustomize.toolkit.fluxcd.io/substitute: disabled",
		})
	}
	return append(faults, j.forgottenVariables(o)...)
}

// isNewlyUndefined reports whether there is a base, and no object of it lacks a variable.
func (b *baseline) isNewlyUndefined(name string) bool {
	return b != nil && !b.variables.undefined[name]
}

var (
	plainVariable = regexp.MustCompile(`\$\{(\w+)\}`)
	// runTimeField matches where a shell or the program itself is likely to fill a variable in.
	runTimeField = regexp.MustCompile(`(?i)command|args|script|config`)
)

// forgottenVariables finds a variable of the cluster's own in an object whose Kustomization substitutes nothing.
// The rule itself knows the fields that can never hold one. In any other, only the change that brings it is blamed.
func (j *judgement) forgottenVariables(o *clusters.Rendered) (faults []validation.Finding) {
	owner := o.Unit.Owner
	isLeftAsWritten := owner != nil && !o.Unit.FromChart() && !owner.Has("spec.postBuild") && !o.Placeholders && !o.Marks.NoSubstitute
	// A Kustomization's patches are substituted along with its own objects.
	if j.base == nil || !isLeftAsWritten || o.Kind() == kube.CRD || o.Kind() == validation.Kustomization {
		return nil
	}
	manifest.Strings(o.Object["spec"], "spec", func(field, text string) {
		match := plainVariable.FindStringSubmatch(text)
		if match == nil || strings.Contains(text, "\n") || runTimeField.MatchString(field) {
			return
		}
		isOlder := strings.Contains(fmt.Sprint(j.base.old(o)), match[0])
		// An object that also has the bare name may define it, as in a container's env.
		all := fmt.Sprint(o.Object["spec"])
		definesItself := strings.Count(all, match[1]) > strings.Count(all, match[0])
		if !isOlder && !definesItself && (j.variables().defined[match[1]] || j.base.variables.defined[match[1]]) {
			faults = append(faults, validation.Finding{
				Rule: ruleid.VariableUnsubstituted, Field: field, Message: match[0] + " is never substituted",
				Fix: "set spec.postBuild on the Kustomization that renders this object, or write the value",
			})
		}
	})
	return faults
}

// variableNames are those that any Kustomization of a cluster has, and those that any of its objects lacks.
type variableNames struct {
	defined, undefined map[string]bool
}

func variablesOf(cluster *clusters.Cluster) variableNames {
	names := variableNames{defined: map[string]bool{}, undefined: map[string]bool{}}
	objects, sources := cluster.Objects(), map[validation.Ref]bool{}
	for _, o := range objects {
		for _, name := range o.Undefined {
			names.undefined[name] = true
		}
		for name := range o.Map("spec.postBuild.substitute") {
			names.defined[name] = true
		}
		for _, from := range o.Maps("spec.postBuild.substituteFrom") {
			sources[validation.Ref{Kind: validation.Kind{Name: from.String("kind")}, Namespace: o.Namespace(), Name: from.String("name")}] = true
		}
	}
	for _, o := range objects {
		if sources[o.Ref()] {
			for name := range flux.WrittenData(o.Object) {
				names.defined[name] = true
			}
		}
	}
	return names
}
