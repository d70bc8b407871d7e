package rules

import (
	"fmt"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "provider-mismatch",
		Summary: "spec.provider and the Secret disagree about a GitHub App",
		Explanation: "`provider: github` means a GitHub App, not any repository on GitHub. Its Secret holds `githubAppID`, " +
			"`githubAppPrivateKey` and the installation. A personal or deploy token needs no provider.\n\n" +
			"The other way round, a Secret with a GitHub App's keys is refused without the provider.",
		Default: validation.Deny,
		Kinds:   []validation.Kind{validation.GitRepository},
		Check:   checkProvider,
	})
}

func checkProvider(s *validation.Subject) {
	const fix = "remove spec.provider to use a token or no credentials, or make the Secret with: flux create secret githubapp"
	github := s.Object.String("spec.provider") == "github"
	if github && s.Object.String("spec.secretRef.name") == "" {
		s.Fault("spec.provider", "provider github needs a Secret with a GitHub App's keys, and none is named", fix)
	}
	if !github && !isGeneric(s.Object) {
		return
	}
	switch c := secretAt(s, "spec.secretRef.name"); {
	case c == nil:
	case github && !c.has("githubAppPrivateKey"):
		s.Fault("spec.provider", fmt.Sprintf("provider github needs a GitHub App's keys, and %s has no githubAppPrivateKey", c), fix)
	case !github && c.has("githubAppID"):
		c.fault("there are a GitHub App's keys, but spec.provider is not github", "set spec.provider: github")
	}
}
