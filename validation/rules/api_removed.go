package rules

import (
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "api-removed",
		Summary: "a beta version of Flux's API",
		Explanation: "Flux 2.9 and Penstock's reconcilers serve only `v1`, and `v2` for HelmRelease. An object in a beta version " +
			"is judged by the same rules, but an up-to-date cluster will not take it. `flux migrate -f .` rewrites a repository.",
		Default: validation.Warn,
		Kinds:   validation.FluxKinds(),
		Check: func(s *validation.Subject) {
			kind, written := s.Object.Kind(), s.Object.String("apiVersion")
			current := kind.Group + "/v1"
			if kind == validation.HelmRelease {
				current = kind.Group + "/v2"
			}
			if flux.IsPrerelease(written) {
				s.Fault("apiVersion", written+" is not served by current Flux", "use "+current+"; flux migrate -f . rewrites a repository")
			}
		},
	})
}
