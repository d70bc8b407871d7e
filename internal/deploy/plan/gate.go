package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/penstock-dev/penstock/internal/deploy/apply"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/flux/kinds"
	"github.com/penstock-dev/penstock/internal/flux/redact"
	"github.com/penstock-dev/penstock/internal/kube"
)

// Refused is the gate's verdict on a set that cannot work.
type Refused struct {
	// Reasons has a line for each refusal.
	Reasons []string
	// Wrote is the prerequisites that had gone in by then.
	Wrote []kube.Address
	// NeedsReplacing is set if every refusal is of a change to an immutable field.
	NeedsReplacing bool

	problems []error
}

func (r *Refused) Error() string {
	return fmt.Sprintf("the gate refused this revision, and %s:\n%s", describeWrites(r.Wrote), strings.Join(r.Reasons, "\n"))
}

// Unanswered is the gate's verdict when the cluster could not judge a set. It says nothing against the set.
type Unanswered struct {
	Reasons []string
	Wrote   []kube.Address

	problems []error
}

func (u *Unanswered) Error() string {
	return fmt.Sprintf("the cluster could not judge this revision, and %s; it is tried again:\n%s", describeWrites(u.Wrote), strings.Join(u.Reasons, "\n"))
}

// ProblemsIn gives the error of each object that a verdict names. Of any other error, it gives that error.
func ProblemsIn(err error) []error {
	if refused, ok := errors.AsType[*Refused](err); ok {
		return refused.problems
	}
	if unanswered, ok := errors.AsType[*Unanswered](err); ok {
		return unanswered.problems
	}
	return []error{err}
}

func problemsOf(items []*item) (problems []error) {
	for _, it := range items {
		problems = append(problems, it.problem)
	}
	return problems
}

func describeWrites(wrote []kube.Address) string {
	if len(wrote) == 0 {
		return "nothing was written"
	}
	return fmt.Sprintf("nothing was written but %v, which had to go in first", wrote)
}

// Admit gives nil if the plan may be committed, and otherwise a *Refused, an *Unanswered or
// the hold's error. While nothing is refused or held, it writes prerequisites and looks again.
func (p *Plan) Admit(ctx context.Context) error {
	for {
		first := p.prerequisites()
		if len(first) == 0 { // nothing can lift what still waits
			for _, it := range p.inState(waiting) {
				it.state = p.stateWithoutPrerequisites(it)
			}
		}
		if err := p.verdict(); err != nil {
			return err
		}
		if p.Hold != nil {
			if err := p.Hold(ctx, p); err != nil {
				p.keepsTrials = false
				return err
			}
		}
		if len(first) == 0 {
			return nil
		}
		if err := p.write(ctx, first); err != nil {
			return err
		}
		if err := p.examineAfter(ctx, first); err != nil {
			return err
		}
	}
}

// stateWithoutPrerequisites is for an item whose prerequisites have not passed themselves.
func (p *Plan) stateWithoutPrerequisites(it *item) state {
	isDeferred := func(other *item) bool { return other.state == deferred }
	switch {
	case len(p.inState(refused, unanswered)) > 0: // their reasons say it all
		return waiting
	case slices.ContainsFunc(it.prerequisites, isDeferred), p.Staged && p.InOrder && !it.isFinalUnderStaging():
		return deferred
	}
	return refused
}

// AdmitAgain judges the members that had to wait for the earlier hooks, once those have run.
func (p *Plan) AdmitAgain(ctx context.Context) error {
	members := where(p.inState(deferred), func(it *item) bool { return it.Role == Member })
	if !p.HooksFirst || len(members) == 0 {
		return nil
	}
	p.HooksFirst, p.Certain, p.Hold = false, false, nil
	hooks := where(p.items, (*item).isHook)
	for _, hook := range hooks {
		hook.state = done
	}
	if err := p.examineUntilSettled(ctx, members, hooks); err != nil {
		return err
	}
	return p.Admit(ctx)
}

// prerequisites gives what to write before the rest is looked at again. Changed policies go alone, since they judge the others.
func (p *Plan) prerequisites() []*item {
	writable := where(p.inState(passed), p.mayGoFirst)
	policies := where(writable, func(it *item) bool { return isPolicy(it) && it.mayChange() })
	// Helm writes a policy among its other objects, so only one that is waited for goes first.
	if len(policies) > 0 && !p.InOrder {
		return policies
	}
	needed := map[*item]bool{}
	for _, it := range p.inState(waiting) {
		for _, prerequisite := range it.prerequisites {
			needed[prerequisite] = true
		}
	}
	return where(writable, func(it *item) bool { return needed[it] || it.Role == Ahead })
}

// examineAfter looks again at all that some writes may have changed the verdict on.
func (p *Plan) examineAfter(ctx context.Context, written []*item) error {
	p.phase("dry-run")
	batch := p.inState(waiting)
	if slices.ContainsFunc(written, isPolicy) {
		batch, p.Memory.trials = p.inState(waiting, passed), nil
	}
	return p.examineUntilSettled(ctx, batch, written)
}

// examineUntilSettled gives the server and the webhooks a short while to notice what was just written.
func (p *Plan) examineUntilSettled(ctx context.Context, batch, written []*item) (err error) {
	awaited := map[*item][]*item{}
	for _, it := range batch {
		awaited[it] = it.prerequisites
	}
	mayYetPass := func(it *item) bool {
		return slices.ContainsFunc(written, func(other *item) bool {
			switch it.state {
			case deferred:
				return other.Kind == kube.CRD && mayLift(other, it)
			case refused:
				isDefinition := isPolicy(other) || apply.StageOf(other.Kind) <= apply.Definitions
				wasAwaited := slices.Contains(awaited[it], other) && it.cause() == apply.WebhookDenial
				mayHaveLifted := isDefinition && mayLift(other, it)
				return wasAwaited || mayHaveLifted
			}
			return false
		})
	}
	apply.UntilSettled(ctx, func() bool {
		err = p.examine(ctx, batch)
		batch = where(batch, mayYetPass)
		return err == nil && len(batch) > 0
	})
	return err
}

// verdict lists every refusal, or else every fault of the cluster. An item that merely waits is left out.
func (p *Plan) verdict() error {
	var wrote []kube.Address
	for _, it := range where(p.items, (*item).wasWritten) {
		wrote = append(wrote, it.Address)
	}
	refusals, faults := p.inState(refused), p.inState(unanswered)
	switch {
	case len(refusals) > 0:
		p.keepsTrials = false
		isOtherwiseRefused := slices.ContainsFunc(refusals, func(it *item) bool { return !apply.SaysImmutable(it.problem) })
		return &Refused{Reasons: p.reasons(slices.Concat(refusals, faults)), Wrote: wrote, NeedsReplacing: !isOtherwiseRefused, problems: problemsOf(slices.Concat(refusals, faults))}
	case len(faults) > 0:
		return &Unanswered{Reasons: p.reasons(faults), Wrote: wrote, problems: problemsOf(faults)}
	}
	return nil
}

// Problems gives what kept the examined objects from passing, but for their being absent. It is nil if nothing did.
func (p *Plan) Problems() error {
	troubled := where(p.items, func(it *item) bool { return it.problem != nil && !kube.Gone(it.problem) })
	if len(troubled) == 0 {
		return nil
	}
	return errors.New(strings.Join(p.reasons(troubled), "\n"))
}

func (p *Plan) reasons(items []*item) (lines []string) {
	for _, it := range items {
		for line := range strings.SplitSeq(p.explain(it), "\n") {
			lines = append(lines, fmt.Sprintf("%s: %s", it.Address, line))
		}
	}
	return lines
}

func (p *Plan) explain(it *item) string {
	message := p.Remedies.Explain(it.Manifest, it.problem)
	mayLackSibling := it.cause() == apply.WebhookDenial && !apply.SaysImmutable(it.problem)
	wasLeftUndecided := p.Certain && it.Role != Record && (it.cause() == apply.Forbidden || meta.IsNoMatchError(it.problem))
	if !p.Staged && it.state == refused && (mayLackSibling || wasLeftUndecided) {
		message += fmt.Sprintf("; if it passes once other objects of this revision exist, annotate their owner %s: %s", flux.GateAnnotation, flux.GateStaged)
	}
	return message
}

// Explain gives an object's error with its remedy, where one is known, and with none of the object's secret values.
func (r Remedies) Explain(m kube.Manifest, err error) string {
	message := err.Error()
	switch {
	case errors.As(err, new(*apply.Mistake)):
	case meta.IsNoMatchError(err):
		message += "; " + cmp.Or(kinds.HowToServe(m.Kind, m.Version), r.MissingKind)
	case apply.LacksNamespace(err):
		message += "; create it, or correct its name"
	case apply.SaysImmutable(err):
		message += "; " + r.Immutable
	case apply.LacksPermission(err):
		message += "; grant that to the account, or name another in spec.serviceAccountName"
	}
	return redact.Text(message, redact.Values(m.Object()))
}
