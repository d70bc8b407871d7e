package engine

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/penstock-dev/penstock/internal/lib/worker"
)

// ReasonStatusTooLarge is the reason of an object whose status the cluster cannot store.
const ReasonStatusTooLarge = "StatusTooLarge"

const (
	// never, as the time until the next run, means that only news starts one.
	never time.Duration = 0

	firstRetry = time.Second
	maxRetry   = 15 * time.Minute
	// costlyRetry is the pause after a render that broke a limit. A new input or a request ends it.
	costlyRetry = time.Hour
	// blockedGrace is how long a blocked object keeps its status. Most blocks after
	// a commit last milliseconds, and are not worth a write or an alarm.
	blockedGrace = time.Second
)

// history is what the engine remembers of an object's earlier runs.
type history struct {
	// failures counts the failed runs since the last one that succeeded.
	failures int
	// wasCrowdedOut is set if one of those lost its render to the memory that all renders share.
	wasCrowdedOut bool
	blockedSince  time.Time
	secrets       secrets
	// commitStatus tells what the last commit status said, and of which revision.
	commitStatus string
}

// conclude writes a run's outcome to the status, and gives the time until the next run.
// The outcome is nil, or holds a Failure, Blocked or Waiting.
func (s *Scope) conclude(ctx context.Context, outcome error, now time.Time) time.Duration {
	if errors.Is(outcome, ErrStale) {
		return s.retryWrite(outcome)
	}
	if grace := s.graceLeft(outcome, now); grace > 0 {
		return grace
	}
	failuresBefore := s.history.failures
	var next time.Duration
	err := outcome
	if !isTooLarge(err) {
		next = s.mark(outcome, now)
		s.ensureCommitStatus()
		err = s.Save(ctx)
	}
	if isTooLarge(err) { // found during the run, or just now
		s.history.failures = failuresBefore
		next, err = s.failAsTooLarge(ctx, err)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return s.retryWrite(err)
	}
	return sooner(next, s.again)
}

func isTooLarge(err error) bool { return errors.As(err, new(*TooLargeError)) }

// failAsTooLarge reports the failure on top of the stored status, whose inventory so stays as it is.
func (s *Scope) failAsTooLarge(ctx context.Context, cause error) (next time.Duration, err error) {
	if err := s.revertStatus(); err != nil {
		return never, err
	}
	next = s.markFailed(&Failure{Reason: ReasonStatusTooLarge, Err: cause})
	err = s.Save(ctx)
	if isTooLarge(err) { // not even the message fits, so the event and the log must do
		return next, nil
	}
	return next, err
}

// retryWrite logs a write that failed, and gives the time until the run that tries again.
func (s *Scope) retryWrite(err error) time.Duration {
	if errors.Is(err, ErrStale) {
		s.Log().Info("the run began from an outdated status, and will be repeated")
	} else {
		s.Log().Error(err, "could not write the status")
	}
	return firstRetry
}

// graceLeft gives how much longer a blocked object keeps its status. It is not positive for any other outcome.
func (s *Scope) graceLeft(outcome error, now time.Time) time.Duration {
	blocked, isBlocked := errors.AsType[*Blocked](outcome)
	if !isBlocked {
		s.history.blockedSince = time.Time{}
		return 0
	}
	if s.failsRequest(blocked) {
		return 0
	}
	if s.history.blockedSince.IsZero() {
		s.history.blockedSince = now
	}
	return blockedGrace - now.Sub(s.history.blockedSince)
}

// failsRequest reports whether `flux reconcile` would otherwise wait for something that is not coming.
func (s *Scope) failsRequest(b *Blocked) bool { return b.Stuck && s.Requested() }

// mark sets the conditions for an outcome, and gives the time until the next run.
func (s *Scope) mark(outcome error, now time.Time) time.Duration {
	if waiting, ok := errors.AsType[*Waiting](outcome); ok {
		if waiting.Reason != "" {
			s.markUnknown(waiting.Reason, waiting.Message)
			s.finished = true
		} else if !waiting.Routine {
			s.markProgressing(waiting.Message)
		}
		return max(waiting.Until.Sub(now), time.Millisecond)
	}
	if blocked, ok := errors.AsType[*Blocked](outcome); ok {
		if s.failsRequest(blocked) {
			return s.markFailed(&Failure{Reason: blocked.Reason, Err: blocked})
		}
		s.markBlocked(blocked)
		return s.retryInterval()
	}
	if failure, ok := errors.AsType[*Failure](outcome); ok {
		return s.markFailed(failure)
	}
	s.history.failures, s.history.wasCrowdedOut = 0, false
	s.Events.notifier.Recovered(s.ID)
	s.finished = true
	s.DeleteCondition(meta.ReconcilingCondition)
	s.DeleteCondition(meta.StalledCondition)
	return jitter(s.duration("spec.interval"))
}

func (s *Scope) markProgressing(message string) { s.markUnknown(meta.ProgressingReason, message) }

func (s *Scope) markUnknown(reason, message string) {
	s.setReady(metav1.ConditionUnknown, reason, message)
	s.SetCondition(meta.ReconcilingCondition, metav1.ConditionTrue, reason, message)
	s.DeleteCondition(meta.StalledCondition)
}

func (s *Scope) markBlocked(b *Blocked) {
	changed := s.setReady(metav1.ConditionFalse, b.Reason, b.Message)
	if changed {
		s.Event(b.Reason, b.Message)
	}
	s.SetCondition(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, b.Message)
	s.DeleteCondition(meta.StalledCondition)
}

func (s *Scope) markFailed(f *Failure) (next time.Duration) {
	changed := s.setReady(metav1.ConditionFalse, f.Reason, f.Error())
	s.reportFailure(f, changed || s.Requested())
	s.SetCondition(meta.StalledCondition, metav1.ConditionTrue, cmp.Or(f.StalledReason, f.Reason), f.Error())
	s.DeleteCondition(meta.ReconcilingCondition)
	s.finished = true
	s.history.failures++
	if crash, ok := errors.AsType[*worker.Crash](f); ok && crash.OverLimit {
		return costlyRetry
	} else if ok && crash.CrowdedOut {
		s.history.wasCrowdedOut = true
	}
	return cmp.Or(f.RetryAfter, s.duration("spec.retryInterval"), backoff(s.history.failures, s.retryInterval()))
}

// retryInterval is the longest that an object which is not Ready goes without a run.
func (s *Scope) retryInterval() time.Duration {
	return cmp.Or(s.duration("spec.retryInterval"), s.duration("spec.interval"), maxRetry)
}

// backoff gives the pause after a number of failures in a row. It doubles each time, up to limit or maxRetry.
func backoff(failures int, limit time.Duration) time.Duration {
	const mostDoublings = 10 // enough to pass maxRetry, and too few to overflow
	return min(firstRetry<<min(failures-1, mostDoublings), maxRetry, limit)
}

// jitter moves an interval by up to 5%, to spread out the objects that one apply created.
func jitter(interval time.Duration) time.Duration {
	return time.Duration(float64(interval) * (0.95 + rand.Float64()/10)) //nolint:gosec // not a secret
}

// sooner gives the shorter of two waits, either of which may be never.
func sooner(a, b time.Duration) time.Duration {
	if a == never || b == never {
		return cmp.Or(a, b)
	}
	return min(a, b)
}
