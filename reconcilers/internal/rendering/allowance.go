package rendering

import (
	"fmt"
	"sync"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/worker"
)

// These are parts of --render-memory.
const (
	// namespaceShare is for the kept renders of one namespace, and processShare for those of all.
	namespaceShare, processShare = 4, 2
	// smallShare is a render that is never refused. It may be the root that brings the remedy.
	smallShare = 1024
)

// allowance bounds the renders that are kept. One render has a limit, but a tenant can make many Kustomizations.
type allowance struct {
	// memory is --render-memory.
	memory int64

	mu sync.Mutex // guards kept
	// kept has the bytes of each Kustomization's render.
	kept map[kube.ID]int64
}

// claim puts a render of this size in place of the Kustomization's last one, if there is room.
// There always is for one that has been applied, so that a restart cannot give its place to another.
func (a *allowance) claim(id kube.ID, size int64, wasApplied bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	isSmall, hasGrown := size <= a.memory/smallShare, size > a.kept[id]
	if hasGrown && !isSmall && !wasApplied {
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
	over := func(whose string, total, share int64) error {
		return &worker.Crash{OverLimit: true, Cause: fmt.Sprintf("with its %d KiB, %s render over %d MiB together; "+
			"make them smaller and request a reconcile, or raise --render-memory to over %dMi", size>>10, whose, a.memory/share>>20, total*share>>20+1)}
	}
	switch {
	case inNamespace > a.memory/namespaceShare:
		return over("the Kustomizations of this namespace", inNamespace, namespaceShare)
	case inAll > a.memory/processShare:
		return over("all Kustomizations", inAll, processShare)
	}
	return nil
}

func (a *allowance) release(id kube.ID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.kept, id)
}
