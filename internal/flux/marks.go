package flux

import (
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

// markPrefix starts the labels and annotations by which an object tells its Kustomization how to treat it.
const markPrefix = validation.KustomizeGroup + "/"

// resourcePolicy is the annotation by which an object tells Helm never to delete it.
const resourcePolicy = "helm.sh/resource-policy"

// Marks are what an object's labels and annotations ask of whoever applies it.
type Marks struct {
	// LeftAlone is reconcile: disabled, or ssa: Ignore. The object is neither written nor deleted.
	LeftAlone bool
	// IfNotPresent is ssa: IfNotPresent. The object is created, and never updated.
	IfNotPresent bool
	// Merge is ssa: Merge. Fields that kubectl added stay.
	Merge bool
	// Force is force: enabled. The object may be recreated to change an immutable field.
	Force bool
	// NoPrune, NoDecrypt and NoSubstitute are prune, decrypt and substitute: disabled.
	NoPrune, NoDecrypt, NoSubstitute bool
	// HelmKeep is helm.sh/resource-policy: keep.
	HelmKeep bool
	// SetsMode is set if the object has an ssa or reconcile mark of any value.
	// Applying it would overwrite such a mark on the live object.
	SetsMode bool
}

// MarksOf reads an object's marks. As in Flux, a mark counts as a label or as an
// annotation, whatever the other says, and the case of its value does not matter.
func MarksOf(labels, annotations map[string]string) Marks {
	is := func(name, value string) bool {
		return strings.EqualFold(labels[markPrefix+name], value) || strings.EqualFold(annotations[markPrefix+name], value)
	}
	has := func(name string) bool { return labels[markPrefix+name] != "" || annotations[markPrefix+name] != "" }
	return Marks{
		LeftAlone:    is("reconcile", "disabled") || is("ssa", "ignore"),
		IfNotPresent: is("ssa", "ifnotpresent"),
		Merge:        is("ssa", "merge"),
		Force:        is("force", "enabled"),
		NoPrune:      is("prune", "disabled"),
		NoDecrypt:    is("decrypt", "disabled"),
		NoSubstitute: is("substitute", "disabled"),
		HelmKeep:     strings.EqualFold(strings.TrimSpace(annotations[resourcePolicy]), "keep"),
		SetsMode:     has("ssa") || has("reconcile"),
	}
}

// IsMarkToKeep reports whether a label or an annotation asks that its object never be deleted.
func IsMarkToKeep(key, value string) bool {
	marks := MarksOf(nil, map[string]string{key: value})
	return marks.NoPrune || marks.HelmKeep
}

// Partial reports whether the live object is meant to differ from its manifest.
func (m Marks) Partial() bool { return m.LeftAlone || m.IfNotPresent || m.Merge }
