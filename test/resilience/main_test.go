// Package resilience stops, starves and restarts replicas. The tests share a
// control plane and run one at a time, each with replicas of its own.
package resilience

import (
	"fmt"
	"maps"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

var cluster *rig.Cluster

func TestMain(m *testing.M) {
	rig.Main(m, func(t rig.T) {
		cluster = rig.NewCluster(t)
		cluster.Install(t)
	})
}

// site is a namespace with a repository, a source named repo, and a replica behind a proxy.
type site struct {
	*rig.Cluster

	t       *testing.T
	ns      string
	repo    *rig.Repo
	source  kube.Ref
	proxy   *rig.Proxy
	replica *rig.Replica
}

func newSite(t *testing.T, files rig.Files, flags ...string) *site {
	t.Helper()
	s := &site{Cluster: cluster, t: t, ns: cluster.Namespace(t), repo: rig.NewRepo(t, files), proxy: cluster.NewProxy(t)}
	t.Cleanup(s.retire)
	s.replica = s.RunWith(t, rig.ReplicaOptions{Flags: flags, Credentials: s.proxy.Via(s.ControllerConfig(t))})
	s.source = s.Apply(t, s.ns, rig.GitRepository("repo", s.repo.URL, ""))
	s.AwaitReady(t, s.source)
	return s
}

// retire keeps the next test's replicas away from this one's objects. It runs after its own have been killed.
func (s *site) retire() {
	ok := rig.Do(func(t *rig.Standalone) {
		for _, kind := range []kube.Kind{validation.GitRepository, validation.Kustomization} {
			objects, err := s.Client.List(t.Context(), kind, s.ns, "")
			rig.Must(t, err)
			for _, o := range objects {
				s.Patch(t, kube.RefOf(o), `{"spec": {"suspend": true}}`)
			}
		}
		s.ExpireLease(t)
	})
	if !ok {
		s.t.Error("could not suspend the test's objects")
	}
}

func (s *site) kustomization(name, path, spec string) kube.Ref {
	s.t.Helper()
	return s.Apply(s.t, s.ns, rig.Kustomization(name, "repo", path, "targetNamespace: "+s.ns+", "+spec))
}

func (s *site) push(files rig.Files) string {
	s.t.Helper()
	commit := s.repo.Commit(s.t, files)
	s.Request(s.t, s.source)
	s.AwaitReady(s.t, s.source, commit)
	return commit
}

// restart kills the replica, and starts another in its place.
func (s *site) restart() {
	s.t.Helper()
	s.replica.Kill()
	s.ExpireLease(s.t)
	s.replica = s.RunWith(s.t, s.replica.ReplicaOptions)
}

// configMaps gives the value of each ConfigMap in the namespace.
func (s *site) configMaps() map[string]string {
	s.t.Helper()
	objects, err := s.Client.List(s.t.Context(), validation.ConfigMap, s.ns, "")
	rig.Must(s.t, err)
	values := map[string]string{}
	for _, o := range objects {
		if values[o.Name()] = o.String("data.value"); len(o.Map("data")) > 1 {
			values[o.Name()] = fmt.Sprint(o.Map("data"))
		}
	}
	return values
}

func (s *site) expect(want map[string]string) {
	s.t.Helper()
	if got := s.configMaps(); !maps.Equal(got, want) {
		s.t.Fatalf("the ConfigMaps are %v, want %v", got, want)
	}
}
