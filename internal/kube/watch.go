package kube

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
)

// Stamp identifies a state of an object and reveals nothing of it. The zero Stamp is an absent object.
type Stamp struct {
	// Version changes with every write, one to the status included.
	Version uint64
	// Shape changes with every write that an apply might have to undo.
	Shape uint64
}

var seed = maphash.MakeSeed()

// StampOf gives an object's stamp.
func StampOf(o metav1.Object) Stamp {
	type shape struct {
		uid        types.UID
		generation int64
		version    string
		deleting   bool
	}
	s := shape{uid: o.GetUID(), generation: o.GetGeneration(), deleting: o.GetDeletionTimestamp() != nil}
	if s.generation == 0 { // the kind has no generation, so any write may matter
		s.version = o.GetResourceVersion()
	}
	sum := maphash.Comparable(seed, s)
	for i, entries := range []map[string]string{o.GetLabels(), o.GetAnnotations()} {
		for key, value := range entries {
			sum += maphash.Comparable(seed, [...]any{i, key, value})
		}
	}
	for _, finalizer := range o.GetFinalizers() {
		sum += maphash.String(seed, finalizer)
	}
	for _, owner := range o.GetOwnerReferences() {
		sum += maphash.String(seed, string(owner.UID))
	}
	return Stamp{versionOf(o), sum}
}

// Watch follows the stamps of one kind, and publishes each change on the bus. It
// uses the cluster's own credentials, so it may only wake a run or invalidate a cache.
type Watch struct {
	cluster  *Cluster
	resource metadata.ResourceInterface
	stamps   table[Stamp]
	// ended is when the watch gave up, guarded by cluster.mu.
	ended time.Time

	mu       sync.Mutex // guards censuses
	censuses map[string]*census
}

// retryWatchAfter is the pause after a watch was refused, or its kind was removed.
const retryWatchAfter = 30 * time.Second

// Watch gives the watch on a kind, starting it if needed.
func (c *Cluster) Watch(ctx context.Context, ref Ref) (*Watch, error) {
	c.lastUsed.Store(time.Now().Unix())
	resource, err := c.Resource(ctx, ref.GVK())
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[ref.Kind]; w != nil && (w.ended.IsZero() || time.Since(w.ended) < retryWatchAfter) {
		return w, nil
	}
	w := &Watch{cluster: c, resource: c.metadata.Resource(resource.GroupVersionResource), censuses: map[string]*census{}}
	w.stamps.keep = StampOf
	w.stamps.changed = func(key types.NamespacedName, _, _ Stamp) {
		c.bus.Publish(Topic{Cluster: c.Name, ID: ID{Kind: ref.Kind, Namespace: key.Namespace, Name: key.Name}})
	}
	c.watches[ref.Kind] = w
	go func() {
		w.stamps.follow(c.ctx, ref.Kind.Name, endpoint{
			example: &metav1.PartialObjectMetadata{},
			list: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
				return w.resource.List(ctx, o)
			},
			watch: w.resource.Watch,
		}, func(err error) bool {
			// A kubeconfig's token does not renew itself, as the pod's does.
			return c.Name != "" && apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
		})
		c.Forget(ref.GVK())
		c.mu.Lock()
		defer c.mu.Unlock()
		w.ended = time.Now()
	}()
	return w, nil
}

// Live reports whether the watch has listed its kind and is connected.
func (w *Watch) Live() bool { return w.stamps.synced.Load() && w.stamps.connected.Load() }

// Stamp gives the last stamp that the watch saw.
func (w *Watch) Stamp(id ID) Stamp {
	stamp, _ := w.stamps.get(types.NamespacedName{Namespace: id.Namespace, Name: id.Name})
	return stamp
}

// Census is the stamps of a kind's labelled objects, as the server had them at one moment.
type Census map[types.NamespacedName]Stamp

// Stamp gives one object's stamp.
func (c Census) Stamp(id ID) Stamp {
	return c[types.NamespacedName{Namespace: id.Namespace, Name: id.Name}]
}

type census struct {
	started time.Time
	done    chan struct{}
	stamps  Census
	err     error
}

// Census lists the objects that match a label selector, no earlier than since. A
// watch may lag or stall without a sign, and this cannot. All the runs that one
// commit wakes have the same since, so they share one request.
func (w *Watch) Census(ctx context.Context, selector string, since time.Time) (Census, error) {
	w.mu.Lock()
	c := w.censuses[selector]
	if c == nil || c.started.Before(since) {
		c = &census{started: time.Now(), done: make(chan struct{})}
		w.censuses[selector] = c
		go w.take(c, selector) // shared, so no one caller's deadline applies
	}
	w.mu.Unlock()
	select {
	case <-c.done:
		return c.stamps, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *Watch) take(c *census, selector string) {
	defer close(c.done)
	ctx, cancel := context.WithTimeout(w.cluster.ctx, sharedRequestTimeout)
	defer cancel()
	list, err := w.resource.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		c.err = fmt.Errorf("listing: %w", err)
		return
	}
	c.stamps = make(Census, len(list.Items))
	for i := range list.Items {
		c.stamps[keyOf(&list.Items[i])] = StampOf(&list.Items[i])
	}
}
