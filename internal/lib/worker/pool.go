package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

// The defaults of Limits.
const (
	DefaultMemory  = 1 << 30
	DefaultTimeout = 2 * time.Minute
)

// CommandRetries is the Limits.Retries of a command.
const CommandRetries = 5

// CommandGCPercent trades memory for time, as suits a command that someone waits for. A worker's memory limit still holds.
const CommandGCPercent = 400

const (
	idleLifetime = 30 * time.Second
	// answerShare is the part of the memory limit that a job may send back, since the parent keeps that.
	answerShare = 8
	// largeAnswer ends a worker after its job. It would keep its heap, and the parent a buffer of the answer's size.
	largeAnswer = 16 << 20
)

// Limits caps each job. Zero means the default.
type Limits struct {
	Memory  int64
	Timeout time.Duration
	// Retries is how often a job is repeated at once after it was ended for others' memory. It is for a command, which has no later run.
	Retries int
	// GCPercent is a worker's GOGC.
	GCPercent int
}

// Pool starts workers on demand and ends them when idle.
type Pool struct {
	limits Limits
	turns  turns

	mu               sync.Mutex // guards the rest
	idle             []*process
	busy             map[*process]struct{}
	closed, policing bool
}

// NewPool gives a pool with no process yet.
func NewPool(limits Limits) *Pool {
	limits.Memory, limits.Timeout = cmp.Or(limits.Memory, DefaultMemory), cmp.Or(limits.Timeout, DefaultTimeout)
	return &Pool{
		limits: limits,
		busy:   map[*process]struct{}{},
		turns:  turns{cores: min(runtime.GOMAXPROCS(0), 8)},
	}
}

// Limits gives what caps each job.
func (p *Pool) Limits() Limits { return p.limits }

// Warm starts a worker for each core that has none, so that they load while the caller prepares their jobs.
func (p *Pool) Warm() {
	p.mu.Lock()
	lacking := p.turns.cores - len(p.idle) - len(p.busy)
	p.mu.Unlock()
	for range lacking {
		proc, err := start(p.limits)
		if err != nil {
			return // the first job meets the same fault, and reports it
		}
		p.put(proc)
	}
}

// Close ends the idle workers, and each busy one when its job ends.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, proc := range idle {
		proc.stop()
	}
}

var errEvicted = errors.New("the job had to make room")

// with lends a worker to use, as often as it takes to get an attempt that is not evicted.
func (p *Pool) with(ctx context.Context, use func(*Link) error) error {
	return repeat(p.limits.Retries, func(isRepeat bool) error { return p.attempt(ctx, isRepeat, use) })
}

func repeat(retries int, attempt func(isRepeat bool) error) error {
	for isRepeat := false; ; isRepeat = true {
		err := attempt(isRepeat)
		crash, hasCrashed := errors.AsType[*Crash](err)
		if hasCrashed && crash.CrowdedOut && retries > 0 {
			retries--
		} else if !errors.Is(err, errEvicted) {
			return err
		}
	}
}

// attempt lends a worker to use, and takes it back if it is still sound.
func (p *Pool) attempt(ctx context.Context, isRepeat bool, use func(*Link) error) error {
	turn, err := p.turns.await(ctx, isRepeat)
	if err != nil {
		return err
	}
	defer p.turns.end(turn)
	proc, err := p.take()
	if err != nil {
		return &Crash{Cause: err.Error()}
	}
	jobCtx, cancel := context.WithTimeout(ctx, p.limits.Timeout)
	defer cancel() // after a panic in use, this ends the worker
	defer context.AfterFunc(turn.evicted, cancel)()
	callOffKill := context.AfterFunc(jobCtx, proc.kill)
	allowed := p.limits.Memory / answerShare
	proc.answers.N = allowed
	err = p.policed(proc, use)
	killed := !callOffKill() || proc.endedHolding.Load() > 0
	answered := err == nil || isFailure(err)
	isSpent := allowed-proc.answers.N > largeAnswer
	if answered && !killed && !isSpent {
		p.put(proc)
		return err
	}
	proc.stop()
	switch {
	case answered:
		return err
	case ctx.Err() != nil:
		return fmt.Errorf("rendering was stopped: %w", ctx.Err())
	case errors.Is(jobCtx.Err(), context.DeadlineExceeded):
		return overLimit("rendering took over %s; look for an endless loop, or raise --render-timeout", p.limits.Timeout)
	case turn.evicted.Err() != nil:
		return errEvicted
	}
	return proc.explain(err, p.limits)
}

func (p *Pool) policed(proc *process, use func(*Link) error) error {
	defer p.police(proc)()
	return use(proc.link)
}

func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	for len(p.idle) > 0 {
		proc := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		proc.expiry.Stop()
		select {
		case <-proc.exited:
			proc.stop()
		default:
			p.mu.Unlock()
			return proc, nil
		}
	}
	p.mu.Unlock()
	return start(p.limits)
}

func (p *Pool) put(proc *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		proc.stop()
		return
	}
	p.idle = append(p.idle, proc)
	proc.expiry = time.AfterFunc(idleLifetime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if at := slices.Index(p.idle, proc); at >= 0 {
			p.idle = slices.Delete(p.idle, at, at+1)
			proc.stop()
		}
	})
}
