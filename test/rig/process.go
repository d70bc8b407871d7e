package rig

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/client-go/rest"

	"github.com/penstock-dev/penstock/config"
	"github.com/penstock-dev/penstock/internal/kube"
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

// Replica is a running `penstock run`.
type Replica struct {
	*Process
	ReplicaOptions

	HealthAddr, MetricsAddr string
}

// ReplicaOptions say how to run one. The zero value serves the cluster's webhook with the rights of config/.
type ReplicaOptions struct {
	Flags, Env                            []string
	WebhookAddr, StorageAddr, StoragePath string
	Credentials                           *rest.Config
}

// Run starts a replica with the flags, and waits until it is ready.
func (c *Cluster) Run(t T, flags ...string) *Replica {
	t.Helper()
	return c.RunWith(t, ReplicaOptions{Flags: flags})
}

// RunWith starts a replica and waits until it is ready. Pass an ended replica's options to restart it in place.
func (c *Cluster) RunWith(t T, o ReplicaOptions) *Replica {
	t.Helper()
	o.WebhookAddr, o.StorageAddr = cmp.Or(o.WebhookAddr, c.WebhookAddr), cmp.Or(o.StorageAddr, FreeAddress(t))
	o.StoragePath = cmp.Or(o.StoragePath, filepath.Join(t.TempDir(), "artifacts"))
	if o.Credentials == nil {
		o.Credentials = c.ControllerConfig(t)
	}
	r := &Replica{ReplicaOptions: o, HealthAddr: FreeAddress(t), MetricsAddr: FreeAddress(t)}
	r.Process = Spawn(t, o.Env, Binary(t), append([]string{
		"run", "--kubeconfig", WriteFile(t, "kubeconfig", Kubeconfig(t, o.Credentials)), "--webhook-addr", o.WebhookAddr, "--health-addr", r.HealthAddr,
		"--metrics-addr", r.MetricsAddr, "--storage-addr", o.StorageAddr, "--storage-path", o.StoragePath,
	}, o.Flags...)...)
	Eventually(t, func() error {
		if r.Exited() {
			t.Fatalf("penstock run ended:\n%s", r.Log())
		}
		_, err := Fetch(t.Context(), "http://"+r.HealthAddr+"/readyz")
		return err
	})
	return r
}

// ExpireLease spares a test the wait that follows a leader's death.
func (c *Cluster) ExpireLease(t T) {
	t.Helper()
	c.Patch(t, kube.NewRef("coordination.k8s.io/v1", "Lease", config.Namespace, config.Name), `{"spec": {"holderIdentity": ""}}`)
}

// Metric sums the series whose line starts with prefix, such as `name{label="value"`.
func (r *Replica) Metric(t T, prefix string) float64 {
	t.Helper()
	page, err := Fetch(t.Context(), "http://"+r.MetricsAddr+"/metrics")
	Must(t, err)
	sum := 0.0
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			sum += value
		}
	}
	return sum
}

// Fetch gives the body of a URL that answers 200.
func Fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return body, err
}
