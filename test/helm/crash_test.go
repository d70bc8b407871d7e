package helm

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/penstock-dev/penstock/test/rig"
)

// These tests run alone, before the parallel ones, since they kill their controller.

// restart replaces the controller with one that has lost its disk.
func restart(t *testing.T, credentials *rest.Config) {
	t.Helper()
	cluster.Penstock.Kill()
	cluster.ExpireLease(t)
	options := cluster.Penstock.ReplicaOptions
	options.StoragePath, options.Credentials = "", credentials
	cluster.Penstock = cluster.RunWith(suite, options)
}

func TestKillDuringHooksAndWaits(t *testing.T) {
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
	restart(t, cluster.Penstock.Credentials)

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

func TestKillBetweenTwoWrites(t *testing.T) {
	direct, proxy := cluster.Penstock.Credentials, cluster.NewProxy(t)
	restart(t, proxy.Via(direct))
	s := newSite(t, configTemplate, appTemplate, "---\n{apiVersion: v1, kind: Secret, metadata: {name: '{{ .Release.Name }}-{{ .Values.value }}'}}\n")
	s.install("upgrade", "")
	s.install("rollback", "upgrade: {timeout: 1s, remediation: {remediateLastFailure: true}}, rollback: {disableWait: true}")
	s.install("uninstall", "")

	// A Deployment is written after a ConfigMap, and deleted before it. Each path has this many writes let through.
	allowed := map[string]int{"deployments/install": 0, "deployments/upgrade": 0, "deployments/rollback": 1, "configmaps/uninstall": 0}
	var mu sync.Mutex // guards allowed
	var held atomic.Int64
	alive, killed := context.WithCancel(t.Context())
	defer killed()
	proxy.Intercept.Store(new(func(r rig.Request) bool {
		_, path, _ := strings.Cut(r.Path, "/namespaces/"+s.ns+"/")
		mu.Lock()
		left, counted := allowed[path]
		if counted = counted && r.Writes(); counted {
			allowed[path]--
		}
		mu.Unlock()
		if counted && left <= 0 {
			held.Add(1)
			<-alive.Done()
		}
		// No status gets through either, so the next controller has only Helm's storage to go by.
		return (!counted || left > 0) && path != "helmreleases/upgrade/status"
	}))
	s.release("install", "")
	s.setValue(s.ref("HelmRelease", "upgrade"), "two")
	s.setValue(s.ref("HelmRelease", "rollback"), "two")
	cluster.Delete(t, s.ref("HelmRelease", "uninstall"))
	rig.Eventually(t, func() error { return equal(held.Load(), 4) })

	cluster.Penstock.Kill()
	killed()
	for name, value := range map[string]string{"install": "one", "upgrade": "two", "rollback": "one", "uninstall": "one"} {
		s.awaitValue(name, value)
	}
	s.expectAbsent(s.ref("Deployment", "install"), s.ref("Deployment", "uninstall"))
	s.awaitImage("Deployment", "upgrade", "app:one")
	s.awaitImage("Deployment", "rollback", "app:two")
	restart(t, direct)

	s.rollOut("install", "one")
	s.rollOut("upgrade", "two")
	cluster.AwaitReady(t, s.ref("HelmRelease", "install"), "install.v1")
	upgraded := cluster.AwaitReady(t, s.ref("HelmRelease", "upgrade"), "upgrade.v2")
	rig.Must(t, rig.Holds(fmt.Sprint(upgraded.Map("status.inventory")), "upgrade-two"))
	s.awaitHistory("upgrade", "1:superseded 2:deployed")
	s.awaitHistory("rollback", "1:superseded 2:failed 3:deployed")
	s.awaitImage("Deployment", "rollback", "app:one")
	cluster.AwaitGone(t, s.ref("HelmRelease", "uninstall"))
	s.expectAbsent(s.ref("Secret", "upgrade-one"), s.ref("Secret", "rollback-two"), s.ref("ConfigMap", "uninstall"))
}
