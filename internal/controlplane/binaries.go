package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const kubernetesVersion = "1.34"

// locate looks in KUBEBUILDER_ASSETS, then on PATH, then installs from
// conda-forge if micromamba is there, and else leaves it to envtest's download.
func locate(ctx context.Context, env *envtest.Environment, progress io.Writer) error {
	if os.Getenv("KUBEBUILDER_ASSETS") != "" {
		return nil
	}
	server, serverErr := exec.LookPath("kube-apiserver")
	if etcd, err := exec.LookPath("etcd"); err == nil && serverErr == nil {
		env.ControlPlane.GetAPIServer().Path, env.ControlPlane.Etcd = server, &envtest.Etcd{Path: etcd}
		return nil
	}
	bin, err := conda(ctx, progress, "kubernetes-server="+kubernetesVersion+".3", "kubernetes-client", "etcd")
	if errors.Is(err, exec.ErrNotFound) {
		env.DownloadBinaryAssets, env.DownloadBinaryAssetsVersion = true, "v"+kubernetesVersion+".1"
		env.BinaryAssetsDirectory, err = envtest.SetupEnvtestDefaultBinaryAssetsDirectory()
		return err
	}
	env.BinaryAssetsDirectory = bin
	return err
}

// conda installs conda-forge packages into the user's cache, once, and gives the
// directory of their programs. Without micromamba the error is exec.ErrNotFound.
func conda(ctx context.Context, progress io.Writer, packages ...string) (bin string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "penstock", "controlplane")
	if err := os.MkdirAll(filepath.Dir(prefix), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(prefix + ".lock") // test packages start side by side
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	bin, complete := filepath.Join(prefix, "bin"), filepath.Join(prefix, "complete")
	if _, err := os.Stat(complete); err == nil {
		return bin, nil
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return "", err
	}
	_, _ = fmt.Fprintf(progress, "Installing %v into %s\n", packages, prefix)
	args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"}, packages...)
	if output, err := exec.CommandContext(ctx, micromamba, args...).CombinedOutput(); err != nil { //nolint:gosec // our own arguments
		return "", fmt.Errorf("installing %v with micromamba: %w\n%s", packages, err, output)
	}
	return bin, os.WriteFile(complete, nil, 0o600)
}
