package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "ref-ambiguous",
		Summary: "spec.ref has several selectors, or a GitRepository has none",
		Explanation: "Only one selector counts. For Git the order is `commit`, `name`, `tag`, `semver`, `branch`; for OCI it is " +
			"`digest`, `semver`, `tag`. A `branch` beside a `commit` and a `tag` beside a `digest` are fine.\n\n" +
			"A GitRepository with no ref follows `master`, not the repository's default branch.",
		Default: validation.Warn,
		Kinds:   []validation.Kind{validation.GitRepository, validation.OCIRepository},
		Check:   checkAmbiguousRef,
	})
}

func checkAmbiguousRef(s *validation.Subject) {
	selectors := selectorsOf(s.Object)
	if len(selectors) == 0 {
		if s.Object.Kind() == validation.GitRepository {
			s.Fault("spec.ref", "with no ref, the branch is master, whatever the repository's default is", "set spec.ref.branch")
		}
		return
	}
	winner := selectors[0]
	companion := map[string]string{"commit": "branch", "digest": "tag"}[winner]
	if losers := slices.DeleteFunc(selectors[1:], func(name string) bool { return name == companion }); len(losers) > 0 {
		s.Fault("spec.ref."+losers[0], fmt.Sprintf("%s wins over %s", winner, strings.Join(losers, " and ")), "keep only the selector that you mean")
	}
}
