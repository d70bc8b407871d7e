package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

func TestStatusAndWhyLeadToTheRootCause(t *testing.T) {
	s := newSite(t, rig.Files{"db/d.yaml": rig.Deployment("db", "db:unbuilt"), "app/a.yaml": rig.ConfigMap("app", "1")})
	app, db := s.Sync("app", "app", "dependsOn: [{name: db}]"), s.Sync("db", "db", "wait: true, timeout: 3s")
	s.PatchStatus(t, s.Apply(t, s.NS, "{apiVersion: v1, kind: Pod, metadata: {name: db-1, labels: {app: db}}, spec: {containers: [{name: app, image: 'db:unbuilt'}]}}"),
		`{"containerStatuses": [{"name": "app", "image": "db:unbuilt", "state": {"waiting": {"reason": "ImagePullBackOff", "message": "not \u001b[31mfound"}}}]}`)
	s.AwaitFailed(t, db, "HealthCheckFailed")
	s.AwaitFailed(t, app, "DependencyNotReady")
	why := func() string { return s.CLI(t, "why", "ks/app", "-n", s.NS).Stdout }
	rig.Must(t, rig.Holds(why(), "/app: Blocked", "its dependency Kustomization/"+s.NS+"/db: Failed", "render=", "waits for Deployment/"+s.NS+"/db",
		`ImagePullBackOff: not \x1b[31mfound`, "Root cause: Pod/"+s.NS+"/db-1", "Next step: push the image db:unbuilt"))

	var listed struct {
		Objects []struct{ Name, State string }
	}
	rig.Must(t, json.Unmarshal([]byte(s.CLI(t, "status", "-n", s.NS, "-o", "json").Stdout), &listed))
	equal(t, "the states", fmt.Sprint(listed.Objects), "[{repo Ready} {app Blocked} {db Failed}]")

	watch := rig.Spawn(t, nil, rig.Binary(t), "status", "--watch", "-n", s.NS, "--kubeconfig", s.Kubeconfig)
	rig.Eventually(t, func() error { return rig.Holds(watch.Log(), "NAMESPACE", "Blocked") })
	s.MakeHealthy(t, s.Ref("Deployment", "db"))
	rig.Eventually(t, func() error {
		return rig.Holds(strings.Join(strings.Fields(watch.Log()), " "), "Kustomization/app Ready main@sha1:")
	})
	equal(t, "a root cause for a healthy object", strings.Contains(why(), "Root cause"), false)

	// Ready, but stuck at the last revision that its source could fetch.
	s.Repo.Down.Store(true)
	s.Reconcile(t, s.Source)
	rig.Must(t, rig.Holds(why(), "/app: Ready", "Root cause: GitRepository/"+s.NS+"/repo", "503"))
	rig.Must(t, rig.Holds(s.CLI(t, "why", "ks/absent").Stderr, `no Kustomization named "absent"`))
}

// notifications holds the bodies that were posted to --events-addr.
var notifications struct {
	sync.Mutex

	bodies []string
}

func receiveNotification(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	notifications.Lock()
	defer notifications.Unlock()
	notifications.bodies = append(notifications.bodies, string(body))
}

func TestEventsReachTheNotificationController(t *testing.T) {
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1")})
	revision := s.AwaitReady(t, s.Sync("good", "", "")).String("status.lastAppliedRevision")
	s.Sync("bad", "absent", "")
	for _, parts := range [][]string{
		{`"kind":"GitRepository"`, `"reason":"NewArtifact"`, `"reportingController":"source-controller"`, `"source.toolkit.fluxcd.io/revision":"` + revision},
		{`"name":"good"`, `"severity":"info"`, `/a created"`, `"kustomize.toolkit.fluxcd.io/revision":"` + revision},
		{`"name":"good"`, `"reason":"ReconciliationSucceeded"`, `"kustomize.toolkit.fluxcd.io/commit_status":"update"`},
		{`"name":"bad"`, `"severity":"error"`, `"reportingController":"kustomize-controller"`},
	} {
		rig.Eventually(t, func() error {
			notifications.Lock()
			defer notifications.Unlock()
			for _, body := range notifications.bodies {
				if rig.Holds(body, append(parts, `"namespace":"`+s.NS+`"`)...) == nil {
					return nil
				}
			}
			return fmt.Errorf("no event holds %q", parts)
		})
	}
}

func TestAlertsAndDashboardUseMetricsThatExist(t *testing.T) {
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1")})
	s.AwaitReady(t, s.Sync("app", "", ""))
	page, err := rig.Fetch(t.Context(), "http://"+s.Penstock.MetricsAddr+"/metrics")
	rig.Must(t, err)
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		content, err := os.ReadFile(filepath.Join(rig.Root(t), "config", "monitoring", file))
		rig.Must(t, err)
		used := regexp.MustCompile(`(penstock|gotk|process)_\w+`).FindAllString(string(content), -1)
		equal(t, "whether "+file+" uses metrics", len(used) > 0, true)
		for _, name := range used {
			if !regexp.MustCompile(`(?m)^` + name + `[{ ]`).Match(page) {
				t.Errorf("%s uses %s, which is not exported", file, name)
			}
		}
	}
}
