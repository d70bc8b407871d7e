package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/validation"
)

// edge is one object waiting for another.
type edge struct {
	reference

	// soft is set if readyExpr decides what the wait means.
	soft bool
}

var byOwner = &validation.Index{Kind: validation.Kustomization, Key: func(o validation.Object) string {
	if owner := ownerOf(o); owner.Name != "" {
		return owner.String()
	}
	return ""
}}

func edgesOf(s *validation.Subject, o validation.Object) []edge {
	var edges []edge
	for i, dependency := range o.Maps("spec.dependsOn") {
		if to := flux.RefTo(o, dependency, o.Kind()); to.Name != "" {
			edges = append(edges, edge{reference{fmt.Sprintf("spec.dependsOn[%d]", i), to}, dependency.String("readyExpr") != ""})
		}
	}
	// With a kubeconfig, what it waits for is on another cluster. Expressions may redefine healthy.
	if o.Kind() != validation.Kustomization || o.Has("spec.kubeConfig") {
		return edges
	}
	self := o.Ref()
	soft := slices.ContainsFunc(o.Maps("spec.healthCheckExprs"), func(e validation.Object) bool {
		return strings.HasPrefix(e.String("apiVersion"), validation.KustomizeGroup)
	})
	if !o.Bool("spec.wait") {
		for i, check := range o.Maps("spec.healthChecks") {
			if to := flux.RefTo(o, check, validation.Kustomization); check.String("kind") == to.Kind.Name && to != self && to.Name != "" {
				edges = append(edges, edge{reference{fmt.Sprintf("spec.healthChecks[%d]", i), to}, soft})
			}
		}
		return edges
	}
	// The view may hold an older form of the subject, or none.
	children := slices.DeleteFunc(sorted(s.Find(byOwner, self.String())), func(child validation.Object) bool { return child.Ref() == s.Object.Ref() })
	if ownerOf(s.Object) == self {
		children = append(children, s.Object)
	}
	for _, child := range children {
		if to := child.Ref(); to != self && to.Kind == validation.Kustomization {
			edges = append(edges, edge{reference{"spec.wait", to}, soft})
		}
	}
	return edges
}

// findByRef reads a neighbour that reference-missing reports on, if it is absent or unknown.
func findByRef(s *validation.Subject, ref validation.Ref) validation.Object {
	if ref == s.Object.Ref() {
		return s.Object
	}
	object, _ := s.Get(ref)
	return object
}
