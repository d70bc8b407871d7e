package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Process is a program that runs until the test ends.
type Process struct {
	command *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Spawn starts a program, with env added to its environment.
func Spawn(t T, env []string, program string, args ...string) *Process {
	t.Helper()
	p := &Process{command: exec.CommandContext(context.Background(), program, args...), logPath: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	Must(t, err)
	defer func() { _ = log.Close() }()
	p.command.Env, p.command.Stdout, p.command.Stderr = append(os.Environ(), env...), log, log
	Must(t, p.command.Start())
	go func() {
		_ = p.command.Wait() // Stop gives the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic in a") {
			t.Fatalf("%s raced or panicked:\n%s", program, log)
		} else if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", filepath.Base(program), log[max(0, len(log)-4000):])
		}
	})
	return p
}

// PID gives the process's ID.
func (p *Process) PID() int { return p.command.Process.Pid }

// Log gives all that it has printed.
func (p *Process) Log() string {
	content, _ := os.ReadFile(p.logPath)
	return string(content)
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Kill ends it at once.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Stop asks it to end, and gives its exit code.
func (p *Process) Stop() int {
	p.Signal(syscall.SIGTERM)
	<-p.exited
	return p.command.ProcessState.ExitCode()
}

// Exited reports whether it has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}
