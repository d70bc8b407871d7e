package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "two-owners",
		Summary: "two Kustomizations apply one object",
		Explanation: "Each takes the object from the other on every run, and either may prune it. If they render it differently, it " +
			"flips between the two forms, which is an error. If they agree, it is a warning. An object annotated " +
			"`kustomize.toolkit.fluxcd.io/ssa: IfNotPresent` or `Ignore` is not fought over, and passes.",
		Default:  validation.Deny,
		CI:       true,
		Rendered: true,
		Check:    checkOwners,
	})
}

func checkOwners(s *validation.Subject) {
	rivals := slices.SortedFunc(maps.Keys(s.Render.Rivals), func(a, b validation.Ref) int { return cmp.Compare(a.String(), b.String()) })
	for _, rival := range rivals {
		const fix = "take it out of one of the two, after annotating it kustomize.toolkit.fluxcd.io/prune: disabled"
		if both := fmt.Sprintf("%s and %s both apply it", rival, s.Render.By.Ref()); s.Render.Rivals[rival] {
			s.Fault("metadata.name", both+", in different forms", fix)
		} else {
			s.Warn("metadata.name", both, fix)
		}
	}
}
