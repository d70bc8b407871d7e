package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/penstock-dev/penstock/internal/deploy/plan"
	"github.com/penstock-dev/penstock/internal/deploy/remove"
	"github.com/penstock-dev/penstock/internal/kube"
)

func (r *Record) eventBefore() string { return "pre-" + string(r.Progress.Action) }
func (r *Record) eventAfter() string  { return "post-" + string(r.Progress.Action) }

// Apply stores a new revision, or resumes a stored one, and takes it as far as
// StageWait: it runs the earlier hooks, writes the objects, and prunes.
func (a *Actor) Apply(ctx context.Context, c *Change) error {
	if !c.IsStored() {
		if err := a.Storage.Save(ctx, c.Record); err != nil {
			return &StorageError{err}
		}
	}
	if c.Progress.Stage == stageBefore {
		if err := a.runHooks(ctx, c.Record, c.eventBefore(), a.hooksFor(c.Record, c.eventBefore()), stageApply); err != nil {
			return err
		}
	}
	if c.Progress.Stage != stageApply {
		return nil
	}
	if err := a.commit(ctx, c); err != nil {
		return err
	}
	if err := a.Prune(ctx, c); err != nil {
		return err
	}
	c.Progress.Stage, c.Progress.Applied = StageWait, time.Now().UTC()
	return nil
}

// commit writes the objects. A rollback, and a revision that was gated before a crash, have no plan yet.
func (a *Actor) commit(ctx context.Context, c *Change) error {
	ctx, cancel := a.requests(ctx)
	defer cancel()
	p := c.plan
	if p == nil {
		p = plan.New(a.setOf(c, a.members(c)))
	}
	err := p.AdmitAgain(ctx)
	if refused, ok := errors.AsType[*plan.Refused](err); ok {
		return fmt.Errorf("the gate refused this revision once its first hooks had run:\n%s", strings.Join(refused.Reasons, "\n"))
	}
	if err == nil {
		err = p.Commit(ctx)
	}
	c.Live, c.Warnings = make(map[kube.ID]*kube.Response, len(c.Objects)), plan.Warnings(p.Changes())
	for _, change := range p.Changes() {
		if change.Role == plan.Member {
			c.Live[change.ID] = change.Live
		}
	}
	return explainTimeout("applied", err)
}

// Finish takes a revision whose wait is over to deployed. That may be one that had failed in the wait.
func (a *Actor) Finish(ctx context.Context, r *Record) error {
	action := r.Progress.Action
	r.Info.Status = pending(action)
	if r.Progress.Stage == StageWait {
		r.Progress.Stage = stageAfter
	}
	if r.Progress.Stage == stageAfter {
		if err := a.runHooks(ctx, r, r.eventAfter(), a.hooksFor(r, r.eventAfter()), ""); err != nil {
			return err
		}
	}
	r.Info.Status, r.Info.Description = Deployed, strings.ToUpper(string(action[:1]))+string(action[1:])+" complete"
	if action == helmv2.ReleaseActionRollback {
		r.Info.Description = fmt.Sprintf("Rollback to %d", r.Progress.Target)
	}
	// The new one goes first, so that a crash never leaves the release without a deployed revision.
	if err := a.Storage.Save(ctx, r); err != nil {
		return err
	}
	return a.Tidy(ctx, r)
}

// Tidy marks the revisions before a deployed one as superseded, and trims the history.
func (a *Actor) Tidy(ctx context.Context, r *Record) error {
	for _, revision := range slices.Clone(a.Storage.Revisions) {
		if revision.Version >= r.Version || revision.Status != Deployed {
			continue
		}
		old, err := a.Storage.Get(ctx, revision.Version)
		if err == nil {
			old.Info.Status = Superseded
			err = a.Storage.Save(ctx, old)
		}
		if err != nil {
			return &StorageError{err}
		}
	}
	return a.Storage.trim(ctx, a.MaxHistory, a.LastGood)
}

// maxDescription bounds what a record says of its failure.
const maxDescription = 2000

// Fail marks a revision as failed. Unless that cleans up after it, one at StageWait can still be finished.
func (a *Actor) Fail(ctx context.Context, r *Record, why string) error {
	if a.CleanUp && r.Progress.Stage != stageBefore {
		if err := a.cleanUp(ctx, r); err != nil {
			why += "\n" + err.Error()
		}
	}
	if err := a.Unlock(ctx, r, fmt.Sprintf("%.*s", maxDescription, why)); err != nil {
		return err
	}
	return a.Storage.trim(ctx, a.MaxHistory, a.LastGood)
}

// Unlock marks a revision as failed, and does nothing more.
func (a *Actor) Unlock(ctx context.Context, r *Record, why string) error {
	r.Info.Status, r.Info.Description = Failed, why
	return a.Storage.Save(ctx, r)
}

// cleanUp deletes the objects that a failed revision added.
func (a *Actor) cleanUp(ctx context.Context, r *Record) error {
	from := a.Storage.LastDeployed()
	if r.Progress.Action == helmv2.ReleaseActionRollback {
		from = r.Version - 1
	}
	before, err := a.namesOfRevision(ctx, from)
	if err != nil || before == nil { // with no revision to compare, nothing is known to be added
		return err
	}
	objects, err := a.Objects(ctx, r)
	if err != nil {
		return err
	}
	var added []remove.Target
	for _, m := range objects {
		if !before.Has(m.ID) {
			added = append(added, targetOf(m))
		}
	}
	if len(added) == 0 {
		return nil
	}
	r.Progress.Stage = stageApply // it cannot heal without them
	remover := a.remover(r)
	remover.Began, remover.Renders = r.Info.LastDeployed.Time, func() *remove.Names { return before }
	_, err = a.remove(ctx, remover, remove.Undo, added)
	return err
}

// namesOfRevision gives the objects of a revision, or nil if it is not stored.
func (a *Actor) namesOfRevision(ctx context.Context, version int) (*remove.Names, error) {
	r, err := a.Storage.Get(ctx, version)
	if err != nil || r == nil {
		return nil, err
	}
	objects, err := a.Objects(ctx, r)
	if err != nil {
		return nil, err
	}
	return namesOf(addressesOf(objects)), nil
}
