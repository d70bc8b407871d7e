package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/penstock-dev/penstock/internal/deploy/apply"
	"github.com/penstock-dev/penstock/internal/kube"
)

// Commit writes the members that need it. Without Examine and Admit before it, that is all of them, ungated.
func (p *Plan) Commit(ctx context.Context) error {
	return p.write(ctx, where(p.items, func(it *item) bool {
		if it.state == done { // a hook may have deleted a member that went in as a prerequisite
			return p.Rewrite && it.Role == Member && it.wasWritten()
		}
		return it.isWrittenByPlan()
	}))
}

// write writes items batch by batch, each batch in parallel. A batch with a failure is the last.
func (p *Plan) write(ctx context.Context, items []*item) error {
	if len(items) == 0 {
		return nil
	}
	p.phase("apply")
	if p.Announce != nil {
		if err := p.Announce(ctx, p.changesOf(items)); err != nil {
			return err
		}
	}
	for _, batch := range p.batches(items) {
		if err := apply.Each(ctx, batch, func(it *item) { it.problem = p.writeOne(ctx, it) }); err != nil {
			return err
		}
		var failures []error
		for _, it := range where(batch, func(it *item) bool { return it.problem != nil }) {
			failures = append(failures, fmt.Errorf("%s could not be applied: %s", it.Address, p.explain(it)))
		}
		if len(failures) > 0 {
			p.keepsTrials = false
			return errors.Join(failures...)
		}
	}
	return nil
}

func (p *Plan) batches(items []*item) (batches [][]*item) {
	if !p.InOrder {
		for _, stage := range apply.Stages() {
			batches = append(batches, where(items, func(it *item) bool { return apply.StageOf(it.Kind) == stage }))
		}
		return batches
	}
	var inBatch map[kube.ID]bool
	for i, it := range items {
		// Of two namesakes the later must win, so they cannot be written at once.
		if startsBatch := i == 0 || it.Kind != items[i-1].Kind || inBatch[it.ID]; startsBatch {
			batches, inBatch = append(batches, nil), map[kube.ID]bool{}
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], it)
		inBatch[it.ID] = it.Name != ""
	}
	return batches
}

func (p *Plan) writeOne(ctx context.Context, it *item) error {
	at := time.Now()
	live, err := p.send(ctx, it)
	if err != nil {
		return err
	}
	outcome := Configured
	switch {
	case live.Created:
		outcome = Created
	case it.trial != nil && live.ResourceVersion == it.trial.version: // the server stores nothing for a write that changes nothing
		outcome = Unchanged
	}
	it.live = live
	if p.Rewrite { // no later plan will ask
		it.state, it.outcome = done, outcome
	} else {
		it.settle(outcome, live, at)
	}
	return nil
}

func (p *Plan) send(ctx context.Context, it *item) (live *kube.Response, err error) {
	if it.isToBeReplaced() {
		return p.replace(ctx, it)
	}
	wasTried := it.trial != nil
	mayHaveFieldsToTake := !wasTried && it.Supersedes != apply.Nobody
	hasFieldsToTake := wasTried && it.trial.takesFields
	if mayHaveFieldsToTake || hasFieldsToTake {
		if err := p.TakeFields(ctx, it.Address, it.Supersedes); err != nil {
			return nil, err
		}
	}
	apply.UntilSettled(ctx, func() bool {
		live, err = p.Write(ctx, it.body)
		return !wasTried && p.mayAwaitDefinition(it, err)
	})
	return live, err
}

// mayAwaitDefinition recognises an error that a CRD which was just written may be about to lift.
func (p *Plan) mayAwaitDefinition(it *item, err error) bool {
	if meta.IsNoMatchError(err) {
		return true
	}
	isOwnGroup := func(o Object) bool { return o.Kind == kube.CRD && kube.GroupOfCRD(o.Name) == it.Kind.Group }
	return apply.CauseOf(err) == apply.Invalid && slices.ContainsFunc(p.Objects, isOwnGroup)
}
