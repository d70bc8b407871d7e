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
	"path/filepath"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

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

// tried has the addresses that FreeAddress has drawn. One that it gave out looks free until its taker has started.
var tried sync.Map

// FreeAddress gives a loopback address that nothing listens on, and never the same one twice.
func FreeAddress() (string, error) {
	// The kernel may give a port that was just closed to any outgoing connection, so stay below its range.
	err := errors.New("no loopback port is left")
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 10_000+rand.IntN(20_000)) //nolint:gosec // not a secret
		if _, isTried := tried.LoadOrStore(address, true); isTried {
			continue
		}
		var listener net.Listener
		listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", address)
		if err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
