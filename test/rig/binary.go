package rig

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/penstock-dev/penstock/internal/lib/version"
)

// Root gives the directory of go.mod.
func Root(t T) string {
	t.Helper()
	root, err := moduleRoot()
	Must(t, err)
	return root
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	gomod, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(gomod))), err
})

// Binary gives the path of penstock, built from this checkout, with the race detector if the tests have it.
func Binary(t T) string {
	t.Helper()
	path, err := binary()
	Must(t, err)
	return path
}

// The binary has a fixed place, so that go build finds it up to date for the next test package.
var binary = sync.OnceValues(func() (string, error) {
	root, rootErr := moduleRoot()
	cache, cacheErr := os.UserCacheDir()
	if err := errors.Join(rootErr, cacheErr); err != nil {
		return "", err
	}
	args := []string{"build", "-tags=" + version.BuildTags, "-ldflags=-s -w"} // as a release is built
	if info, _ := debug.ReadBuildInfo(); info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	dir := filepath.Join(cache, "penstock", "test", fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, root, args))))
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	path := filepath.Join(dir, "penstock")
	build := exec.CommandContext(context.Background(), "go", append(args, "-o", path, "./cmd/penstock")...)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building penstock: %w\n%s", err, output)
	}
	return path, nil
})

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Run runs penstock to its end.
func Run(t T, args ...string) Output {
	t.Helper()
	return RunProgram(t, Binary(t), args...)
}

// RunProgram runs any program to its end.
func RunProgram(t T, program string, args ...string) Output {
	t.Helper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatalf("running %s: %v", program, err)
	}
	return Output{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}
