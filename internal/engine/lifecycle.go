package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/compat"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

const (
	finalizer = sourcev1.SourceFinalizer
	// ReasonRuleViolation is the reason of an object that a rule stopped, or explains the failure of.
	ReasonRuleViolation = "RuleViolation"
	// conditionSpecValid is present, and False, while a stored spec has a fault that the gate would deny.
	conditionSpecValid = "SpecValid"

	firstRetry = time.Second
	maxRetry   = 15 * time.Minute
	// blockedGrace is how long a blocked object keeps its status. Most blocks after
	// a commit last milliseconds, and are not worth a write or an alarm.
	blockedGrace = time.Second
)

// history is what the engine remembers of an object's earlier runs.
type history struct {
	failures     int
	blockedSince time.Time
}

// runOnce takes an object through one run, and gives the time until the next, or zero for none.
// ctx lasts for the term; work also ends when the run is superseded.
func (c *controller[T, M]) runOnce(ctx, work context.Context, s *Scope, memory *M) time.Duration {
	run := &Run[T]{Scope: s, Object: c.kind.New()}
	undecodable := decode(s.Raw, run.Object)
	s.object = run.Object
	deleting := run.Object.GetDeletionTimestamp() != nil
	guarded := slices.Contains(run.Object.GetFinalizers(), finalizer)

	var err error
	switch {
	case deleting && !guarded:
		return 0
	case deleting:
		if err = protect(func() error { return c.kind.Finalize(work, run, memory) }); err == nil {
			if err = s.setFinalizer(ctx, false); err == nil {
				return 0
			}
		}
	case c.kind.Static != nil && c.kind.Static(run.Object):
		return s.clearStatus(ctx)
	case s.Raw.Bool("spec.suspend"):
		return 0
	default:
		if !guarded {
			if err = s.setFinalizer(ctx, true); err != nil {
				break
			}
		}
		err = s.underRules(work, func() error {
			if undecodable != nil {
				return undecodable
			}
			if uses := compat.Uses(s.Raw); len(uses) > 0 {
				return Unsupported(uses[0].Field, uses[0].Instead)
			}
			return protect(func() error { return c.kind.Reconcile(work, run, memory) })
		})
	}
	s.endProgress()
	s.Phase("")
	if work.Err() != nil { // superseded or no longer leading: the next run reports
		return firstRetry
	}
	observeRun(s, err)
	return s.conclude(ctx, Fail(c.kind.FailureReason, err))
}

// decode fills in a typed object. If its spec does not decode, the rest still
// is, so that it can be reported on and deleted.
func decode(raw validation.Object, into Object) error {
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw, into)
	if err == nil {
		return nil
	}
	salvaged := validation.Object(runtime.DeepCopyJSON(raw))
	dropBadDurations(salvaged.Map("spec"))
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(salvaged, into) // as far as it goes
	return fmt.Errorf("the spec cannot be decoded: %w", err)
}

func dropBadDurations(spec map[string]any) {
	for key, value := range spec {
		switch value := value.(type) {
		case map[string]any:
			dropBadDurations(value)
		case string:
			if _, err := time.ParseDuration(value); err != nil && (key == "timeout" || strings.HasSuffix(key, "nterval")) {
				delete(spec, key)
			}
		}
	}
}

// protect turns a panic into the failure of one object.
func protect(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			logger().Error(nil, "panic in a run", "panic", p, "stack", string(debug.Stack()))
			err = errors.New("internal error; please report it, with the stack trace from the controller's log")
		}
	}()
	return fn()
}

// underRules judges the stored object, which may be older than the gate. Most
// faults do not stop it from trying, but they lead the message if it fails.
func (s *Scope) underRules(ctx context.Context, reconcile func() error) error {
	ctx, cancel := context.WithTimeout(ctx, min(cmp.Or(s.duration("spec.timeout"), statusTimeout), statusTimeout))
	defer cancel()
	for _, topic := range s.Judge.PolicyTopics(s.ID) {
		s.WakeOn(topic)
	}
	result := s.Judge.Evaluate(validation.Request{Object: s.Raw, View: s.Judge.View(ctx, s.Local()), Defaulted: true, ErrorsOnly: true})
	faults := result.With(validation.Error)
	if len(faults) == 0 {
		s.DeleteCondition(conditionSpecValid)
		return reconcile()
	}
	s.SetCondition(conditionSpecValid, metav1.ConditionFalse, ReasonRuleViolation, faults.String())
	if stops := s.Judge.Stops(result); len(stops) > 0 {
		return &Failure{Reason: ReasonRuleViolation, Err: errors.New(stops.String())}
	}
	err := Fail(ReasonRuleViolation, reconcile())
	if failure := new(Failure); errors.As(err, &failure) {
		failure.Err = fmt.Errorf("%s\nThe run failed: %w", faults, failure.Err)
	}
	return err
}

func (s *Scope) duration(field string) time.Duration {
	d, _ := time.ParseDuration(s.Raw.String(field))
	return d
}

// conclude writes the outcome, and gives the time until the next run.
func (s *Scope) conclude(ctx context.Context, err error) time.Duration {
	var (
		waiting *Waiting
		blocked *Blocked
		failure *Failure
		next    time.Duration
	)
	if !errors.As(err, &blocked) {
		s.history.blockedSince = time.Time{}
	}
	switch {
	case errors.As(err, &waiting):
		s.markWaiting(waiting)
		next = max(time.Until(waiting.Until), time.Millisecond)
	case blocked != nil && blocked.Stuck && s.Requested():
		next = s.markFailed(&Failure{Reason: blocked.Reason, Err: blocked})
	case blocked != nil:
		s.history.blockedSince = cmp.Or(s.history.blockedSince, time.Now())
		if grace := blockedGrace - time.Since(s.history.blockedSince); grace > 0 {
			return grace
		}
		s.markBlocked(blocked)
		next = s.retryInterval()
	case errors.As(err, &failure):
		next = s.markFailed(failure)
	default:
		s.history.failures = 0
		s.finish(meta.ReconcilingCondition, meta.StalledCondition)
		// Jitter spreads out the objects that one apply created.
		next = time.Duration(float64(s.duration("spec.interval")) * (0.95 + rand.Float64()/10)) //nolint:gosec // not a secret
	}
	if s.again > 0 && (next == 0 || s.again < next) {
		next = s.again
	}
	if err := s.Save(ctx); err != nil && !apierrors.IsNotFound(err) {
		s.Log().Error(err, "could not write the status")
		return firstRetry
	}
	return next
}

func (s *Scope) retryInterval() time.Duration {
	return cmp.Or(s.duration("spec.retryInterval"), s.duration("spec.interval"), maxRetry)
}

// finish records that this run answers the generation and the request that it began with.
func (s *Scope) finish(obsolete ...string) {
	s.finished = true
	for _, condition := range obsolete {
		s.DeleteCondition(condition)
	}
}

func (s *Scope) markWaiting(w *Waiting) {
	if !w.Routine {
		s.SetCondition(meta.ReadyCondition, metav1.ConditionUnknown, meta.ProgressingReason, w.Message)
		s.SetCondition(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingReason, w.Message)
		s.DeleteCondition(meta.StalledCondition)
	}
}

func (s *Scope) markBlocked(b *Blocked) {
	if s.setReady(metav1.ConditionFalse, b.Reason, b.Message) {
		s.Event(b.Reason, b.Message)
	}
	s.SetCondition(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, b.Message)
	s.DeleteCondition(meta.StalledCondition)
}

func (s *Scope) markFailed(f *Failure) (next time.Duration) {
	if s.setReady(metav1.ConditionFalse, f.Reason, f.Error()) || s.Requested() {
		s.Warn(f.Reason, f.Error())
	}
	s.SetCondition(meta.StalledCondition, metav1.ConditionTrue, cmp.Or(f.StalledReason, f.Reason), f.Error())
	s.finish(meta.ReconcilingCondition)
	backoff := min(firstRetry<<min(s.history.failures, 10), maxRetry, s.retryInterval())
	s.history.failures++
	return cmp.Or(f.RetryAfter, s.duration("spec.retryInterval"), backoff)
}

func (s *Scope) setFinalizer(ctx context.Context, present bool) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	client, ref, current := s.Cluster.Client(), kube.RefOf(s.Raw), kube.Unstructured(s.Raw)
	for {
		finalizers := slices.DeleteFunc(append([]string{}, current.GetFinalizers()...), func(f string) bool { return f == finalizer })
		if present {
			finalizers = append(finalizers, finalizer)
		}
		err := s.patch(ctx, kube.Write{Manager: s.statusManager()},
			kube.Unchanged(current.GetResourceVersion()), kube.Op{Op: "add", Path: "/metadata/finalizers", Value: finalizers})
		if apierrors.IsConflict(err) {
			var fresh validation.Object
			if fresh, err = client.Get(ctx, ref); err == nil {
				current = kube.Unstructured(fresh)
				continue
			}
		}
		if err != nil && (present || !apierrors.IsNotFound(err)) {
			return fmt.Errorf("writing the finalizer: %w", err)
		}
		return nil
	}
}
