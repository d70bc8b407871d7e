package lifecycle

import (
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

func TestWhyDoesNotBlameAShortIntervalForAFailure(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t) // with Flux's CRDs and no gate, as before an install
	c.Apply(t, "", components(t))
	source := rig.Ref("GitRepository", fluxNamespace, "fleet")
	rig.Eventually(t, func() error {
		_, err := c.Client.List(t.Context(), source.Kind, "", "")
		return err
	})
	c.Apply(t, fluxNamespace, rig.GitRepository("fleet", "https://git.test/a", "interval: 1m, timeout: 2m"))
	for status, next := range map[string]string{"False": "correct the credentials", "Unknown": "spec.timeout: the interval (1m)"} {
		c.PatchStatus(t, source, `{"conditions": [{"type": "Ready", "status": "`+status+`", "reason": "AuthenticationFailed", "message": "401", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}`)
		rig.Must(t, rig.Holds(c.CLI(t, "why", "gitrepo/fleet").Stdout, "Next step: "+next))
	}
}
