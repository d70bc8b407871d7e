package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

// Run is one reconciliation of one object.
type Run[T Reconcilable] struct {
	*Scope
	// Object is the run's own copy. Changes to its status are written when the run ends.
	Object T
}

// Scope is the part of a run that is the same for every kind.
type Scope struct {
	*Env
	ID kube.ID
	// Raw is the object as it was when the run began. It is shared, so must not be changed.
	Raw validation.Object
	// Woken is when the news that led to this run arrived. It is zero if only a timer did.
	Woken   time.Time
	Started time.Time
	// LeavePool frees the run's place in the pool. Call it before anything that may be slow and remote.
	LeavePool func()
	// EventMetadata goes on every event, each key under the object's API group.
	EventMetadata map[string]string

	term      context.Context //nolint:containedctx // for requests that no caller's context bounds, such as the progress write
	manager   string
	finalizer string
	object    Reconcilable
	waiter    *kube.Waiter
	history   *history
	// finished is set once the run answers the generation and the request that it began with.
	finished bool
	// again is the soonest that AgainIn was asked for, or never.
	again time.Duration

	phase      string
	phaseStart time.Time
	phases     []phaseTime

	writeMu  sync.Mutex // guards writer and progress, which Progress's timer uses too
	writer   writer
	progress *time.Timer
}

func logger() logr.Logger { return log.Log }

// Log gives a logger with Flux's keys for the object. It hides what Conceal was given.
func (s *Scope) Log() logr.Logger {
	plain := logger().WithValues("controller", strings.ToLower(s.ID.Kind.Name), "controllerGroup", s.ID.Kind.Group,
		"controllerKind", s.ID.Kind.Name, "namespace", s.ID.Namespace, "name", s.ID.Name)
	return plain.WithSink(redactingSink{plain.GetSink(), &s.history.secrets})
}

// Local gives the object's identity on the cluster that it is stored in.
func (s *Scope) Local() kube.Client { return s.Cluster.As(s.ID.Namespace, s.ServiceAccount(s.Raw)) }

// Request gives the value of the reconcile annotation when the run began.
func (s *Scope) Request() string { return s.Raw.Annotation(meta.ReconcileRequestAnnotation) }

// Requested reports whether a reconcile request awaits this run's result.
func (s *Scope) Requested() bool {
	return s.Request() != "" && s.Request() != s.Raw.String("status.lastHandledReconcileAt")
}

// Latest gives another Flux object, or nil. Whoever requests a run may have just seen that object change, as
// "flux reconcile --with-source" has, so such a run asks the server and does not wait for the watch.
func (s *Scope) Latest(id kube.ID) validation.Object {
	known := s.Mirrors.Get(id)
	if known == nil || !s.Requested() {
		return known
	}
	ctx, cancel := context.WithTimeout(s.term, PollInterval)
	defer cancel()
	if fresh, err := s.Cluster.Client().Get(ctx, kube.AddressOf(known)); err == nil { // otherwise the watch will bring it, and another run
		s.Mirrors[id.Kind].Remember(fresh)
	}
	return s.Mirrors.Get(id)
}

// NewGeneration reports whether no run has finished on this spec yet.
func (s *Scope) NewGeneration() bool { return !observed(s.Raw) }

// AgainIn makes the next run come no later than this, whatever the outcome.
func (s *Scope) AgainIn(d time.Duration) { s.again = sooner(s.again, max(d, time.Millisecond)) }

// WakeOn starts another run when the topic is published. Subscriptions last until the next run begins.
func (s *Scope) WakeOn(topic kube.Topic) { s.waiter.On(topic) }

const aspectLabels = "labels"

// WakeOnLabels starts another run when the object's own labels change.
func (s *Scope) WakeOnLabels() { s.WakeOn(kube.Topic{ID: s.ID, Aspect: aspectLabels}) }

// PollInterval is how often an object is read when no watch on its kind works.
const PollInterval = 5 * time.Second

// Follow starts another run when an object of any cluster changes, and gives the
// watch on its kind. That is nil if there is none, and then the run comes soon.
func (s *Scope) Follow(ctx context.Context, cluster *kube.Cluster, ref kube.Address) *kube.Watch {
	return s.follow(ctx, cluster, ref, "")
}

// FollowContent is Follow, but for changes to the object's status.
func (s *Scope) FollowContent(ctx context.Context, cluster *kube.Cluster, ref kube.Address) {
	s.follow(ctx, cluster, ref, kube.AspectContent)
}

func (s *Scope) follow(ctx context.Context, cluster *kube.Cluster, ref kube.Address, aspect string) *kube.Watch {
	s.WakeOn(kube.Topic{Cluster: cluster.Name, ID: ref.ID, Aspect: aspect})
	if cluster.Name != "" { // or its watches would end in mid-wait
		s.AgainIn(kube.RemoteIdleLifetime / 2)
	}
	watch, err := cluster.Watch(ctx, ref)
	if err != nil || !watch.Live() {
		s.AgainIn(PollInterval)
		return nil
	}
	return watch
}

// duration gives a field of the stored object, or zero if it is unset or malformed.
func (s *Scope) duration(field string) time.Duration {
	d, _ := time.ParseDuration(s.Raw.String(field))
	return d
}
