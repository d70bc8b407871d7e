package clusters

import (
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// Cluster is all that one entry point leads to.
type Cluster struct {
	// Entry is the entry point's directory in the source.
	Entry string
	// Whole is set if the entry point is a cluster's own, and not some part of one.
	Whole bool
	// Units come parents first.
	Units []*Unit
	// Assumed are the sources that nothing defines, and that are taken to be this repository.
	Assumed []validation.Ref
	// Automations are those whose files could be searched for image markers.
	Automations []*Automation
	// Generators says what each ArtifactGenerator makes.
	Generators map[validation.Ref]Generated
	// Injector is the object that adds variables to Kustomizations as they are admitted, or nil.
	Injector *Rendered
	// Addresses are those of the repository itself, as checkout.Address spells them.
	Addresses []string

	// isSure is set if the entry point is declared as one, or lies where clusters do.
	isSure bool
	files  *tree
	// behindFailures are the files and directories that its failed builds lead to.
	behindFailures []string
}

// Unit is the render of one Kustomization or HelmRelease, or of an entry point that none applies.
type Unit struct {
	// Owner is nil for an entry point.
	Owner   *Rendered
	Objects []*Rendered
	// Rendered is set if Objects is all that there is.
	Rendered bool
	// LacksValues is set if a chart was rendered without some values or lookups that the cluster may have.
	LacksValues bool
	// Fault is why the render failed, if that is the repository's fault.
	Fault *Fault
	// Omitted are the broken parts of the source that a salvaged unit's Objects were built without.
	Omitted []string
	// Unchecked says what could not be rendered, and why.
	Unchecked []string
	// Remotes are the URLs of remote bases.
	Remotes []string
	// Sensitive are the values from Secrets that went into it.
	Sensitive []string

	tree *tree
	read []string
	// laterFaults are those that salvaging met after Fault.
	laterFaults []*Fault
	// chartDir is where in tree a HelmRelease has its chart.
	chartDir string
	// asksForAPIs is set for a chart that may look at what the cluster serves, and sawAPIs counts the CRDs' that it was told of.
	asksForAPIs bool
	sawAPIs     int
	// inputs identifies all that the render depends on.
	inputs string
}

// Fault is a failed render.
type Fault struct {
	validation.Finding

	// At is where the cause lies. If it is zero, that is Field of the unit's owner.
	At Place
}

// Rendered is one rendered object.
type Rendered struct {
	validation.Object
	kustomize.Trace

	Unit  *Unit
	Marks flux.Marks
	// Target is empty for the cluster itself, and else tells apart the remote ones.
	Target string
	// Hook is set for a chart's hook.
	Hook bool

	sum [sha256.Size]byte
}

// Objects gives every object of the cluster, parents first.
func (c *Cluster) Objects() []*Rendered {
	var all []*Rendered
	for _, u := range c.Units {
		all = append(all, u.Objects...)
	}
	return all
}

// Faults says why the unit, or some of its objects, could not be applied as rendered.
func (u *Unit) Faults() []string {
	var faults []string
	if f := u.Fault; f != nil && f.At.File != "" {
		faults = append(faults, fmt.Sprintf("%s:%d: %s", f.At.File, f.At.Line, f.Message))
	} else if f != nil {
		faults = append(faults, f.Message)
	}
	for _, o := range u.Objects {
		for _, name := range o.Undefined {
			faults = append(faults, fmt.Sprintf("%s: ${%s} has no value and no default", o.Ref(), name))
		}
		if o.Fault != "" {
			faults = append(faults, fmt.Sprintf("%s: %s", o.Ref(), o.Fault))
		}
	}
	return faults
}

// BuildFaults gives Fault, if there is one, and any that lie behind it.
func (u *Unit) BuildFaults() []*Fault {
	if u.Fault == nil {
		return nil
	}
	return append([]*Fault{u.Fault}, u.laterFaults...)
}

// IsSalvaged reports whether the unit has objects although its build fails.
func (u *Unit) IsSalvaged() bool { return len(u.Omitted) > 0 }

// FromChart reports whether a HelmRelease renders the unit.
func (u *Unit) FromChart() bool { return u.Owner != nil && u.Owner.Kind() == validation.HelmRelease }

// ReadsCheckout reports whether the unit's source is on disk, as opposed to fetched or out of sight.
func (u *Unit) ReadsCheckout() bool { return u.tree != nil && u.tree.shown != nil }

// Partial reports whether the cluster's object may hold more, or other, than the repository's.
func (o *Rendered) Partial() bool { return o.Marks.Partial() }

// Unowned gives the object without the labels that name its Kustomization.
func (o *Rendered) Unowned() validation.Object {
	object, metadata, labels := maps.Clone(o.Object), maps.Clone(o.Map("metadata")), maps.Clone(o.Map("metadata.labels"))
	for key := range kustomize.OwnerLabels("", "") {
		delete(labels, key)
	}
	if metadata == nil {
		return object
	}
	object["metadata"], metadata["labels"] = map[string]any(metadata), map[string]any(labels)
	if len(labels) == 0 {
		delete(metadata, "labels")
	}
	return object
}

// Sum identifies the object's content.
func (o *Rendered) Sum() [sha256.Size]byte { return o.sum }
