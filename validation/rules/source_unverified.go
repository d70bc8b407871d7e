package rules

import (
	"slices"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "source-unverified",
		Summary: "a source's signature is not checked",
		Explanation: "A GitRepository, an OCIRepository, and a chart from a HelmRepository must have `verify`. " +
			"Only OCI charts can be verified, so a chart from an HTTP repository needs an exemption. Buckets have no signatures and are not judged.",
		Default: validation.Off,
		Policy:  true,
		Kinds:   []validation.Kind{validation.GitRepository, validation.OCIRepository, validation.HelmRelease, validation.HelmChart},
		Check: func(s *validation.Subject) {
			spec := chartSpec(s.Object)
			if slices.Contains(chartUsers, s.Object.Kind()) && s.Object.String(spec+"sourceRef.kind") != validation.HelmRepository.Name {
				return
			}
			if !s.Object.Has(spec + "verify") {
				s.Fault(spec+"verify", "the policy requires a signature check", "sign the source, and set "+spec+"verify")
			}
		},
	})
}
