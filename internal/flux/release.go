package flux

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

// Release is where a HelmRelease installs.
type Release struct {
	Name string
	// Namespace is that of its objects, and Storage that of Helm's records.
	Namespace, Storage string
}

// ReleaseOf gives the release that a HelmRelease's spec asks for.
func ReleaseOf(o validation.Object) Release {
	name, target := o.Name(), o.String("spec.targetNamespace")
	if target != "" {
		name = target + "-" + name
	}
	return Release{
		Name:      StoredName(cmp.Or(o.String("spec.releaseName"), name)),
		Namespace: cmp.Or(target, o.Namespace()), Storage: cmp.Or(o.String("spec.storageNamespace"), o.Namespace()),
	}
}

// StoredName gives a release's name in storage. As in Flux, one over Helm's 53 characters ends in a hash.
func StoredName(name string) string {
	if len(name) <= 53 || strings.Contains(name, "${") { // with a variable, its length is not known yet
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:40], sum[:6])
}

// Key is the same for two releases that Helm would take for one, on the cluster that a HelmRelease writes to.
func (r Release) Key(of validation.Object) string { return r.Storage + "/" + r.Name + "/" + Target(of) }

// ByRelease finds the HelmReleases that ask for the release with a Key.
var ByRelease = &validation.Index{Kind: validation.HelmRelease, Key: func(o validation.Object) string { return ReleaseOf(o).Key(o) }}
