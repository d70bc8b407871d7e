package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// slowAfter is when a job stops counting against the cores, so that a few endless ones cannot hold up the rest.
	slowAfter = time.Second
	// overflow is how many jobs may run for each core.
	overflow = 4
	// evictAfter is the age from which a job may have to make room for one that has not run yet.
	evictAfter = 3 * time.Second
)

type tenantKey struct{}

// For gives a context whose jobs belong to a tenant. Tenants take turns. A job that has none never evicts another.
func For(ctx context.Context, tenant string) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

type heavyKey struct{}

// Heavy gives a context for work that was crowded out. Such jobs run one at a time, or they would end each other for ever.
func Heavy(ctx context.Context) context.Context { return context.WithValue(ctx, heavyKey{}, true) }

// turn is one attempt at a job.
type turn struct {
	tenant string
	// isRepeat is set for a job that has been evicted or crowded out. It waits until the pool is quiet.
	isRepeat bool
	isHeavy  bool
	started  time.Time
	// granted is closed when the job may start, and evicted ends when it must stop.
	granted chan struct{}
	evicted context.Context //nolint:containedctx // it is a signal, and no caller's context
	evict   context.CancelFunc
}

// turns decides which jobs run. Nearly all are quick, so when slow ones fill the pool,
// one of those is ended and queued again, and a new job never waits long.
type turns struct {
	cores int

	mu sync.Mutex // guards the rest
	// Both are in order of age, oldest first.
	waiting, running []*turn
	// served is when each tenant last had a turn. It is cleared whenever nobody waits.
	served map[string]time.Time
}

// await waits for a turn, which must be given back to end.
func (q *turns) await(ctx context.Context, isRepeat bool) (*turn, error) {
	isHeavy := ctx.Value(heavyKey{}) != nil
	t := &turn{isRepeat: isRepeat || isHeavy, isHeavy: isHeavy, granted: make(chan struct{})}
	t.tenant, _ = ctx.Value(tenantKey{}).(string)
	t.evicted, t.evict = context.WithCancel(context.Background())
	q.mu.Lock()
	q.waiting = append(q.waiting, t)
	q.mu.Unlock()
	q.advance()
	select {
	case <-t.granted:
		return t, nil
	case <-ctx.Done():
		q.end(t)
		return nil, fmt.Errorf("waiting for a free worker: %w", ctx.Err())
	}
}

func (q *turns) end(t *turn) {
	isIt := func(other *turn) bool { return other == t }
	q.mu.Lock()
	q.waiting, q.running = slices.DeleteFunc(q.waiting, isIt), slices.DeleteFunc(q.running, isIt)
	q.mu.Unlock()
	q.advance()
}

// advance starts every job that may start now. Any change calls it, and so does a job's growing old.
func (q *turns) advance() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 && q.young() < q.cores {
		next, most := q.next(), q.cores*overflow
		if q.awaitsHeavy(next) {
			return
		}
		if next.isRepeat {
			most /= 2
		}
		if len(q.running) >= most {
			if !next.isRepeat && next.tenant != "" {
				q.makeRoom()
			}
			return
		}
		q.grant(next)
	}
	if len(q.waiting) == 0 {
		q.served = nil
	}
}

func (q *turns) grant(t *turn) {
	t.started = time.Now()
	q.waiting, q.running = slices.DeleteFunc(q.waiting, func(other *turn) bool { return other == t }), append(q.running, t)
	if q.served == nil {
		q.served = map[string]time.Time{}
	}
	q.served[t.tenant] = t.started
	close(t.granted)
	time.AfterFunc(slowAfter, q.advance)
	time.AfterFunc(evictAfter, q.advance)
}

// young counts the jobs that still count against the cores.
func (q *turns) young() (count int) {
	for _, t := range q.running {
		if time.Since(t.started) < slowAfter {
			count++
		}
	}
	return count
}

func (q *turns) runningByTenant() map[string]int {
	counts := map[string]int{}
	for _, t := range q.running {
		counts[t.tenant]++
	}
	return counts
}

func (q *turns) awaitsHeavy(t *turn) bool {
	return t.isHeavy && slices.ContainsFunc(q.running, func(other *turn) bool { return other.isHeavy })
}

// next prefers a first attempt, then the tenant that runs the least, then the one that has waited longest.
func (q *turns) next() *turn {
	running := q.runningByTenant()
	rank := func(t *turn) int {
		switch {
		case q.awaitsHeavy(t):
			return 2
		case t.isRepeat:
			return 1
		}
		return 0
	}
	return slices.MinFunc(q.waiting, func(a, b *turn) int {
		return cmp.Or(rank(a)-rank(b), running[a.tenant]-running[b.tenant], q.served[a.tenant].Compare(q.served[b.tenant]))
	})
}

// makeRoom evicts an old job of the tenant that runs the most. The very oldest are spared, so that every job ends some time.
func (q *turns) makeRoom() {
	if isOneLeaving := slices.ContainsFunc(q.running, func(t *turn) bool { return t.evicted.Err() != nil }); isOneLeaving {
		return
	}
	running := q.runningByTenant()
	victim := slices.MaxFunc(q.running[q.cores:], func(a, b *turn) int { return running[a.tenant] - running[b.tenant] }) // the first, so the oldest
	if time.Since(victim.started) >= evictAfter {
		victim.evict()
	}
}
