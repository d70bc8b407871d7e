// Package apply gates a set of objects and then writes it, with server-side
// apply. It also prunes what a set no longer holds.
package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/render"
	"github.com/penstock-dev/penstock/validation"
)

// Manager is the field manager. It is Flux's, so that either can take over from the other.
const Manager = "kustomize-controller"

// Action is what became of an object.
type Action string

// The actions, named as in Flux's events.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
	Skipped    Action = "skipped"
	Deleted    Action = "deleted"
)

// Change is one object's outcome.
type Change struct {
	kube.Ref

	Action Action
	// Live is the object as this run's write returned it, or nil.
	Live *kube.Response
}

// Summary lists the changes that altered the cluster, one to a line.
func Summary(changes []Change) string {
	var lines []string
	for _, c := range changes {
		if c.Action == Created || c.Action == Configured || c.Action == Deleted {
			lines = append(lines, fmt.Sprintf("%s %s", c.Ref, c.Action))
		}
	}
	return strings.Join(lines, "\n")
}

// Set is one run's work.
type Set struct {
	Client  kube.Client
	Objects []render.Object
	// Force recreates an object whose immutable field has changed.
	Force bool
	// Memory is what earlier runs of the same owner learned.
	Memory *Memory
	// Since, if set, is a moment up to which every change by others must be noticed.
	// Without it, the watches are trusted.
	Since time.Time
	// Sensitive values are kept out of errors.
	Sensitive []string
	// Judge runs the rules on an object that is about to change.
	Judge func(kube.Manifest) (validation.Findings, error)
	// Record is called before objects are first written, so that a crash orphans none.
	Record func(context.Context, []kube.Ref) error
	// Phase is told each step.
	Phase func(string)

	started time.Time
}

// item is one object on its way through a run.
type item struct {
	Change

	desired render.Object
	// body is what is sent: the desired form, less what spec.ignore leaves to others.
	body  kube.Manifest
	watch *kube.Watch
	// probe is the result of a dry run that passed.
	probe *probe
	// record is set once the object is known to be as intended.
	record *record
	// refusal is why the gate does not let it through.
	refusal error
	// needs is what must be written before it can be dry-run.
	needs       []*item
	definedKind string
}

func (i *item) pending() bool { return i.Action == "" }

// Apply gates every changed object and, if none is refused, writes them. It gives
// what it did even when it fails. A refusal is a *Refused.
func (s *Set) Apply(ctx context.Context) ([]Change, error) {
	s.started = time.Now()
	s.Memory.begin(s.Client.Identity())
	items, err := s.plan(ctx)
	if err == nil {
		err = s.gate(ctx, items)
	}
	if err == nil {
		s.Phase("apply")
		err = s.write(ctx, filter(items, (*item).pending))
	}
	s.Memory.end(items, errors.Is(err, context.DeadlineExceeded))
	changes := make([]Change, len(items))
	for i, it := range items {
		changes[i] = it.Change
	}
	return changes, err
}

func filter(items []*item, keep func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !keep(it) })
}

// Refused is a set that the gate did not let through.
type Refused struct {
	// Reasons has a line for each refusal.
	Reasons []string
	// Wrote is what had to go in first.
	Wrote []kube.Ref
}

func (r *Refused) Error() string {
	wrote := "nothing was written"
	if len(r.Wrote) > 0 {
		wrote = fmt.Sprintf("nothing was written but %v, which had to go in first", r.Wrote)
	}
	return fmt.Sprintf("the gate refused this revision, and %s:\n%s", wrote, strings.Join(r.Reasons, "\n"))
}
