package helm

import (
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

// client gives the means to run flux or helm in the site's namespace, and to expect its output.
func (s *site) client(name string) func(command string, parts ...string) {
	program, home := rig.Tool(s, name), s.TempDir()
	return func(command string, parts ...string) {
		s.Helper()
		args := append([]string{"HOME=" + home, "KUBECONFIG=" + cluster.Kubeconfig, program, "--namespace", s.ns}, strings.Fields(command)...)
		out := rig.RunProgram(s, "env", args...)
		if err := rig.Holds(out.Stdout+out.Stderr, parts...); err != nil || out.Code != 0 {
			s.Fatalf("%s %s: %v\n%+v", name, command, err, out)
		}
	}
}

// These are the commands that helm.md says work.
func TestTheHelmAndFluxCLIsWorkOnARelease(t *testing.T) {
	t.Parallel()
	s := newSite(t, configTemplate)
	helm, flux := s.client("helm"), s.client("flux")
	ref := s.release("app", "")
	cluster.AwaitReady(t, ref)
	flux("reconcile helmrelease app --force", "applied revision 1.0.0")
	s.setValue(ref, "two")
	s.awaitHistory("app", "1:superseded 2:superseded 3:deployed")
	helm("list", "deployed", "app-1.0.0")
	helm("history app", "Install complete", "Upgrade complete")
	helm("get values app", "value: two")

	flux("suspend helmrelease app", "suspended")
	helm("rollback app 1 --force-conflicts", "Rollback was a success")
	s.awaitValue("app", "one")
	flux("resume helmrelease app", "applied revision 1.0.0")
	s.awaitValue("app", "two")
}

func TestTheFluxCLIResetsExhaustedRetries(t *testing.T) {
	t.Parallel()
	s := newSite(t, configTemplate, jobHook("migrate", "pre-install", ""))
	ref := s.release("app", "install: {remediation: {retries: 0}}")
	s.endJob("app-migrate", "one", false)
	s.awaitExhausted(ref)
	command := rig.Spawn(t, nil, rig.Tool(t, "flux"), "reconcile", "helmrelease", "app", "--reset", "--namespace", s.ns, "--kubeconfig", cluster.Kubeconfig)
	s.endJob("app-migrate", "one", true)
	rig.Eventually(t, func() error { return rig.Holds(command.Log(), "applied revision 1.0.0") })
}
