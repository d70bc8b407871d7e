package e2e

import (
	"fmt"
	"testing"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/test/rig"
)

func TestWaitAndDependsOnFollowTheWorkload(t *testing.T) {
	s := newSite(t, rig.Files{"db/d.yaml": rig.Deployment("db", "db:1"), "app/a.yaml": rig.ConfigMap("app", "1")})
	app, db := s.Sync("app", "app", "dependsOn: [{name: db}]"), s.Sync("db", "db", "wait: true")
	s.AwaitCondition(t, db, "Unknown", "waiting for Deployment/"+s.NS+"/db")
	s.AwaitFailed(t, app, "DependencyNotReady", s.NS+"/db")
	s.expect(map[string]string{"app": ""})
	s.MakeHealthy(t, s.Ref("Deployment", "db"))
	equal(t, "Healthy", engine.Holds(s.AwaitReady(t, db), "Healthy"), true)
	s.AwaitReady(t, app)

	// A dependency that is Ready at an older revision does not count.
	commit := s.Push(rig.Files{"db/d.yaml": rig.Deployment("db", "db:2"), "app/a.yaml": rig.ConfigMap("app", "2")})
	s.AwaitCondition(t, db, "Unknown", commit, "waiting for")
	s.AwaitFailed(t, app, "DependencyNotReady")
	s.expect(map[string]string{"app": "1"})
	s.MakeHealthy(t, s.Ref("Deployment", "db"))
	s.AwaitReady(t, app, commit)
}

func TestAWaitThatTimedOutStillEndsWhenTheWorkloadRecovers(t *testing.T) {
	s := newSite(t, rig.Files{"d.yaml": rig.Deployment("web", "web:1")})
	k := s.Sync("app", "", "timeout: 3s, retryInterval: 1h, healthChecks: [{apiVersion: apps/v1beta2, kind: Deployment, name: web, namespace: "+s.NS+"}]")
	s.AwaitFailed(t, k, "HealthCheckFailed", "timeout waiting for", "Deployment/"+s.NS+"/web status: 'InProgress'")
	if answered := s.Reconcile(t, k); !engine.Holds(answered, "Stalled") || engine.Holds(answered, "Reconciling") {
		t.Fatalf("a failed run must be Stalled and not Reconciling: %v", answered.Maps("status.conditions"))
	}
	s.MakeHealthy(t, s.Ref("Deployment", "web"))
	equal(t, "Stalled", engine.Holds(s.AwaitReady(t, k), "Stalled"), false)
}

func TestACommitSupersedesAWaitAndWaitsHoldNoWorker(t *testing.T) {
	s := newSite(t, rig.Files{"dead/d.yaml": rig.Deployment("dead", "dead:1"), "fine/a.yaml": rig.ConfigMap("fine", "1")})
	for i := range 25 {
		s.Sync(fmt.Sprint("dead-", i), "dead", fmt.Sprintf("wait: true, nameSuffix: '-%d'", i))
	}
	for i := range 25 {
		s.AwaitCondition(t, s.Ref("Kustomization", fmt.Sprint("dead-", i)), "Unknown", "waiting for")
	}
	// Each of those waits would last an hour.
	s.AwaitReady(t, s.Sync("fine", "fine", "wait: true"))
	s.AwaitReady(t, s.Ref("Kustomization", "dead-0"), s.Push(rig.Files{"dead/d.yaml": rig.ConfigMap("mended", "1")}))
}

func TestAFailedJobFailsTheRunBeforeItsTimeout(t *testing.T) {
	s := newSite(t, rig.Files{"j.yaml": "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: j, image: j}]}}}}"})
	k := s.Sync("app", "", "wait: true")
	s.AwaitCondition(t, k, "Unknown", "waiting for Job")
	s.PatchStatus(t, s.Ref("Job", "j"), `{"startTime": "2026-01-01T00:00:00Z", "conditions": [
		{"type": "FailureTarget", "status": "True"}, {"type": "Failed", "status": "True", "message": "too many tries"}]}`)
	s.AwaitFailed(t, k, "HealthCheckFailed", "too many tries")
}

func TestExpressions(t *testing.T) {
	s := newSite(t, rig.Files{"db/a.yaml": rig.ConfigMap("db", "starting"), "app/a.yaml": rig.ConfigMap("app", "1")})
	db := s.Sync("db", "db", `wait: true, healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: "data.value == 'up'", failed: "data.value == 'down'"}]`)
	app := s.Sync("app", "app", `dependsOn: [{name: db, readyExpr: "has(dep.metadata.labels) && dep.metadata.labels['for'] == self.metadata.name"}]`)
	s.AwaitCondition(t, db, "Unknown", "waiting for ConfigMap")
	s.AwaitFailed(t, app, "according to readyExpr")
	s.Patch(t, db, `{"metadata": {"labels": {"for": "app"}}}`)
	s.AwaitReady(t, app) // the expression stands in for the Ready condition

	s.Push(rig.Files{"db/a.yaml": rig.ConfigMap("db", "down")})
	s.AwaitFailed(t, db, "status: 'Failed'")
	s.AwaitReady(t, db, s.Push(rig.Files{"db/a.yaml": rig.ConfigMap("db", "up")}))
}

func TestAKustomizationDoesNotWaitForItself(t *testing.T) {
	s := newSite(t, rig.Files{"README": "first"})
	commit := s.Push(rig.Files{"self.yaml": rig.Kustomization("self", "repo", "", "wait: true, targetNamespace: "+s.NS)})
	s.AwaitReady(t, s.Sync("self", "", "wait: true"), commit)
}

func TestAFluxObjectThatWillBeRetriedIsStillWaitedFor(t *testing.T) {
	flaky := rig.NewRepo(t, rig.Files{"a": "1"})
	flaky.Down.Store(true)
	s := newSite(t, rig.Files{"source.yaml": rig.GitRepository("flaky", flaky.URL, "")})
	k := s.Sync("app", "", "wait: true, timeout: 5s, retryInterval: 1h")
	s.AwaitFailed(t, k, "timeout waiting for", "status: 'InProgress'", "503")
	flaky.Down.Store(false)
	s.AwaitReady(t, k)
}
