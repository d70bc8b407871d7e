// Package e2e drives one replica, with the rights of config/, through a real API server.
package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

var (
	cluster *rig.Cluster
	vault   *httptest.Server
)

func TestMain(m *testing.M) {
	rig.Main(m, func(t rig.T) {
		vault = httptest.NewServer(http.HandlerFunc(serveTransit))
		t.Cleanup(vault.Close)
		notifier := httptest.NewServer(http.HandlerFunc(receiveNotification))
		t.Cleanup(notifier.Close)
		cluster = rig.Start(t, "--sops-vault-address", vault.URL, "--events-addr", notifier.URL)
	})
}

// site is a namespace with a repository and a source named repo.
type site struct {
	*rig.Cluster

	t      *testing.T
	ns     string
	repo   *rig.Repo
	source kube.Ref
}

func newSite(t *testing.T, files rig.Files) *site {
	t.Helper()
	t.Parallel()
	return newSiteOn(t, cluster, files)
}

func newSiteOn(t *testing.T, c *rig.Cluster, files rig.Files) *site {
	t.Helper()
	s := &site{Cluster: c, t: t, ns: c.Namespace(t), repo: rig.NewRepo(t, files)}
	s.source = c.Apply(t, s.ns, rig.GitRepository("repo", s.repo.URL, ""))
	return s
}

// kustomization syncs a path into the site's namespace.
func (s *site) kustomization(name, path, spec string) kube.Ref {
	s.t.Helper()
	return s.Apply(s.t, s.ns, rig.Kustomization(name, "repo", path, "targetNamespace: "+s.ns+", "+spec))
}

// push commits, and gives the commit once the source has it.
func (s *site) push(files rig.Files) string {
	s.t.Helper()
	commit := s.repo.Commit(s.t, files)
	s.Request(s.t, s.source)
	s.AwaitReady(s.t, s.source, commit)
	return commit
}

func (s *site) ref(kind, name string) kube.Ref { return rig.Ref(kind, s.ns, name) }

func (s *site) get(kind, name string) validation.Object {
	s.t.Helper()
	return s.Get(s.t, s.ref(kind, name))
}

// expect checks the values of ConfigMaps. An empty value means that there is none.
func (s *site) expect(values map[string]string) {
	s.t.Helper()
	for name, want := range values {
		if got := s.get("ConfigMap", name).String("data.value"); got != want {
			s.t.Fatalf("ConfigMap %s has the value %q, want %q", name, got, want)
		}
	}
}

func inventory(k validation.Object) (ids string) {
	for _, entry := range k.Maps("status.inventory.entries") {
		ids += entry.String("id") + " "
	}
	return ids
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
