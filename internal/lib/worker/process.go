package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

type process struct {
	cmd    *exec.Cmd
	link   *Link
	pipes  []io.Closer
	stderr lastWords
	exited chan struct{}
	expiry *time.Timer
	// answers is the pipe from the worker, with what is left of the current job's allowance.
	answers io.LimitedReader
	// endedHolding is the memory that it held when the pool ended it for the shared budget, or zero.
	endedHolding atomic.Int64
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
	// On Windows, os/exec adds SYSTEMROOT.
	proc.cmd.Env = []string{fmt.Sprintf("%s=%d", envMemory, limits.Memory), "PATH=", "GOMAXPROCS=2"}
	if limits.GCPercent > 0 {
		proc.cmd.Env = append(proc.cmd.Env, fmt.Sprintf("GOGC=%d", limits.GCPercent))
	}
	proc.cmd.Stderr = &proc.stderr
	in, inErr := proc.cmd.StdinPipe()
	out, outErr := proc.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	if err := proc.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	proc.answers.R = out
	proc.link, proc.pipes = newLink(&proc.answers, in), []io.Closer{in, out}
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
func (p *process) explain(linkErr error, limits Limits) *Crash {
	said, held := p.stderr.text, p.endedHolding.Load()
	switch {
	case p.answers.N == 0:
		return overLimit("rendering gave over %d MiB; split the input, or raise --render-memory to %d times that", limits.Memory/answerShare>>20, answerShare)
	case strings.Contains(said, "stack overflow"), strings.Contains(said, "stack exceeds"):
		return &Crash{Cause: "rendering recursed without end; look for a YAML anchor, template or base that includes itself"}
	case held > limits.Memory, p.cmd.ProcessState.ExitCode() == exitOverMemory, strings.Contains(said, "out of memory"):
		return overLimit("rendering needed over %d MiB of memory; make the input smaller, or raise --render-memory", limits.Memory>>20)
	case held > 0:
		return &Crash{CrowdedOut: true, Cause: fmt.Sprintf("rendering was ended at %d MiB, because it and other renders together needed over %d MiB of memory; "+
			"it is tried again, and if this goes on, raise --render-memory", held>>20, limits.Memory>>20)}
	case strings.Contains(said, "number of previous names"):
		return &Crash{Cause: "kustomize cannot rename, move or patch an object whose name holds a comma; remove the comma"}
	case p.cmd.ProcessState.Exited():
		return &Crash{Cause: "the renderer crashed on this input; run it with kustomize or helm to find the file at fault"}
	}
	return &Crash{Cause: fmt.Sprintf("the render worker ended (%s): %v", p.cmd.ProcessState, linkErr)}
}

// lastWords keeps what a worker printed from its fatal error or panic on.
type lastWords struct{ text string }

func (w *lastWords) Write(p []byte) (int, error) {
	if !strings.Contains(w.text, "fatal error:") && !strings.Contains(w.text, "panic: ") {
		w.text = w.text[max(0, len(w.text)-512):] + string(p)
	} else if len(w.text) < 4096 { // the runtime prints its message in pieces
		w.text += string(p)
	}
	return len(p), nil
}
