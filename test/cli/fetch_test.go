package cli

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/test/rig"
)

func chartFiles(version string) rig.Files {
	return rig.Files{
		"app/Chart.yaml":       "{apiVersion: v2, name: app, version: " + version + "}",
		"app/templates/c.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: from-chart}, data: {n: {{ .Values.n }}, version: v{{ .Chart.Version }} }}",
	}
}

func archiveOf(t *testing.T, files rig.Files) []byte {
	t.Helper()
	tree := artifact.NewTree(artifact.DefaultLimits())
	for name, content := range files {
		rig.Must(t, tree.Add(name, []byte(content), false))
	}
	archive, err := tree.Archive()
	rig.Must(t, err)
	return archive
}

// wants runs penstock, and fails unless it exits with the code and prints all the parts.
func wants(t *testing.T, args []string, code int, parts ...string) {
	t.Helper()
	out := rig.Run(t, args...)
	if err := rig.Holds(out.Stdout, parts...); err != nil || out.Code != code {
		t.Fatalf("%q: %v: %+v", args, err, out)
	}
}

func TestFetchBringsChartsRepositoriesAndBases(t *testing.T) {
	t.Parallel()
	archive := archiveOf(t, chartFiles("1.0.0"))
	var requests atomic.Int64
	charts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/index.yaml" {
			_, _ = io.WriteString(w, "{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, urls: [app.tgz]}]}}")
		} else {
			_, _ = w.Write(archive)
		}
	}))
	t.Cleanup(charts.Close)
	other := rig.NewRepo(t, rig.Files{
		"team/c.yaml": rig.ConfigMap("From_Team", "1"), "base/kustomization.yaml": "resources: [c.yaml]", "base/c.yaml": rig.ConfigMap("From_Base", "1"),
	})
	dir, cache := t.TempDir(), t.TempDir()
	rig.WriteFiles(t, dir, rig.Files{
		"kustomization.yaml": fmt.Sprintf("{namespace: apps, resources: [all.yaml, %q]}", other.URL+"//base?ref=main"),
		"all.yaml": rig.GitRepository("team", other.URL, "") + rig.Kustomization("team", "team", "team", "targetNamespace: team") + fmt.Sprintf(`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {url: %q}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: app},
 spec: {interval: 1h, values: {"n": 1}, chart: {spec: {chart: app, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}}}}`, charts.URL),
	})
	check := func(flag string) []string { return []string{"check", dir, "--cache-dir", cache, flag} }
	wants(t, check("-v"), 0, "remote base", "its chart is not in", "is not this checkout")
	if requests.Load()+other.Fetches.Load() > 0 {
		t.Error("the network was used without --fetch")
	}
	wants(t, check("--fetch"), 1, "From_Team", "From_Base", "ConfigMap/apps/from-chart", "0 unchecked")
	charts.Close()
	wants(t, check("-v"), 1, "ConfigMap/apps/from-chart")
}

func TestFetchBringsChartsAndManifestsFromARegistry(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	push := func(reference string, mediaType types.MediaType, files rig.Files) {
		image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), static.NewLayer(archiveOf(t, files), mediaType))
		rig.Must(t, err)
		tag, err := name.NewTag(host + "/" + reference)
		rig.Must(t, err)
		rig.Must(t, remote.Write(tag, image))
	}
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		push("charts/app:"+version, "application/vnd.cncf.helm.chart.content.v1.tar+gzip", chartFiles(version))
	}
	push("team:latest", "application/vnd.cncf.flux.content.v1.tar+gzip", rig.Files{"c.yaml": rig.ConfigMap("From_Team", "1"), "hidden.yaml": "a: ["})
	dir, cache := t.TempDir(), t.TempDir()
	rig.WriteFiles(t, dir, rig.Files{
		"kustomization.yaml": "{namespace: apps, resources: [all.yaml]}",
		"all.yaml": strings.ReplaceAll(`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: team}, spec: {interval: 1h, url: 'oci://HOST/team', insecure: true, ignore: hidden.yaml}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: team},
 spec: {interval: 1h, prune: true, targetNamespace: team, sourceRef: {kind: OCIRepository, name: team}}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: app}, spec: {interval: 1h, url: 'oci://HOST/charts/app', insecure: true, ref: {tag: 2.0.0}}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: by-ref},
 spec: {interval: 1h, targetNamespace: other, values: {"n": a}, chartRef: {kind: OCIRepository, name: app}}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {type: oci, url: 'oci://HOST/charts', insecure: true}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: by-range},
 spec: {interval: 1h, values: {"n": a}, chart: {spec: {chart: app, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}}}}`, "HOST", host),
	})
	run := func(command string, flags ...string) []string {
		return append([]string{command, dir, "--cache-dir", cache}, flags...)
	}
	wants(t, run("check", "-v"), 0, "by-ref: not rendered", "by-range: not rendered", "OCIRepository/apps/team is not this checkout; pass --fetch")
	wants(t, run("check", "--fetch"), 1, "ConfigMap/team/From_Team", " 1 error", " 0 unchecked")
	server.Close()
	wants(t, run("build", "--only", "apps/by-ref"), 0, "version: v2.0.0")
	wants(t, run("build", "--only", "apps/by-range"), 0, "version: v1.1.0")
	wants(t, run("check", "--fetch", "-v"), 0, "OCIRepository/apps/team could not be fetched", "its chart could not be fetched")
}

func TestFetchUsesTheUsersLoginsOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	guarded := func(next http.Handler) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "ann" || password != "sesame" {
				w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		return server
	}
	archive := archiveOf(t, chartFiles("1.0.0"))
	charts := guarded(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			_, _ = io.WriteString(w, "{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, urls: [app.tgz]}]}}")
		} else {
			_, _ = w.Write(archive)
		}
	}))
	host := guarded(registry.New(registry.Logger(log.New(io.Discard, "", 0)))).Listener.Addr().String()
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), static.NewLayer(archive, "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
	rig.Must(t, err)
	tag, err := name.NewTag(host + "/app:1.0.0")
	rig.Must(t, err)
	rig.Must(t, remote.Write(tag, image, remote.WithAuth(&authn.Basic{Username: "ann", Password: "sesame"})))
	repository, err := url.Parse(rig.NewRepo(t, rig.Files{"c.yaml": rig.ConfigMap("from-git", "1")}).URL)
	rig.Must(t, err)
	forge := guarded(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: repository.Scheme, Host: repository.Host}))

	dir, home := t.TempDir(), t.TempDir()
	rig.WriteFiles(t, home, rig.Files{
		".gitconfig":             "[credential]\nhelper = store\n",
		".git-credentials":       strings.Replace(forge.URL, "//", "//ann:sesame@", 1) + "\n",
		".docker/config.json":    fmt.Sprintf(`{"auths": {%q: {"username": "ann", "password": "sesame"}}}`, host),
		"helm/repositories.yaml": fmt.Sprintf("repositories: [{name: charts, url: %q, username: ann, password: sesame}]", charts.URL),
	})
	rig.WriteFiles(t, dir, rig.Files{
		"kustomization.yaml": "{namespace: apps, resources: [all.yaml]}",
		"all.yaml": rig.GitRepository("team", forge.URL+repository.Path, "") + rig.Kustomization("team", "team", ".", "targetNamespace: team") + fmt.Sprintf(`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {url: %q}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: registry}, spec: {type: oci, url: 'oci://%s', insecure: true}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: a},
 spec: {interval: 1h, values: {"n": by-helm}, chart: {spec: {chart: app, sourceRef: {kind: HelmRepository, name: charts}}}}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: b},
 spec: {interval: 1h, values: {"n": by-docker}, chart: {spec: {chart: app, sourceRef: {kind: HelmRepository, name: registry}}}}}`, charts.URL, host),
	})
	build := func(flag string) rig.Output {
		return rig.RunProgram(t, "env", "HOME="+home, "DOCKER_CONFIG="+home+"/.docker", "HELM_CONFIG_HOME="+home+"/helm", "GIT_CONFIG_GLOBAL="+home+"/.gitconfig",
			rig.Binary(t), "build", dir, "--cache-dir=", "--fetch", flag)
	}
	if out := build("--credentials=false"); strings.Count(out.Stderr, "could not be fetched") != 3 || strings.Count(out.Stderr, "pass --credentials") != 3 {
		t.Errorf("without logins: %+v", out)
	}
	if out := build("--credentials"); strings.Count(out.Stdout, "kind: ConfigMap") != 3 {
		t.Errorf("with logins: %+v", out)
	}
}

func TestACatalogueOfSchemasWarnsAndIsCached(t *testing.T) {
	t.Parallel()
	dir, catalogue, cache := t.TempDir(), t.TempDir(), t.TempDir()
	rig.WriteFiles(t, catalogue, rig.Files{"example.test/widget_v1.json": `{"properties": {"spec": {"additionalProperties": false, "required": ["size", "mode"],
		"properties": {"size": {"type": "integer"}, "mode": {"type": "string", "default": "fast"}}}}}`})
	rig.WriteFiles(t, dir, rig.Files{
		"all.yaml": "{apiVersion: example.test/v1, kind: Widget, metadata: {name: a}, spec: {size: big, colour: red}}\n---\n" +
			"{apiVersion: example.test/v1, kind: Gadget, metadata: {name: b}}",
	})
	server := httptest.NewServer(http.FileServer(http.Dir(catalogue)))
	t.Cleanup(server.Close)
	check := func(location string) []string {
		return []string{"check", dir, "--cache-dir", cache, "--schemas", location}
	}
	found := []string{"spec.colour: there is no such field", "spec.size: got string, want integer", "0 errors, 2 warnings", "no schema for Gadget"}
	wants(t, check(catalogue), 0, found...)
	wants(t, check(server.URL), 0, found...)
	server.Close()
	wants(t, check(server.URL), 0, found...)

	rig.WriteFiles(t, dir, rig.Files{"crd.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test},
 spec: {group: example.test, scope: Cluster, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`})
	wants(t, check(catalogue), 0, "0 errors, 0 warnings")
}
