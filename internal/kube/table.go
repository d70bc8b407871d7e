package kube

import (
	"context"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// versionOf gives a resource version as a number, or zero where it is not one.
// Within one kind, a later write has a higher number.
func versionOf(o metav1.Object) uint64 {
	version, _ := strconv.ParseUint(o.GetResourceVersion(), 10, 64)
	return version
}

type row[V any] struct {
	value   V
	uid     types.UID
	version uint64
}

// table mirrors one kind, keeping a value of type V for each object. Unlike an
// informer's store it also takes in what our own writes return, so that a run
// always sees the writes of the run before it.
type table[V any] struct {
	// keep gives what to hold of an object.
	keep func(metav1.Object) V
	// changed is called after each change, with the zero V for an absent side.
	changed func(key types.NamespacedName, before, after V)

	mu     sync.RWMutex
	rows   map[types.NamespacedName]row[V]
	synced atomic.Bool
	// connected is false from a failed request until the next one that succeeds.
	connected atomic.Bool
}

func keyOf(o metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}
}

func (t *table[V]) get(key types.NamespacedName) (V, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	r, ok := t.rows[key]
	return r.value, ok
}

// put stores an object unless the table holds a later version. With onlyKnown it
// must hold an earlier one, so that a late response cannot revive a deleted object.
func (t *table[V]) put(o metav1.Object, onlyKnown bool) {
	key, next := keyOf(o), row[V]{t.keep(o), o.GetUID(), versionOf(o)}
	t.mu.Lock()
	old, known := t.rows[key]
	if known && next.version != 0 && next.version <= old.version || onlyKnown && (!known || old.uid != next.uid) {
		t.mu.Unlock()
		return
	}
	t.rows[key] = next
	t.mu.Unlock()
	t.changed(key, old.value, next.value)
}

// Add implements cache.ReflectorStore, as do Update, Delete, Replace and Resync.
func (t *table[V]) Add(item any) error {
	if o, ok := item.(metav1.Object); ok {
		t.put(o, false)
	}
	return nil
}

func (t *table[V]) Update(item any) error { return t.Add(item) }

func (t *table[V]) Delete(item any) error {
	if o, ok := item.(metav1.Object); ok {
		t.mu.Lock()
		old := t.rows[keyOf(o)]
		delete(t.rows, keyOf(o))
		t.mu.Unlock()
		t.changed(keyOf(o), old.value, row[V]{}.value)
	}
	return nil
}

func (t *table[V]) Replace(items []any, _ string) error {
	rows := make(map[types.NamespacedName]row[V], len(items))
	for _, item := range items {
		if o, ok := item.(metav1.Object); ok {
			rows[keyOf(o)] = row[V]{t.keep(o), o.GetUID(), versionOf(o)}
		}
	}
	type change struct {
		key           types.NamespacedName
		before, after V
	}
	var changes []change
	t.mu.Lock()
	for key, old := range t.rows {
		if _, remains := rows[key]; !remains {
			changes = append(changes, change{key: key, before: old.value})
		}
	}
	for key, next := range rows {
		if old, known := t.rows[key]; !known || old.version != next.version || next.version == 0 {
			changes = append(changes, change{key, old.value, next.value})
		}
	}
	t.rows = rows
	t.mu.Unlock()
	t.synced.Store(true)
	for _, c := range changes {
		t.changed(c.key, c.before, c.after)
	}
	return nil
}

func (t *table[V]) Resync() error { return nil }

// endpoint is the list and watch calls of one resource.
type endpoint struct {
	example runtime.Object
	list    func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch   func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// reconnect is quicker than client-go's 30 seconds: after an outage, everything waits on these watches.
var reconnect = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 2 * time.Second, Steps: math.MaxInt}

// follow fills the table until ctx ends, or until a request fails in a way that giveUp accepts.
func (t *table[V]) follow(ctx context.Context, name string, e endpoint, giveUp func(error) bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer t.connected.Store(false)
	note := func(err error) {
		t.connected.Store(err == nil)
		if err != nil && giveUp(err) {
			cancel()
		}
	}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := e.list(ctx, options)
			note(err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := e.watch(ctx, options)
			note(err)
			return stream, err
		},
	}
	cache.NewReflectorWithOptions(source, e.example, t, cache.ReflectorOptions{Name: name, Backoff: new(reconnect)}).RunWithContext(ctx)
}
