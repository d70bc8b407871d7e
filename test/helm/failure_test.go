package helm

import (
	"fmt"
	"testing"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// install gives a healthy release with the value "one".
func (s *site) install(name, spec string) {
	s.Helper()
	ref := s.release(name, spec)
	s.rollOut(name, "one")
	cluster.AwaitReady(s, ref)
}

func TestPendingReleaseOfAnotherToolIsUnlocked(t *testing.T) {
	t.Parallel()
	s := newSite(t, configTemplate)
	ref := s.release("app", "")
	cluster.AwaitReady(t, ref)
	stuck := s.stored("app")[0]
	stuck.Version, stuck.Info.Status = 2, "pending-upgrade"
	rig.Must(t, s.storage().Create(stuck))
	cluster.Request(t, ref)
	cluster.AwaitReady(t, ref, "app.v3")
	s.awaitHistory("app", "1:superseded 2:failed 3:deployed")
}

func TestHookTimeoutNeverPassesForHealthy(t *testing.T) {
	t.Parallel()
	s := newSite(t, appTemplate, jobHook("migrate", "pre-upgrade", "revision: '{{ .Release.Revision }}'"))
	s.install("app", "upgrade: {timeout: 1s}")
	ref := s.ref("HelmRelease", "app")
	s.setValue(ref, "two")
	cluster.Await(t, ref, func(o validation.Object) error {
		expect(t, "Ready while the old pods are healthy", engine.IsReady(o), false)
		return equal(o.Map("status")["upgradeFailures"], any(int64(2)))
	})
	cluster.AwaitFailed(t, ref, "UpgradeFailed", "pre-upgrade hook", "timed out after 1s")
	expect(t, "image", image(s.get("Deployment", "app")), "app:one")

	cluster.Patch(t, ref, `{"spec": {"upgrade": null}}`)
	cluster.AwaitCondition(t, ref, "Unknown", "timeout of 5m")
	cluster.Await(t, s.ref("Job", "app-migrate"), func(job validation.Object) error { // not the last attempt's, which is about to be replaced
		history := s.stored("app")
		newest := history[len(history)-1]
		return equal(fmt.Sprint(newest.Version, " ", newest.Info.Status), job.Annotation("revision")+" pending-upgrade")
	})
	s.endJob("app-migrate", "two", true)
	s.rollOut("app", "two")
	cluster.AwaitReady(t, ref, "UpgradeSucceeded")
}

func TestFailedInstallIsRetriedAsAnInstall(t *testing.T) {
	t.Parallel()
	s := newSite(t, configTemplate, jobHook("setup", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded"))
	ref := s.release("app", "install: {strategy: {name: RetryOnFailure, retryInterval: 1s}}")
	s.endJob("app-setup", "one", false)
	s.endJob("app-setup", "one", true)
	cluster.AwaitReady(t, ref, "InstallSucceeded")
	s.awaitHistory("app", "1:failed 2:deployed")
}

func TestWorkloadsPutBackByHandDoNotHeal(t *testing.T) {
	t.Parallel()
	s := newSite(t, appTemplate)
	s.install("app", "upgrade: {timeout: 1s}")
	ref := s.ref("HelmRelease", "app")
	s.setValue(ref, "two")
	cluster.AwaitFailed(t, ref, "timeout waiting for")
	cluster.Patch(t, s.ref("Deployment", "app"), `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "app:one"}]}}}}`)
	s.rollOut("app", "one")
	s.rollOut("app", "two")
	cluster.AwaitReady(t, ref, "app.v3")
	s.awaitHistory("app", "1:superseded 2:failed 3:deployed")
}

func TestARevisionEndsWithoutItsInputs(t *testing.T) {
	t.Parallel()
	s := newSite(t, appTemplate)
	values := rig.Secret("values", map[string]string{"values.yaml": "other: 1"})
	s.apply(values)
	s.install("heals", "upgrade: {timeout: 1s}, valuesFrom: [{kind: Secret, name: values}]")
	s.install("undone", "upgrade: {remediation: {remediateLastFailure: true}}, rollback: {disableWait: true}")
	heals, undone := s.ref("HelmRelease", "heals"), s.ref("HelmRelease", "undone")
	s.setValue(heals, "two")
	s.setValue(undone, "two")

	cluster.AwaitFailed(t, heals, "timeout waiting for")
	cluster.Delete(t, s.ref("Secret", "values"))
	cluster.AwaitFailed(t, heals, "ValuesError")
	s.rollOut("heals", "two")
	s.awaitHistory("heals", "1:superseded 2:deployed")
	expect(t, "Ready without its values", engine.IsReady(cluster.Reconcile(t, heals)), false)
	s.apply(values)
	cluster.AwaitReady(t, heals, "heals.v2")

	cluster.AwaitCondition(t, undone, "Unknown", "waiting for Deployment")
	cluster.Patch(t, undone, `{"spec": {"chart": {"spec": {"version": "9.x"}}, "upgrade": {"timeout": "1s"}}}`)
	s.awaitHistory("undone", "1:superseded 2:failed 3:deployed")
	s.awaitImage("Deployment", "undone", "app:one")
	cluster.AwaitFailed(t, undone, "SourceNotReady", "9.x")
}

func TestRollbackAndReset(t *testing.T) {
	t.Parallel()
	s := newSite(t, appTemplate, when("two", rig.ConfigMap("added", "x")))
	s.install("app", "upgrade: {timeout: 1s, remediation: {retries: 1}}, rollback: {disableWait: true}")
	ref := s.ref("HelmRelease", "app")
	s.setValue(ref, "two")
	s.awaitExhausted(ref)
	cluster.MakeHealthy(t, s.ref("Deployment", "app"))
	o := cluster.Reconcile(t, ref)
	expect(t, "reason", engine.Condition(o, "Ready").String("reason"), "RollbackSucceeded")
	expect(t, "failures", o.Map("status")["upgradeFailures"], any(int64(2)))
	s.awaitHistory("app", "1:superseded 2:failed 3:superseded 4:failed 5:deployed")
	expect(t, "image", image(s.get("Deployment", "app")), "app:one")
	s.expectAbsent(s.ref("ConfigMap", "added"))

	s.annotate(ref, "resetAt", "1")
	s.awaitHistory("app", "5:superseded 6:failed 7:superseded 8:failed 9:deployed")
	s.setValue(ref, "one")
	cluster.AwaitReady(t, ref, "app.v9")
}

func TestUninstallRemediationAndCleanup(t *testing.T) {
	t.Parallel()
	s := newSite(t, appTemplate, when("two", rig.ConfigMap("added", "x")))
	removed := s.release("removed", "install: {timeout: 1s, remediation: {retries: 1, remediateLastFailure: true}}")
	s.install("cleaned", "upgrade: {timeout: 1s, cleanupOnFail: true, remediation: {retries: 0}}")
	cleaned := s.ref("HelmRelease", "cleaned")
	s.setValue(cleaned, "two")
	s.awaitExhausted(cleaned)
	s.expectAbsent(s.ref("ConfigMap", "added"))
	s.rollOut("cleaned", "two")
	expect(t, "Ready without an object", engine.IsReady(cluster.Reconcile(t, cleaned)), false)
	s.awaitHistory("cleaned", "1:deployed 2:failed")

	expect(t, "failures", s.awaitExhausted(removed).Map("status")["installFailures"], any(int64(2)))
	s.awaitHistory("removed", "")
	s.expectAbsent(s.ref("Deployment", "removed"))
}

func TestWaitingReleasesDelayNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t, appTemplate)
	const dead = 25
	for i := range dead {
		s.release(fmt.Sprint("dead-", i), "timeout: 1h")
	}
	for i := range dead {
		cluster.AwaitCondition(t, s.ref("HelmRelease", fmt.Sprint("dead-", i)), "Unknown", "waiting for Deployment")
	}
	s.install("healthy", "")

	// Nor does a wait delay its own fix.
	s.setValue(s.ref("HelmRelease", "dead-0"), "two")
	s.rollOut("dead-0", "two")
	cluster.AwaitReady(t, s.ref("HelmRelease", "dead-0"))
	s.awaitHistory("dead-0", "1:failed 2:deployed")
	expect(t, "downloads", s.charts.count("/app-1.0.0.tgz"), 1)
}
