package rules

import (
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "version-unpinned",
		Summary: "a source or chart follows a moving target",
		Explanation: "A commit, a digest, a tag other than `latest`, and an exact version are pinned. A branch and a range are not. " +
			"The repository that drives the cluster usually follows a branch, and needs an exemption.",
		Default: validation.Off,
		Policy:  true,
		Kinds:   []validation.Kind{validation.GitRepository, validation.OCIRepository, validation.HelmRelease, validation.HelmChart},
		Check:   checkPinned,
	})
}

func checkPinned(s *validation.Subject) {
	o := s.Object
	if slices.Contains(chartUsers, o.Kind()) {
		if spec := chartSpec(o); o.String(spec+"sourceRef.kind") == validation.HelmRepository.Name && !isExactVersion(o.String(spec+"version")) {
			s.Fault(spec+"version", "the policy requires an exact chart version", "write one, such as 1.2.3")
		}
		return
	}
	field, winner := "spec.ref", ""
	if selectors := selectorsOf(o); len(selectors) > 0 {
		field, winner = "spec.ref."+selectors[0], selectors[0]
	}
	switch value := o.String(field); {
	case winner == "commit", winner == "digest", winner == "tag" && value != "latest",
		winner == "semver" && isExactVersion(value), winner == "name" && strings.HasPrefix(value, "refs/tags/"):
	default:
		s.Fault(field, "the policy requires a pinned ref", "select a commit, digest, tag or exact version")
	}
}
