package resilience

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

func TestWorkFollowsChange(t *testing.T) {
	files := rig.Files{}
	for i := range 20 {
		files[fmt.Sprintf("%d.yaml", i)] = rig.ConfigMap(fmt.Sprint("c-", i), "1")
	}
	s := newSite(t, files)
	k := s.Sync("app", "", "wait: true")
	s.AwaitReady(t, k)
	touched := func() (requests []string) {
		for _, r := range s.proxy.Take() {
			if strings.Contains(r.Path, s.NS+"/configmaps") || strings.Contains(r.Path, s.NS+"/kustomizations") {
				requests = append(requests, r.Path[strings.LastIndex(r.Path, "/")+1:])
			}
		}
		return requests
	}
	touched()
	s.AwaitReady(t, k, s.Push(rig.Files{"README": "no manifest"}))
	if got := slices.Compact(touched()); fmt.Sprint(got) != "[status]" {
		t.Fatalf("a run with nothing to do asked for %s", got)
	}
	// A request verifies each object with one dry run, and writes none.
	s.Reconcile(t, k)
	verified := 0
	for _, r := range s.proxy.Take() {
		if !strings.Contains(r.Path, s.NS+"/configmaps") {
			continue
		}
		if !r.DryRun {
			t.Fatalf("a request with nothing to change led to %v", r)
		}
		verified++
	}
	if verified != len(files) {
		t.Fatalf("a request dry-ran %d objects of %d", verified, len(files))
	}
	s.AwaitReady(t, k, s.Push(rig.Files{"7.yaml": rig.ConfigMap("c-7", "2")}))
	// A run that takes over a second also reports its progress.
	if got := strings.ReplaceAll(strings.Join(touched(), " "), "status", ""); strings.Join(strings.Fields(got), " ") != "c-7 c-7" {
		t.Fatalf("changing one object asked for %q, want its dry run and its write", got)
	}
}

func TestARequestIsAnsweredFromTheSourceAsItsAuthorSawIt(t *testing.T) {
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1")})
	k := s.Sync("app", "", "")
	s.AwaitReady(t, k)
	s.proxy.SilenceWatches(func(path string) bool { return strings.HasSuffix(path, "/gitrepositories") })
	const revision = "main@sha1:1111111111111111111111111111111111111111"
	s.PatchStatus(t, s.Source, `{"artifact": {"revision": "`+revision+`"}}`)
	if got := s.Reconcile(t, k).String("status.lastAttemptedRevision"); got != revision {
		t.Errorf("the request was answered at %s", got)
	}
}

// After any mix of events, one reconcile leaves the cluster equal to a fresh render.
func TestSkippingIsNeverWrong(t *testing.T) {
	random := rand.New(rand.NewPCG(2026, 3))
	inGit, variable := map[string]string{"anchor": "0"}, "0"
	tree := func() rig.Files {
		files := rig.Files{"app": ""}
		for name, value := range inGit {
			files["app/"+name+".yaml"] = rig.ConfigMap(name, value)
		}
		return files
	}
	s := newSite(t, tree())
	s.Apply(t, s.NS, rig.Secret("vars", map[string]string{"V": "v" + variable}))
	k := s.Sync("app", "app", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}")
	commit := s.AwaitReady(t, k).String("status.lastAppliedRevision")

	var story []string
	edit := func(name, patch string) {
		if _, wanted := inGit[name]; wanted {
			_, _ = s.TryPatch(t, rig.Ref("ConfigMap", s.NS, name), patch, kube.Write{}) // it may not exist yet
		}
	}
	steps := []struct {
		name   string
		weight int
		do     func(name, value string)
	}{
		{"commit", 5, func(name, value string) { inGit[name] = value; commit = s.Push(tree()) }},
		{"commit a variable in", 2, func(name, _ string) { inGit[name] = "${V}"; commit = s.Push(tree()) }},
		{"commit the removal of", 2, func(name, _ string) { delete(inGit, name); commit = s.Push(tree()) }},
		{"edit", 4, func(name, _ string) { edit(name, `{"data": {"value": "hand"}}`) }},
		{"add a field to", 2, func(name, _ string) { edit(name, `{"data": {"extra": "hand"}}`) }},
		{"delete", 3, func(name, _ string) {
			_ = s.Client.Delete(t.Context(), rig.Ref("ConfigMap", s.NS, name), metav1.DeleteOptions{})
		}},
		{"change the Secret", 2, func(_, value string) {
			variable = value
			s.Apply(t, s.NS, rig.Secret("vars", map[string]string{"V": "v" + value}))
		}},
		{"silence the watches", 3, func(_, _ string) {
			s.proxy.SilenceWatches(func(path string) bool { return path == "/api/v1/configmaps" || path == "/api/v1/secrets" })
		}},
		{"cut the watches", 1, func(_, _ string) { s.proxy.CutWatches() }},
		{"restart", 1, func(_, _ string) { s.restart() }},
	}
	var lottery []int
	for i, step := range steps {
		lottery = append(lottery, slices.Repeat([]int{i}, step.weight)...)
	}
	for range 40 {
		for range 1 + random.IntN(3) {
			step, name, value := steps[lottery[random.IntN(len(lottery))]], fmt.Sprint("c-", random.IntN(4)), fmt.Sprint(random.IntN(3))
			story = append(story, step.name+" "+name)
			step.do(name, value)
		}
		want := map[string]string{}
		for name, value := range inGit {
			want[name] = strings.ReplaceAll(value, "${V}", "v"+variable)
		}
		s.AwaitReady(t, k, commit)
		rig.Must(t, rig.Holds(rig.Message(s.Reconcile(t, k)), "Applied revision"))
		if got := s.configMaps(); !maps.Equal(got, want) {
			t.Fatalf("the cluster has %v, and a fresh render %v, after:\n%s", got, want, strings.Join(story, "\n"))
		}
	}
}
