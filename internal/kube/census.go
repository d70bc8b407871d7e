package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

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
