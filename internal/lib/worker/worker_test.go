package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	double = Service[int, int]("test.double")
	hoard  [][]byte
	job    = Define("test.job", func(link *Link, what string) (string, error) {
		switch what {
		case "recurse":
			return fmt.Sprint(recurse(0)), nil
		case "hoard":
			for {
				hoard = append(hoard, []byte(strings.Repeat("x", 1<<20)))
			}
		case "hold":
			hoard = append(hoard, bytes.Repeat([]byte("x"), 300<<20))
			fallthrough
		case "hang":
			<-time.After(time.Hour)
		case "panic":
			panic("a decrypted value")
		case "killed":
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			<-time.After(time.Hour)
		case "ask twice":
			_, _ = double.Call(link, 1)
			_, err := double.Call(link, 2)
			return "", Reword(fmt.Errorf("asking: %w", err), "the second question failed")
		case "flood":
			return strings.Repeat("x", 65<<20), nil
		case "answer at length":
			return strings.Repeat("x", largeAnswer+1), nil
		case "fail":
			return "", errors.New("an ordinary error")
		}
		n, err := double.Call(link, 21)
		return fmt.Sprint(n, os.Getenv("TOKEN")), err
	})
)

func recurse(depth int) int {
	if depth < 0 {
		return 0
	}
	return recurse(depth+1) + 1
}

func TestMain(m *testing.M) {
	Main()
	m.Run()
}

func TestAJobCostsOnlyItself(t *testing.T) {
	t.Setenv("TOKEN", "inherited")
	pool := NewPool(Limits{Memory: 512 << 20})
	defer pool.Close()
	offer := double.Offer(func(n int) (int, error) { return 2 * n, nil })
	for what, want := range map[string]string{"recurse": "recursed without end", "hoard": "over 512 MiB", "flood": "gave over 64 MiB", "panic": "crashed", "fail": "an ordinary error"} {
		if _, err := job.Run(t.Context(), pool, what); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "decrypted") {
			t.Errorf("%s gave %v, want %q", what, err, want)
		}
		if got, err := job.Run(t.Context(), pool, "", offer); got != "42" || err != nil {
			t.Errorf("after %s, a good job gave %q and %v", what, got, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := job.Run(ctx, pool, "hang"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the caller's deadline gave %v", err)
	}
	if _, err := job.Run(t.Context(), NewPool(Limits{Timeout: 100 * time.Millisecond}), "hang"); err == nil || !strings.Contains(err.Error(), "--render-timeout") {
		t.Errorf("the pool's limit gave %v", err)
	}
}

func TestAJobTakesAWarmWorker(t *testing.T) {
	pool := NewPool(Limits{})
	pool.Warm()
	warm := slices.Clone(pool.idle)
	pool.Warm()
	if got, err := job.Run(t.Context(), pool, "", double.Offer(func(n int) (int, error) { return n, nil })); !strings.HasPrefix(got, "21") || err != nil {
		t.Errorf("the job gave %q and %v", got, err)
	}
	if len(warm) != pool.turns.cores || !slices.Equal(pool.idle, warm) {
		t.Errorf("%d cores had the workers %v, and then %v", pool.turns.cores, warm, pool.idle)
	}
	pool.Close()
	for _, proc := range warm {
		if proc.cmd.ProcessState == nil {
			t.Errorf("worker %d outlived its pool", proc.cmd.Process.Pid)
		}
	}
}

func TestAWorkerIsNotKeptAfterALargeAnswer(t *testing.T) {
	pool := NewPool(Limits{})
	defer pool.Close()
	if got, err := job.Run(t.Context(), pool, "answer at length"); len(got) != largeAnswer+1 || err != nil || len(pool.idle) != 0 {
		t.Errorf("the job gave %d bytes and %v, and left %d workers", len(got), err, len(pool.idle))
	}
}

func TestWorkersShareTheMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	pool := NewPool(Limits{Memory: 512 << 20})
	defer pool.Close()
	ctx, cancel := context.WithCancel(t.Context())
	failures := make(chan error, 2)
	for range 2 {
		go func() { _, err := job.Run(ctx, pool, "hold"); failures <- err }()
	}
	first := <-failures
	cancel()
	<-failures
	if crash, ok := errors.AsType[*Crash](first); !ok || crash.OverLimit || !crash.CrowdedOut || !strings.Contains(crash.Cause, "other renders together needed over 512 MiB") {
		t.Fatalf("two jobs of 300 MiB gave %v", first)
	}
}

func TestOnlyAJobThatWasCrowdedOutUsesItsRetries(t *testing.T) {
	for crash, want := range map[*Crash]int{{CrowdedOut: true}: 3, {OverLimit: true}: 1, {}: 1} {
		attempts := 0
		if err := repeat(2, func(bool) error { attempts++; return crash }); !errors.Is(err, crash) || attempts != want {
			t.Errorf("%#v was tried %d times, and gave %v", crash, attempts, err)
		}
	}
}

func TestOnlyAJobThatAnsweredIsAFailure(t *testing.T) {
	pool, hasty := NewPool(Limits{Memory: 256 << 20}), NewPool(Limits{Timeout: 100 * time.Millisecond})
	defer pool.Close()
	for what, in := range map[string]*Pool{"recurse": pool, "hoard": pool, "panic": pool, "killed": pool, "hang": hasty, "fail": pool} {
		_, err := job.Run(t.Context(), in, what)
		answered := what == "fail"
		if errors.As(err, new(*Failure)) != answered || errors.As(err, new(*Crash)) == answered {
			t.Errorf("%s gave the %T %v", what, err, err)
		}
	}
}

func TestAServiceErrorKeepsItsTypeThroughTheWorker(t *testing.T) {
	pool := NewPool(Limits{})
	defer pool.Close()
	refusals := map[int]error{1: fs.ErrNotExist, 2: fs.ErrPermission}
	_, err := job.Run(t.Context(), pool, "ask twice", double.Offer(func(n int) (int, error) { return 0, refusals[n] }))
	if !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || err.Error() != "the second question failed" {
		t.Errorf("got %v, which must wrap the one error that the job passed on", err)
	}
}
