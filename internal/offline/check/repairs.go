package check

import (
	"slices"

	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// A change is blamed neither for a build that fails in the base, nor for the faults that come to light when it repairs one.

// acrossObjects are the rules that a failed build silences on other objects than its own.
var acrossObjects = []string{ruleid.ReferenceMissing, "two-owners", "dependency-cycle", "release-clash", "crd-order", "values-reference"}

// hid reports whether a finding was there all along, behind a failed build that the change repairs.
func (b *baseline) hid(f finding, head *judgement) bool {
	if b == nil || f.object == nil || f.File == "" {
		return false
	}
	for _, failed := range b.cluster.Units {
		if failed.Fault == nil || !head.repairs(failed) {
			continue
		}
		wasUnseen := b.old(f.object) == nil && isBelow(f.object, failed)
		mayHaveBeenSilent := wasUnseen || (slices.Contains(acrossObjects, f.Rule) && b.hasAsItIs(f.object))
		isBesideTheRepair := f.File == failed.Fault.At.File && slices.Contains(b.lines(f.File), f.line)
		if mayHaveBeenSilent && (b.isUnchanged(f.File) || isBesideTheRepair) {
			return true
		}
	}
	return false
}

// ownerOf is zero for an entry point.
func ownerOf(u *clusters.Unit) validation.Ref {
	if u.Owner == nil {
		return validation.Ref{}
	}
	return u.Owner.Ref()
}

// repairs reports whether a failed unit of the base is still there, and now shows something that it hid.
func (j *judgement) repairs(failed *clusters.Unit) bool {
	at := slices.IndexFunc(j.cluster.Units, func(u *clusters.Unit) bool { return ownerOf(u) == ownerOf(failed) })
	if at < 0 {
		return failed.Owner == nil // a Kustomization has taken the entry point over
	}
	now := j.cluster.Units[at]
	if !now.IsSalvaged() {
		return now.Fault == nil
	}
	isBack := func(part string) bool { return !slices.Contains(now.Omitted, part) }
	return !failed.IsSalvaged() || slices.ContainsFunc(failed.Omitted, isBack)
}

// failsToo reports whether the base's render of a unit fails.
func (b *baseline) failsToo(u *clusters.Unit) bool {
	return b != nil && slices.ContainsFunc(b.cluster.Units, func(old *clusters.Unit) bool { return old.Fault != nil && ownerOf(old) == ownerOf(u) })
}

// failsOnFileOf reports whether a finding is about a broken manifest that the base's builds fail on too. The message
// does not tell, since its wording depends on what else the build holds.
func (b *baseline) failsOnFileOf(f finding) bool {
	if b == nil || f.Rule != ruleid.BuildFailed || kustomize.IsKustomizationFile(f.File) || !b.isUnchanged(f.File) {
		return false
	}
	isInFile := func(fault *clusters.Fault) bool { return fault.At.File == f.File && fault.At.Line == f.Line }
	return slices.ContainsFunc(b.cluster.Units, func(u *clusters.Unit) bool { return slices.ContainsFunc(u.BuildFaults(), isInFile) })
}

// maxDepth ends a climb among Kustomizations that apply each other.
const maxDepth = 32

// isBelow reports whether a unit of another revision leads to an object.
func isBelow(o *clusters.Rendered, other *clusters.Unit) bool {
	for depth := 0; o != nil && depth < maxDepth; o, depth = o.Unit.Owner, depth+1 {
		if other.Owner == nil || ownerOf(o.Unit) == ownerOf(other) {
			return true
		}
	}
	return false
}
