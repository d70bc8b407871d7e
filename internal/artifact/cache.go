package artifact

import (
	"slices"
	"sync"
)

// cacheBudget is how many bytes of files stay in memory. The newest tree always does.
const cacheBudget = 96 << 20

// treeCache keeps the trees that were used last.
type treeCache struct {
	mu      sync.Mutex
	entries []cachedTree // oldest first
}

type cachedTree struct {
	name string
	tree *Tree
}

// weight counts each file's bookkeeping too.
func (c cachedTree) weight() int64 { return c.tree.size + 256*int64(len(c.tree.files)) }

func (c *treeCache) get(name string) *Tree {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, entry := range slices.Backward(c.entries) {
		if entry.name == name {
			c.entries = append(slices.Delete(c.entries, i, i+1), entry)
			return entry.tree
		}
	}
	return nil
}

func (c *treeCache) add(name string, tree *Tree) {
	c.remove(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	total := int64(0)
	for i, entry := range slices.Backward(c.entries) {
		if total += entry.weight(); total+tree.size > cacheBudget {
			c.entries = slices.Delete(c.entries, 0, i+1)
			break
		}
	}
	c.entries = append(c.entries, cachedTree{name, tree})
}

func (c *treeCache) remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = slices.DeleteFunc(c.entries, func(entry cachedTree) bool { return entry.name == name })
}
