package worker

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// endless takes turns as the pool does for a job that never ends, until ctx does.
func endless(ctx context.Context, q *turns, evictions *int) {
	for isRepeat := false; ctx.Err() == nil; isRepeat = true {
		t, err := q.await(ctx, isRepeat)
		if err != nil {
			return
		}
		select {
		case <-t.evicted.Done():
			*evictions++
		case <-ctx.Done():
		}
		q.end(t)
	}
}

func TestEndlessJobsMakeRoomForANewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, evictions := &turns{cores: 2}, make([]int, 12)
		for i := range evictions {
			tenant := "loops"
			if i == 3 {
				tenant = "slow but modest"
			}
			go endless(For(t.Context(), tenant), q, &evictions[i])
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		asked := time.Now()
		healthy, err := q.await(For(t.Context(), "loops"), false)
		if err != nil || time.Since(asked) > 0 {
			t.Fatalf("it waited %s: %v", time.Since(asked), err)
		}
		q.end(healthy)
		synctest.Wait()
		if want := []int{0, 0, 1, 0, 1, 1, 1, 1, 0, 0, 0, 0}; !slices.Equal(evictions, want) {
			t.Errorf("the evictions are %v, want %v: the two oldest and the modest tenant's are spared", evictions, want)
		}
	})
}

func TestHeavyJobsRunOneAtATimeAndHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := &turns{cores: 4}
		first, _ := q.await(Heavy(t.Context()), false)
		hasStarted := map[string]bool{}
		start := func(ctx context.Context, name string, isRepeat bool) {
			go func() { _, _ = q.await(ctx, isRepeat); hasStarted[name] = true }()
			synctest.Wait()
		}
		start(Heavy(t.Context()), "heavy", false)
		start(t.Context(), "evicted", true)
		start(t.Context(), "new", false)
		if hasStarted["heavy"] || !hasStarted["evicted"] || !hasStarted["new"] {
			t.Errorf("beside a heavy job, these started: %v", hasStarted)
		}
		q.end(first)
		synctest.Wait()
		if !hasStarted["heavy"] {
			t.Error("the second heavy job did not follow the first")
		}
	})
}

func TestTenantsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := &turns{cores: 1}
		var order []string
		for _, tenant := range []string{"a", "a", "a", "a", "b", "b"} {
			go func() {
				turn, _ := q.await(For(t.Context(), tenant), false)
				order = append(order, tenant)
				time.Sleep(time.Millisecond)
				q.end(turn)
			}()
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		if want := []string{"a", "a", "b", "a", "b", "a"}; !slices.Equal(order, want) {
			t.Errorf("got %v, want %v", order, want)
		}
	})
}
