// Package config holds Penstock's manifests. `penstock install` builds the same
// directories that kustomize does: config/full and config/gate.
package config

import (
	"embed"
	"fmt"
	"io/fs"
	"runtime/debug"
)

//go:generate go tool controller-gen crd:maxDescLen=0 output:crd:dir=crd paths=github.com/fluxcd/source-controller/api/v1 paths=github.com/fluxcd/kustomize-controller/api/v1 paths=github.com/fluxcd/helm-controller/api/v2

const (
	// Name is the name of the Deployment, its accounts and roles, and the webhook configuration.
	Name = "penstock"
	// Namespace is where the manifests put Penstock.
	Namespace = "penstock-system"
	// CASecret is the Secret that holds the webhook's CA.
	CASecret = "penstock-ca"
)

//go:embed base cert-manager crd full gate
var files embed.FS

// Files gives the manifests.
func Files() fs.FS { return files }

// Mode is what a replica does. It implements pflag.Value.
type Mode string

// Gate runs only the webhooks, in front of Flux. Full adds the reconcilers, in its place.
const (
	Full Mode = "full"
	Gate Mode = "gate"
)

func (m *Mode) String() string { return string(*m) }

// Type names the flag's values.
func (*Mode) Type() string { return "full|gate" }

// Set checks and takes a flag's value.
func (m *Mode) Set(value string) error {
	if Mode(value) != Full && Mode(value) != Gate {
		return fmt.Errorf("use %s or %s", Full, Gate)
	}
	*m = Mode(value)
	return nil
}

// version is set by the linker in a release build.
var version string

// Version gives this build's version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	} else if version == "" {
		return "dev"
	}
	return version
}
