package rules

import "github.com/penstock-dev/penstock/validation"

func init() {
	register(&validation.Rule{
		ID:      "prune-everything",
		Summary: "a Kustomization with prune renders nothing",
		Explanation: "Flux would delete everything that it has applied. Penstock's reconciler holds that, with the reason `PruneHeld`, " +
			"until the Kustomization is annotated `penstock.dev/allow-empty: \"true\"`.",
		Default:  validation.Warn,
		Rendered: true,
		Check: func(s *validation.Subject) {
			if s.Render.Empty && s.Object.Bool("spec.prune") && s.Object.Annotation("penstock.dev/allow-empty") != "true" {
				s.Fault("spec.path", "the path renders no objects, so all that it applied before would be pruned",
					`correct spec.path, or annotate the Kustomization penstock.dev/allow-empty: "true"`)
			}
		},
	})
}
