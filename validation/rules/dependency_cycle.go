package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "dependency-cycle",
		Summary: "objects wait for each other",
		Explanation: "No object in a cycle of `dependsOn` can ever be Ready. A Kustomization with `wait`, or with a health check " +
			"on another, waits for it too, so a child that depends on its waiting parent is a cycle. One that applies itself is not.\n\n" +
			"An edge with `readyExpr` may not need Ready at all, so a cycle through one only warns.",
		Default:  validation.Deny,
		Siblings: true,
		Kinds:    appliers,
		Check:    checkCycle,
	})
}

var byOwner = &validation.Index{Kind: validation.Kustomization, Key: func(o validation.Object) string {
	if owner := ownerOf(o); owner.Name != "" {
		return owner.String()
	}
	return ""
}}

// edge is one object waiting for another.
type edge struct {
	reference

	// soft is set if readyExpr decides what the wait means.
	soft bool
}

func checkCycle(s *validation.Subject) {
	if len(s.Object.Maps("spec.dependsOn")) == 0 && !s.Object.Bool("spec.wait") && !s.Object.Has("spec.healthChecks") {
		return
	}
	cycle, report := findCycle(s, true), s.Warn
	if cycle == nil {
		return
	}
	if hard := findCycle(s, false); hard != nil {
		cycle, report = hard, s.Fault
	}
	names, fix := []string{s.Object.Ref().String()}, "remove one of these dependsOn entries"
	for _, e := range cycle {
		if names = append(names, s.Mention(e.to)); !strings.HasPrefix(e.field, "spec.dependsOn") {
			fix = "remove one of these dependsOn entries, or the wait or health check of the Kustomization that they lead back to"
		}
	}
	report(cycle[0].field, "these wait for each other: "+strings.Join(names, " -> "), fix)
}

// findCycle gives the edges of a shortest way from the subject back to it.
func findCycle(s *validation.Subject, withSoft bool) []edge {
	type step struct {
		edge
		from *step
	}
	self := s.Object.Ref()
	seen := map[validation.Ref]bool{}
	for queue := []*step{nil}; len(queue) > 0; queue = queue[1:] {
		at, object := queue[0], s.Object
		if at != nil {
			object = findByRef(s, at.to)
		}
		for _, e := range edgesOf(s, object) {
			if e.soft && !withSoft || seen[e.to] {
				continue
			}
			next := &step{e, at}
			if seen[e.to], queue = true, append(queue, next); e.to == self {
				var cycle []edge
				for ; next != nil; next = next.from {
					cycle = append(cycle, next.edge)
				}
				slices.Reverse(cycle)
				return cycle
			}
		}
	}
	return nil
}

// findByRef reads a neighbour that reference-missing reports on, if it is absent or unknown.
func findByRef(s *validation.Subject, ref validation.Ref) validation.Object {
	if ref == s.Object.Ref() {
		return s.Object
	}
	object, _ := s.Get(ref)
	return object
}

func edgesOf(s *validation.Subject, o validation.Object) []edge {
	var edges []edge
	for i, dependency := range o.Maps("spec.dependsOn") {
		if to := refTo(o, dependency, o.Kind()); to.Name != "" {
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
			if to := refTo(o, check, validation.Kustomization); check.String("kind") == to.Kind.Name && to != self && to.Name != "" {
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
