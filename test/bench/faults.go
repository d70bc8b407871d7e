package main

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// The tests show that these faults end. The rows here show how soon.

func (t *trial) awaitCondition(kind kube.Kind, name, status, text string) {
	t.until(kind.Name+" "+name, func() bool {
		ready := engine.Condition(t.mirrors[kind].Get(t.ns, name), "Ready")
		return ready.String("status") == status && strings.Contains(ready.String("message"), text)
	})
}

func faults(t *trial) {
	files := chart("1.0.0")
	files["dead/app.yaml"], files["fine/app.yaml"] = rig.Deployment("dead", "dead:1"), rig.ConfigMap("fine", "1")
	files["chart/templates/app.yaml"] = rig.Deployment("released", "app:{{ .Chart.Version }}")
	files["broken/app.yaml"] = rig.Deployment("broken", "broken:1")
	repo, commit := t.source(files)
	stalledSources(t, repo)

	waiting := numbered("dead", 25)
	t.create(each(waiting, func(name string) string { return t.kustomization(name, "dead", "wait: true, namePrefix: "+name) }))
	for _, name := range waiting {
		t.awaitCondition(validation.Kustomization, name, "Unknown", "waiting for")
	}
	t.time("25 Kustomizations wait on dead workloads, then a healthy one is ready in", func() {
		t.create(t.kustomization("fine", "fine", "wait: true"))
		t.awaitApplied([]string{"fine"}, commit)
	})
	t.create(t.kustomization("broken", "broken", "wait: true"))
	t.awaitCondition(validation.Kustomization, "broken", "Unknown", "waiting for")
	commit = repo.Commit(t, rig.Files{"broken/app.yaml": rig.ConfigMap("mended", "1")})
	t.time("a commit mends a Kustomization that is still waiting, and it is ready in", func() {
		t.request("GitRepository", "repo")
		t.awaitApplied([]string{"broken"}, commit)
	})

	workload := rig.Ref("Deployment", t.ns, "released")
	t.create(helmRelease("late", "upgrade: {timeout: 2s}"))
	t.MakeHealthy(t, workload)
	t.awaitReleased([]string{"late"}, "1.0.0")
	repo.Commit(t, rig.Files{"chart/Chart.yaml": chart("2.0.0")["chart/Chart.yaml"]})
	t.request("GitRepository", "repo")
	t.awaitCondition(validation.HelmRelease, "late", "False", "upgrade")
	t.time("an upgrade timed out; after its workload turns healthy it is Ready in", func() {
		t.MakeHealthy(t, workload)
		t.awaitReleased([]string{"late"}, "2.0.0")
	})
}

func stalledSources(t *trial, repo *rig.Repo) {
	var silent *rig.SSHServer
	for i, when := range []string{"before its banner", "during authentication", "in mid-pack"} {
		silent = repo.ServeSSH(t, rig.SSHOptions{Stall: rig.BeforeBanner + rig.Stall(i)})
		t.create(rig.Secret("ssh", silent.Credentials(t, "")))
		name := fmt.Sprint("stalled-", i)
		t.time("an SSH host stalls "+when+", timeout 3s: fails in", func() {
			t.create(rig.GitRepository(name, silent.URL, "timeout: 3s, secretRef: {name: ssh}"))
			t.awaitCondition(validation.GitRepository, name, "False", "timed out")
		})
		t.Delete(t, rig.Ref("GitRepository", t.ns, name))
		t.AwaitGone(t, rig.Ref("GitRepository", t.ns, name))
	}
	t.create(each(numbered("crowd", 13), func(name string) string {
		return rig.GitRepository(name, silent.URL, "timeout: 50m, secretRef: {name: ssh}")
	}))
	t.until("13 connections", func() bool { return silent.Open.Load() >= 13 })
	t.time("13 sources hang on that host, then a healthy one is ready in", func() {
		t.create(rig.GitRepository("healthy", repo.URL, ""))
		t.awaitCondition(validation.GitRepository, "healthy", "True", "")
	})
}

func (t *trial) standby() *rig.Replica {
	return t.RunWith(t, rig.ReplicaOptions{WebhookAddr: rig.FreeAddress(t)})
}

func failover(t *trial) {
	names := numbered("app", 10)
	repo, commit := t.source(apps(names, "1"))
	t.create(each(names, func(name string) string { return t.kustomization(name, name, "") }))
	t.awaitApplied(names, commit)
	leader := t.Penstock
	for i, end := range []string{"stopped gracefully", "killed"} {
		standby := t.standby()
		commit := repo.Commit(t, apps(names, fmt.Sprint(i+2)))
		t.time("the leader is "+end+"; a commit is applied in", func() {
			if end == "killed" {
				leader.Kill()
			} else {
				leader.Signal(syscall.SIGTERM)
				t.until("the end of its term", func() bool { return strings.Contains(leader.Log(), "no longer leading") })
			}
			t.request("GitRepository", "repo")
			t.awaitApplied(names, commit)
		})
		leader = standby
	}
}

func probes(t *trial) {
	names := numbered("release", 200)
	t.source(chart("1.0.0"))
	var (
		slowest, failed, sent atomic.Int64
		done                  atomic.Bool
		probing               sync.WaitGroup
	)
	for _, replica := range []*rig.Replica{t.Penstock, t.standby()} {
		for _, path := range []string{"/readyz", "/healthz"} {
			probing.Go(func() {
				for ; !done.Load(); <-time.After(100 * time.Millisecond) {
					started := time.Now()
					if _, err := rig.Fetch(t.Context(), "http://"+replica.HealthAddr+path); err != nil {
						failed.Add(1)
					}
					sent.Add(1)
					for took, seen := int64(time.Since(started)), slowest.Load(); took > seen && !slowest.CompareAndSwap(seen, took); {
						seen = slowest.Load()
					}
				}
			})
		}
	}
	t.create(each(names, func(name string) string { return helmRelease(name, noWait) }))
	t.awaitReleased(names, "1.0.0")
	done.Store(true)
	probing.Wait()
	t.note("probes of both replicas while 200 releases install", "%d sent, %d failed, slowest %s", sent.Load(), failed.Load(), time.Duration(slowest.Load()).Round(time.Millisecond))
}
