package engine

import (
	"context"
	"maps"
	"runtime/debug"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/panics"
	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/validation"
)

// runOnce takes an object through one run, and gives the time until the next, or never.
// term lasts for as long as this replica leads; work also ends when the run is superseded.
func (c *controller[T, M]) runOnce(term, work context.Context, s *Scope, memory *M) time.Duration {
	run := &Run[T]{Scope: s, Object: c.kind.New()}
	undecodable := decode(s.Raw, run.Object)
	s.object = run.Object
	work = worker.For(kube.TakingTurns(log.IntoContext(work, s.Log())), s.ID.Namespace)
	if s.history.wasCrowdedOut {
		work = worker.Heavy(work)
	}
	deleting := run.Object.GetDeletionTimestamp() != nil

	var outcome error
	switch {
	case deleting && !s.hasFinalizer():
		return never
	case deleting:
		outcome = c.finalize(term, work, run, memory)
		if outcome == nil {
			s.cancelProgress()
			return never
		}
	case c.kind.Static != nil && c.kind.Static(run.Object):
		return s.rest(term, validation.Object{})
	case s.Raw.Bool("spec.suspend"):
		return s.rest(term, suspendedStatus(s.Raw))
	default:
		outcome = c.reconcile(term, work, run, memory, undecodable)
	}
	s.cancelProgress()
	s.Phase("")
	if work.Err() != nil { // superseded or no longer leading: the next run reports
		return firstRetry
	}
	observeRun(s, outcome)
	return s.conclude(term, Fail(c.kind.FailureReason, outcome), time.Now())
}

func (c *controller[T, M]) finalize(term, work context.Context, run *Run[T], memory *M) error {
	err := run.recovering(func() error { return c.kind.Finalize(work, run, memory) })
	if err != nil {
		return err
	}
	return run.removeFinalizer(term)
}

// reconcile does the kind's own work, unless a rule stops the object or its spec cannot be obeyed.
func (c *controller[T, M]) reconcile(term, work context.Context, run *Run[T], memory *M, undecodable error) error {
	if err := run.addFinalizer(term); err != nil {
		return err
	}
	obey := func() error {
		if undecodable != nil {
			return undecodable
		}
		if err := run.checkSupported(work); err != nil {
			return err
		}
		return c.kind.Reconcile(work, run, memory)
	}
	return run.recovering(func() error { return run.underRules(work, obey) })
}

// rest ends the run of an object that has nothing to do, and gives it a status. Nil leaves the stored one.
func (s *Scope) rest(ctx context.Context, status validation.Object) time.Duration {
	s.Events.notifier.Recovered(s.ID) // nothing will try again, so no run could ever say so
	if status == nil {
		return never
	}
	err := s.writeStatus(ctx, statusOf(validation.Object{"status": map[string]any(status)}))
	if err != nil && !apierrors.IsNotFound(err) {
		return s.retryWrite(err)
	}
	return never
}

// suspendedStatus gives the status that a suspended object should have, or nil if it stays as it is.
//
// Suspending is a new generation. Unless that is marked as observed, a Ready object blocks its
// dependants and never turns healthy for its parent. The conditions keep the generation that they are about.
func suspendedStatus(o validation.Object) validation.Object {
	if !observesSuspension(o) {
		return nil
	}
	status := validation.Object{}
	maps.Copy(status, o.Map("status"))
	status["observedGeneration"] = o.Map("metadata")["generation"]
	return status
}

// observesSuspension follows Flux's controllers, which differ on an object that is not Ready.
func observesSuspension(o validation.Object) bool {
	switch o.Kind().Group {
	case validation.HelmGroup:
		return true
	case validation.SourceGroup:
		return len(o.Maps("status.conditions")) > 0
	default:
		return Holds(o, meta.ReadyCondition)
	}
}

// recovering turns a panic into the failure of one object.
func (s *Scope) recovering(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			s.Log().Error(nil, "panic in a run", "panic", p, "stack", string(debug.Stack()))
			err = panics.ErrInternal
		}
	}()
	return work()
}
