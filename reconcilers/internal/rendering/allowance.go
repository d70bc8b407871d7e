package rendering

import (
	"fmt"
	"maps"
	"sync"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/worker"
)

// namespaceShare is the part of --render-memory that one namespace's renders may take while they are kept.
const namespaceShare = 4

// allowance bounds what is kept for each namespace. One render has a limit, but a tenant can make many Kustomizations.
type allowance struct {
	most int64
	// exists is false for a Kustomization that has gone, with or without its finalizer.
	exists func(kube.ID) bool

	mu sync.Mutex // guards kept
	// kept has the bytes of each Kustomization's render, by namespace.
	kept map[string]map[kube.ID]int64
}

// claim puts a render of this size in place of the Kustomization's last one, if its namespace has room.
func (a *allowance) claim(id kube.ID, size int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.kept[id.Namespace] == nil {
		a.kept[id.Namespace] = map[kube.ID]int64{}
	}
	kept := a.kept[id.Namespace]
	fits := func() bool { return sum(kept)-kept[id]+size <= a.most }
	if !fits() {
		maps.DeleteFunc(kept, func(other kube.ID, _ int64) bool { return !a.exists(other) })
	}
	if !fits() {
		return &worker.Crash{OverLimit: true, Cause: fmt.Sprintf("with its %d KiB, the Kustomizations of the namespace %q render over %d MiB together; "+
			"make them smaller and request a reconcile, or raise --render-memory to %d times their size", size>>10, id.Namespace, a.most>>20, namespaceShare)}
	}
	kept[id] = size
	return nil
}

func (a *allowance) release(id kube.ID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.kept[id.Namespace], id)
	if len(a.kept[id.Namespace]) == 0 {
		delete(a.kept, id.Namespace)
	}
}

func sum(sizes map[kube.ID]int64) (total int64) {
	for _, size := range sizes {
		total += size
	}
	return total
}
