package rules

import "github.com/penstock-dev/penstock/validation"

func init() {
	register(&validation.Rule{
		ID:      "namespace-missing",
		Summary: "a namespaced object has no namespace",
		Explanation: "Unlike kubectl, Flux has no default namespace. Set one on the object, with `namespace` in its " +
			"`kustomization.yaml`, or with `targetNamespace` on the Kustomization. A chart's objects get the release's.",
		Default:  validation.Deny,
		CI:       true,
		Rendered: true,
		Check: func(s *validation.Subject) {
			if r := s.Render; r.Namespaced && r.By.Kind() == validation.Kustomization && s.Object.Namespace() == "" {
				s.Fault("metadata", "it has no namespace, and its Kustomization gives it none", "set metadata.namespace, or spec.targetNamespace on the Kustomization")
			}
		},
	})
}
