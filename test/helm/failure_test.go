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

// It runs alone, before the parallel tests, since it kills their controller.
func TestKillDuringEachAction(t *testing.T) {
	s := newSite(t, appTemplate, "{{ if .Values.hooks }}\n", jobHook("hook", "{{ .Values.hooks }}", ""), "{{ end }}\n")
	s.install("upgrade", "values: {value: one, hooks: post-upgrade}")
	s.install("wait", "")
	s.install("rollback", "values: {value: one, hooks: pre-rollback}, upgrade: {timeout: 1s, remediation: {remediateLastFailure: true}}")
	s.release("install", "values: {value: one, hooks: pre-install}")
	for _, name := range []string{"upgrade", "wait", "rollback"} {
		s.setValue(s.ref("HelmRelease", name), "two")
	}
	s.rollOut("upgrade", "two")
	s.awaitImage("Deployment", "wait", "app:two")
	hooks := map[string]string{"install-hook": "one", "upgrade-hook": "two", "rollback-hook": "one"}
	uids := map[string]string{}
	for job, value := range hooks {
		uids[job] = s.awaitImage("Job", job, "job:"+value).String("metadata.uid")
	}

	cluster.Penstock.Kill()
	s.awaitHistory("install", "1:pending-install")
	s.awaitHistory("upgrade", "1:deployed 2:pending-upgrade")
	s.awaitHistory("wait", "1:deployed 2:pending-upgrade")
	s.awaitHistory("rollback", "1:deployed 2:failed 3:pending-rollback")
	cluster.ExpireLease(t)
	options := cluster.Penstock.ReplicaOptions
	options.StoragePath = "" // the disk is lost too
	cluster.Penstock = cluster.RunWith(suite, options)

	for job, value := range hooks {
		s.endJob(job, value, true)
	}
	s.rollOut("install", "one")
	s.rollOut("wait", "two")
	s.rollOut("rollback", "one")
	for name, history := range map[string]string{"install": "1:deployed", "upgrade": "1:superseded 2:deployed", "wait": "1:superseded 2:deployed"} {
		cluster.AwaitReady(t, s.ref("HelmRelease", name))
		s.awaitHistory(name, history)
	}
	s.awaitHistory("rollback", "1:superseded 2:failed 3:deployed")
	cluster.AwaitFailed(t, s.ref("HelmRelease", "rollback"), "RollbackSucceeded")
	for job, uid := range uids {
		expect(t, job+", which must not run twice", s.get("Job", job).String("metadata.uid"), uid)
	}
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
	s := newSite(t, appTemplate, jobHook("migrate", "pre-upgrade", ""))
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
