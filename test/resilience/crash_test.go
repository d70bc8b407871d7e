package resilience

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/test/rig"
)

// A commit that replaces two objects takes five or more writes: the inventory, two applies, two deletes, the status.
func TestAKillBetweenAnyTwoWritesOrphansNothing(t *testing.T) {
	pair := func(name string) rig.Files {
		return rig.Files{"all.yaml": rig.ConfigMap(name+"-a", "1") + rig.ConfigMap(name+"-b", "1")}
	}
	s := newSite(t, pair("start"))
	k := s.Sync("app", "", "")
	s.AwaitReady(t, k)
	for allowed := int64(0); ; allowed++ {
		var writes atomic.Int64
		s.proxy.Intercept.Store(new(func(r rig.Request) bool {
			counts := r.Writes() && (strings.Contains(r.Path, "/configmaps/") || strings.Contains(r.Path, "/kustomizations/"))
			return !counts || writes.Add(1) <= allowed
		}))
		commit := s.Push(pair(fmt.Sprint("doomed-", allowed)))
		rig.Eventually(t, func() error {
			if o := s.Get(t, k); writes.Load() <= allowed && !engine.IsReady(o) || writes.Load() <= allowed && !strings.Contains(rig.Message(o), commit) {
				return fmt.Errorf("only %d writes so far", writes.Load())
			}
			return nil
		})
		finished := writes.Load() <= allowed
		s.replica.Kill()
		s.proxy.Intercept.Store(nil)

		// The next leader never sees that commit, so only the inventory can tell it what was written.
		name := fmt.Sprint("next-", allowed)
		commit = s.Repo.Commit(t, pair(name))
		s.restart()
		s.AwaitReady(t, k, commit)
		s.expect(map[string]string{name + "-a": "1", name + "-b": "1"})
		if finished {
			if allowed < 5 {
				t.Fatalf("the run took only %d writes", allowed)
			}
			return
		}
	}
}
