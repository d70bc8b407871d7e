package rules

import (
	"fmt"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "sops-undecrypted",
		Summary: "an encrypted Secret is applied by a Kustomization that does not decrypt",
		Explanation: "`decryption` is not inherited: each Kustomization that renders a SOPS-encrypted Secret needs its own. " +
			"Without it, the Kustomization fails.",
		Default:  validation.Deny,
		CI:       true,
		Rendered: true,
		Check: func(s *validation.Subject) {
			by := s.Render.By
			if s.Object.Kind() == validation.Secret && s.Object.Has("sops.mac") && by.Kind() == validation.Kustomization && !by.Has("spec.decryption") {
				s.Fault("sops", fmt.Sprintf("it is encrypted with SOPS, and %s has no decryption", by.Ref()),
					"set spec.decryption on that Kustomization, with provider: sops and the key's secretRef")
			}
		},
	})
}
