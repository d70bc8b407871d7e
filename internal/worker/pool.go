package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The defaults of Limits.
const (
	DefaultMemory  = 1 << 30
	DefaultTimeout = 2 * time.Minute
)

const (
	idleLifetime = 30 * time.Second
	// slowAfter is when a job stops counting against the cores, so that a few
	// endless ones cannot hold up the rest.
	slowAfter = time.Second
	// overflow is how many processes there may be for each core.
	overflow = 4
)

// Limits caps each job. Zero means the default.
type Limits struct {
	Memory  int64
	Timeout time.Duration
}

// Pool starts workers on demand and ends them when idle.
type Pool struct {
	limits    Limits
	cores     chan struct{}
	processes chan struct{}

	mu               sync.Mutex // guards the rest
	idle             []*process
	busy             map[*process]struct{}
	closed, policing bool
}

// NewPool gives a pool with no process yet.
func NewPool(limits Limits) *Pool {
	cores := min(runtime.GOMAXPROCS(0), 8)
	return &Pool{
		limits:    Limits{cmp.Or(limits.Memory, DefaultMemory), cmp.Or(limits.Timeout, DefaultTimeout)},
		busy:      map[*process]struct{}{},
		cores:     make(chan struct{}, cores),
		processes: make(chan struct{}, cores*overflow),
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

// Crash is a worker that died of its input.
type Crash struct{ Cause string }

func (c *Crash) Error() string { return c.Cause }

func (p *Pool) with(ctx context.Context, use func(*Link) error) error {
	for i, slots := range []chan struct{}{p.processes, p.cores} {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return fmt.Errorf("waiting for a free worker: %w", ctx.Err())
		}
		release := sync.OnceFunc(func() { <-slots })
		defer release()
		if i == 1 {
			defer time.AfterFunc(slowAfter, release).Stop()
		}
	}
	proc, err := p.take()
	if err != nil {
		return err
	}
	jobCtx, cancel := context.WithTimeout(ctx, p.limits.Timeout)
	defer cancel()
	spare := context.AfterFunc(jobCtx, proc.kill)
	idle := p.police(proc)
	err = use(proc.link)
	idle()
	answered := err == nil || isFailure(err)
	if spare() && answered && !proc.overBudget.Load() {
		p.put(proc)
		return err
	}
	proc.stop()
	switch {
	case answered:
		return err
	case ctx.Err() != nil:
		return fmt.Errorf("rendering was stopped: %w", ctx.Err())
	case jobCtx.Err() != nil:
		return &Crash{fmt.Sprintf("rendering took over %s; look for an endless loop, or raise --render-timeout", p.limits.Timeout)}
	}
	return proc.explain(err, p.limits)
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

type process struct {
	cmd    *exec.Cmd
	link   *Link
	pipes  []io.Closer
	stderr lastWords
	exited chan struct{}
	expiry *time.Timer
	// overBudget is set when the pool ended it for its memory.
	overBudget atomic.Bool
}

func start(limits Limits) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program to start a worker: %w", err)
	}
	if runtime.GOOS == "linux" { // this stays the running program when the file is replaced
		self = "/proc/self/exe"
	}
	proc := &process{cmd: exec.Command(self), exited: make(chan struct{})} //nolint:gosec,noctx // our own binary; the pool ends it
	proc.cmd.Args = []string{"penstock-worker"}
	proc.cmd.Env = []string{fmt.Sprintf("%s=%d", envMemory, limits.Memory), "PATH=", "GOMAXPROCS=2"}
	proc.cmd.Stderr = &proc.stderr
	in, inErr := proc.cmd.StdinPipe()
	out, outErr := proc.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	if err := proc.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	proc.link, proc.pipes = newLink(out, in), []io.Closer{in, out}
	go func() {
		_ = proc.cmd.Wait() // explain reads the exit status
		close(proc.exited)
	}()
	return proc, nil
}

func (p *process) kill() { _ = p.cmd.Process.Kill() }

func (p *process) stop() {
	p.kill()
	<-p.exited
	for _, pipe := range p.pipes {
		_ = pipe.Close()
	}
}

// explain says why a worker died. It quotes none of its output, which may hold decrypted data.
func (p *process) explain(linkErr error, limits Limits) error {
	switch said := p.stderr.text; {
	case strings.Contains(said, "stack overflow"), strings.Contains(said, "stack exceeds"):
		return &Crash{"rendering recursed without end; look for a YAML anchor, template or base that includes itself"}
	case p.cmd.ProcessState.ExitCode() == exitOverMemory, p.overBudget.Load(), strings.Contains(said, "out of memory"):
		return &Crash{fmt.Sprintf("rendering needed over %d MiB of memory; make the input smaller, or raise --render-memory", limits.Memory>>20)}
	case p.cmd.ProcessState.Exited():
		return &Crash{"the renderer crashed on this input; run it with kustomize or helm to find the file at fault"}
	}
	return fmt.Errorf("the render worker ended (%s): %w", p.cmd.ProcessState, linkErr)
}

// lastWords keeps what a worker printed from its fatal error on.
type lastWords struct{ text string }

func (w *lastWords) Write(p []byte) (int, error) {
	if !strings.Contains(w.text, "fatal error:") {
		w.text = w.text[max(0, len(w.text)-512):] + string(p)
	}
	return len(p), nil
}
