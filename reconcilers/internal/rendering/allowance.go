package rendering

import (
	"fmt"
	"maps"
	"sync"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/worker"
)

// These are parts of --render-memory.
const (
	// namespaceShare is for the kept renders of one namespace, and processShare for those of all.
	namespaceShare, processShare = 4, 2
	// smallShare is a render that other namespaces can never keep out.
	smallShare = 128
)

// allowance bounds the renders that are kept. One render has a limit, but a tenant can make many Kustomizations.
type allowance struct {
	// memory is --render-memory.
	memory int64
	// exists is false for a Kustomization that has gone, with or without its finalizer.
	exists func(kube.ID) bool

	mu sync.Mutex // guards kept
	// kept has the bytes of each Kustomization's render.
	kept map[kube.ID]int64
}

// claim puts a render of this size in place of the Kustomization's last one, if there is room.
func (a *allowance) claim(id kube.ID, size int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.checkRoom(id, size) != nil {
		maps.DeleteFunc(a.kept, func(other kube.ID, _ int64) bool { return !a.exists(other) })
		if err := a.checkRoom(id, size); err != nil {
			return err
		}
	}
	a.kept[id] = size
	return nil
}

func (a *allowance) checkRoom(id kube.ID, size int64) error {
	inNamespace, inAll := size, size
	for other, kept := range a.kept {
		if other == id {
			continue
		}
		inAll += kept
		if other.Namespace == id.Namespace {
			inNamespace += kept
		}
	}
	over := func(whose string, share int64) error {
		return &worker.Crash{OverLimit: true, Cause: fmt.Sprintf("with its %d KiB, %s render over %d MiB together; "+
			"make them smaller and request a reconcile, or raise --render-memory to %d times their size", size>>10, whose, a.memory/share>>20, share)}
	}
	switch {
	case inNamespace > a.memory/namespaceShare:
		return over("the Kustomizations of this namespace", namespaceShare)
	case inAll > a.memory/processShare && size > a.memory/smallShare:
		return over("all Kustomizations", processShare)
	}
	return nil
}

func (a *allowance) release(id kube.ID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.kept, id)
}
