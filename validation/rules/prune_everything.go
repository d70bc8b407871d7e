package rules

import (
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "prune-everything",
		Summary: "a Kustomization with prune renders nothing",
		Explanation: "Flux would delete everything that it has applied. Penstock's reconciler holds that, with the reason `PruneHeld`, " +
			"until the Kustomization is annotated `" + flux.AllowEmpty + ": \"true\"`.",
		Default:  validation.Warn,
		Rendered: true,
		Check: func(s *validation.Subject) {
			if s.Render.Empty && s.Object.Bool("spec.prune") && !flux.AllowsEmpty(s.Object) {
				s.Fault("spec.path", "the path renders no objects, so all that it applied before would be pruned",
					`correct spec.path, or annotate the Kustomization `+flux.AllowEmpty+`: "true"`)
			}
		},
	})
}
