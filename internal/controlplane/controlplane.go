// Package controlplane runs a real kube-apiserver and etcd on loopback, for
// `penstock dev` and the tests. There is no kubelet and no controller manager.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const kubernetesVersion = "1.34"

// Plane is a running control plane.
type Plane struct {
	*envtest.Environment

	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
}

// Start starts a control plane, getting its binaries first if need be. Its kubeconfig goes in dir.
func Start(ctx context.Context, dir string, progress io.Writer) (*Plane, error) {
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute}
	if err := locate(ctx, env, progress); err != nil {
		return nil, err
	}
	// With its keys in dir, the API server can be stopped and started again.
	env.ControlPlane.GetAPIServer().CertDir = dir
	// The default range has room for 254 Services.
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.0.0.0/16").Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").Set("shutdown-watch-termination-grace-period", "1s")
	if _, err := env.Start(); err != nil {
		return nil, fmt.Errorf("starting kube-apiserver and etcd (set KUBEBUILDER_ASSETS to a directory that has both): %w", err)
	}
	p := &Plane{env, filepath.Join(dir, "kubeconfig")}
	if err := os.WriteFile(p.Kubeconfig, env.KubeConfig, 0o600); err != nil {
		return nil, errors.Join(err, env.Stop())
	}
	return p, nil
}

// Admin gives an administrator's configuration.
func (p *Plane) Admin() *rest.Config { return rest.CopyConfig(p.Config) }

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
	bin, err := Conda(ctx, "controlplane", progress, "kubernetes-server="+kubernetesVersion+".3", "kubernetes-client", "etcd")
	if errors.Is(err, exec.ErrNotFound) {
		env.DownloadBinaryAssets, env.DownloadBinaryAssetsVersion = true, "v"+kubernetesVersion+".1"
		env.BinaryAssetsDirectory, err = envtest.SetupEnvtestDefaultBinaryAssetsDirectory()
		return err
	}
	env.BinaryAssetsDirectory = bin
	return err
}

// Conda installs conda-forge packages into the user's cache, once, and gives the
// directory of their programs. Without micromamba the error is exec.ErrNotFound.
func Conda(ctx context.Context, name string, progress io.Writer, packages ...string) (bin string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "penstock", name)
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

// FreeAddress gives a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	// The kernel may give a port that was just closed to any outgoing connection, so stay below its range.
	var err error
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 10_000+rand.IntN(20_000)) //nolint:gosec // not a secret
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
