package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/penstock-dev/penstock/internal/kube"
)

// Verb is what a plan does to an object.
type Verb string

// The verbs.
const (
	Create  Verb = "create"
	Update  Verb = "update"
	Replace Verb = "replace"
)

// Outcome is what became of an object, named as in Flux's events. It is empty until that is known.
type Outcome string

// The outcomes.
const (
	Created    Outcome = "created"
	Configured Outcome = "configured"
	Unchanged  Outcome = "unchanged"
	Skipped    Outcome = "skipped"
	// Drifted is an object that differs, and is only reported.
	Drifted Outcome = "drifted"
)

// Change is what a plan has for one object.
type Change struct {
	kube.Address

	Role Role
	// Verb is empty for an object that needs no write, or has not been dry-run.
	Verb Verb
	// Paths are JSON pointers to what an update changes, if the plan is exact.
	Paths []string
	// ChangedBy is the other field manager that last wrote the object, if the plan is exact.
	ChangedBy string
	Outcome   Outcome
	// Live is the object as this plan's write returned it, or nil.
	Live *kube.Response
	// IsTerminating is set if the object is being deleted, and so will have to be made again.
	IsTerminating bool
}

// Changes gives one change for each of the set's objects, in their order.
func (p *Plan) Changes() []Change { return p.changesOf(p.items) }

func (p *Plan) changesOf(items []*item) []Change {
	changes := make([]Change, len(items))
	for i, it := range items {
		changes[i] = Change{Address: it.Address, Role: it.Role, Outcome: it.outcome, Live: it.live, IsTerminating: it.isTerminating}
		if it.trial != nil {
			changes[i].Verb, changes[i].Paths = it.trial.verb, it.trial.paths
			changes[i].ChangedBy = p.lastOtherManager(it.trial.before)
		} else if kube.Gone(it.problem) { // it lacks its namespace or kind, so it cannot exist
			changes[i].Verb = Create
		}
	}
	return changes
}

func (p *Plan) lastOtherManager(live *kube.Response) (manager string) {
	if live == nil {
		return ""
	}
	var last time.Time
	for _, entry := range live.ManagedFields {
		isOthers := entry.Manager != p.Manager && entry.Subresource != "status"
		if isOthers && entry.Time != nil && !entry.Time.Time.Before(last) {
			manager, last = entry.Manager, entry.Time.Time
		}
	}
	return manager
}

// WithOutcome gives the changes that had one of some outcomes.
func WithOutcome(changes []Change, outcomes ...Outcome) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !slices.Contains(outcomes, c.Outcome) })
}

// Summary lists the changes that altered the cluster, one to a line.
func Summary(changes []Change) string {
	var lines []string
	for _, c := range WithOutcome(changes, Created, Configured) {
		lines = append(lines, fmt.Sprintf("%s %s", c.Address, c.Outcome))
	}
	return strings.Join(lines, "\n")
}

// DescribeDrift gives a line for each object that an exact plan of an unchanged render would write.
func DescribeDrift(changes []Change) (lines []string) {
	const mostPaths = 10
	for _, c := range changes {
		switch {
		case c.Verb == Create:
			lines = append(lines, fmt.Sprintf("%s removed", c.Address))
		case len(c.Paths) > 0:
			lines = append(lines, fmt.Sprintf("%s changed (%s)", c.Address, strings.Join(c.Paths[:min(len(c.Paths), mostPaths)], ", ")))
		case c.Verb != "":
			lines = append(lines, fmt.Sprintf("%s changed", c.Address))
		}
	}
	return lines
}

// mostWarnings is how many fit an event.
const mostWarnings = 20

// ourWarning matches those of Penstock's own webhook. They are about a set that is half written, and the gate has judged the whole.
var ourWarning = regexp.MustCompile(`\[[a-z-]+\]\. Fix: |^not checked: `)

// Warnings gives what the API server and other webhooks said of the writes that changed something, one to a line.
func Warnings(changes []Change) string {
	var lines []string
	for _, c := range changes {
		hasChanged := c.Outcome == Created || c.Outcome == Configured
		if c.Live == nil || !hasChanged {
			continue
		}
		for _, warning := range c.Live.Warnings {
			if !ourWarning.MatchString(warning) {
				lines = append(lines, fmt.Sprintf("%s: %s", c.Address, warning))
			}
		}
	}
	if len(lines) > mostWarnings {
		lines = append(lines[:mostWarnings], fmt.Sprintf("and %d more", len(lines)-mostWarnings))
	}
	return strings.Join(lines, "\n")
}

// WarningReason is that of the event which passes them on.
const WarningReason = "ServerWarning"
