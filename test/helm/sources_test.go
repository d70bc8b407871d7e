package helm

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

func helmChart(name, chart, kind, from, spec string) string {
	return source("HelmChart", name, fmt.Sprintf("chart: %q, sourceRef: {kind: %s, name: %s}, %s", chart, kind, from, spec))
}

func kustomization(name, kind, from string) string {
	return fmt.Sprintf("---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s}, "+
		"spec: {interval: 1h, prune: true, sourceRef: {kind: %s, name: %s}, targetNamespace: NAMESPACE}}\n", name, kind, from)
}

func TestOCIRepositorySelectsAndUnpacks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := newRegistry(s)
	digests := map[string]string{}
	for _, tag := range []string{"latest", "1.0.0", "1.2.0", "1.3.0-rc.1", "2.0.0"} {
		digests[tag] = r.pushFiles(t, "config:"+tag, rig.Files{"map.yaml": rig.ConfigMap("from-oci", tag), "notes.md": "text"})
	}
	for i, c := range []struct{ ref, revision string }{
		{"", "latest@" + digests["latest"]},
		{"ref: {tag: 1.0.0}", "1.0.0@" + digests["1.0.0"]},
		{"ref: {semver: 1.x}", "1.2.0@" + digests["1.2.0"]},
		{"ref: {semver: '>=1.0.0-0', semverFilter: '-rc'}", "1.3.0-rc.1@" + digests["1.3.0-rc.1"]},
		{"ref: {tag: 1.0.0, digest: '" + digests["2.0.0"] + "'}", digests["2.0.0"]},
	} {
		o := cluster.AwaitReady(t, s.apply(r.source(fmt.Sprint("ref-", i), "config", c.ref)))
		expect(t, c.ref, o.String("status.artifact.revision"), c.revision)
	}
	s.apply(strings.Replace(kustomization("app", "OCIRepository", "ref-2"), "NAMESPACE", s.ns, 1))
	s.awaitValue("from-oci", "1.2.0")
	r.pushFiles(t, "config:1.4.0", rig.Files{"map.yaml": rig.ConfigMap("from-oci", "1.4.0")})
	cluster.Request(t, s.ref("OCIRepository", "ref-2"))
	s.awaitValue("from-oci", "1.4.0")

	expect(t, "files", names(filesOf(t, cluster.AwaitReady(t, s.apply(r.source("ignore", "config", "ignore: '*.md'"))))), "map.yaml")

	second := tarball(t, "", rig.Files{"second": "2"})
	annotated, _ := mutate.Annotations(imageOf(t, layer("text/plain", []byte("first")), layer(fluxLayer, second)), map[string]string{"note": "kept"}).(v1.Image)
	r.push(t, "layers:latest", annotated)
	copied := cluster.AwaitReady(t, s.apply(r.source("copy", "layers", "layerSelector: {operation: copy, mediaType: '"+fluxLayer+"'}")))
	expect(t, "digest", copied.String("status.artifact.digest"), fmt.Sprintf("sha256:%x", sha256.Sum256(second)))
	expect(t, "metadata", copied.String("status.artifact.metadata.note"), "kept")
	cluster.AwaitFailed(t, s.apply(r.source("first", "layers", "")), "OCIArtifactLayerOperationFailed", "not a gzip")
	cluster.AwaitFailed(t, s.apply(r.source("none", "layers", "layerSelector: {mediaType: other}")), "no layer of media type")
}

func TestOCIRepositoryCredentials(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := newRegistry(s)
	r.pushFiles(t, "config:latest", rig.Files{"a": "1"})
	url := "url: 'oci://" + r.host + "/config', "
	s.apply(pullSecret("elsewhere", "registry.example.com") + "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: puller}, imagePullSecrets: [{name: login}]}")

	cluster.AwaitReady(t, s.apply(source("OCIRepository", "account", url+"certSecretRef: {name: ca}, serviceAccountName: puller")))
	cluster.AwaitFailed(t, s.apply(source("OCIRepository", "untrusted", url+"secretRef: {name: login}")), "certificate")
	cluster.AwaitFailed(t, s.apply(source("OCIRepository", "cloud", url+"provider: aws")), "UnsupportedField", "workload identity")
	// The registry would take this password, so a refusal shows that it was not sent.
	wrongHost := s.apply(source("OCIRepository", "wrong-host", url+"certSecretRef: {name: ca}, secretRef: {name: elsewhere}"))
	cluster.AwaitFailed(t, wrongHost, "AuthenticationFailed", r.host)
	s.apply(pullSecret("elsewhere", r.host))
	cluster.AwaitReady(t, wrongHost)
}

func TestBadInputCostsOnlyItsOwnObject(t *testing.T) {
	t.Parallel()
	s := newSite(t, configTemplate)
	r := newRegistry(s)
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(func() { stalled.CloseClientConnections(); stalled.Close() })
	noise := make([]byte, 9<<20)
	_, _ = rand.Read(noise)
	r.pushFiles(t, "escape:latest", rig.Files{"../../outside": "x"})
	r.pushFiles(t, "bomb:latest", rig.Files{"zeros": strings.Repeat("0", 17<<20)})
	r.push(t, "huge:latest", imageOf(t, layer(fluxLayer, noise)))
	hugeIndex, notIndex := newChartServer(t), newChartServer(t)
	hugeIndex.files["/index.yaml"], notIndex.files["/index.yaml"] = noise, []byte("<html>a: b: c</html>")
	for name, files := range map[string]rig.Files{
		"include": {"templates/a.yaml": `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`},
		"tpl":     {"templates/a.yaml": "{{ tpl .Values.a . }}", "values.yaml": "a: '{{ tpl .Values.a . }}'"},
		"anchor":  {"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: &a {name: a, x: *a}"},
		"escape":  {"../../outside": "x"},
		"schema":  {"values.schema.json": fmt.Sprintf(`{"$ref": "%s/schema.json"}`, s.charts.URL)},
		"swapped": {},
	} {
		s.charts.publish(t, name, "1.0.0", files)
	}
	s.charts.change(func() {
		s.charts.files["/swapped-1.0.0.tgz"] = packChart(t, "swapped", "1.0.0", rig.Files{"other": "x"})
	})
	cluster.Reconcile(t, s.ref("HelmRepository", "charts"))
	chart := func(name string) string {
		return helmRelease(name, "chart: {spec: {chart: "+name+", sourceRef: {kind: HelmRepository, name: charts}}}")
	}

	failures := map[kube.Ref]string{}
	for manifest, message := range map[string]string{
		r.source("escape", "escape", ""): "leaves the artifact",
		r.source("bomb", "bomb", ""):     "--max-artifact-size",
		r.source("huge", "huge", ""):     "--max-download-size",
		r.source("digest", "huge", "ref: {digest: 'sha256:"+strings.Repeat("0", 64)+"'}"):                                      "not found",
		source("OCIRepository", "stalled", "insecure: true, timeout: 1s, url: 'oci://"+stalled.Listener.Addr().String()+"/a'"): "timed out after 1s",
		source("HelmRepository", "stalled", "timeout: 1s, url: "+stalled.URL):                                                  "timed out after 1s",
		source("HelmRepository", "huge", "url: "+hugeIndex.URL):                                                                "--max-download-size",
		source("HelmRepository", "html", "url: "+notIndex.URL):                                                                 "reading index.yaml",
		chart("include"): "nested reference",
		chart("tpl"):     "rendering",
		chart("anchor"):  "contains its own alias",
		chart("escape"):  "leaves the artifact",
		chart("schema"):  "reads no file or URL",
		chart("swapped"): "but the index says",
		chart("absent"):  `no chart "absent"`,
	} {
		failures[s.apply(manifest)] = message
	}
	cluster.AwaitReady(t, s.release("good", ""))
	for ref, message := range failures {
		cluster.AwaitFailed(t, ref, message)
		cluster.Delete(t, ref)
	}
	for ref := range failures {
		cluster.AwaitGone(t, ref)
	}
	expect(t, "requests for the schema", s.charts.count("/schema.json"), 0)
}

func TestBucket(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	backend := s3mem.New()
	fake := gofakes3.New(backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential=key/") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fake.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	rig.Must(t, backend.CreateBucket("config"))
	put := func(files rig.Files) {
		for key, content := range files {
			_, err := backend.PutObject("config", key, map[string]string{"Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}, bytes.NewReader([]byte(content)), int64(len(content)), nil)
			rig.Must(t, err)
		}
	}
	put(rig.Files{
		".sourceignore": "*.md", "app/Chart.yaml": chartYAML("app", "1.0.0"), "app/templates/a.yaml": configTemplate,
		"app/values.yaml": "value: one", "app/notes.md": "text", "app/old.txt": "text", "other/a": "1",
	})
	bucket := func(name, spec string) kube.Ref {
		return s.apply(source("Bucket", name, "insecure: true, endpoint: '"+server.Listener.Addr().String()+"', "+spec))
	}
	s.apply(rig.Secret("s3", map[string]string{"accesskey": "key", "secretkey": "secret"}))
	ref := bucket("config", "bucketName: config, secretRef: {name: s3}, prefix: app/, ignore: '*.txt'")
	first := cluster.AwaitReady(t, ref)
	expect(t, "files", names(filesOf(t, first)), "app/Chart.yaml app/templates/a.yaml app/values.yaml")
	expect(t, "revision", cluster.Reconcile(t, ref).String("status.artifact.revision"), first.String("status.artifact.revision"))

	s.apply(helmRelease("app", "chart: {spec: {chart: app, reconcileStrategy: Revision, sourceRef: {kind: Bucket, name: config}}}"))
	s.awaitValue("app", "one")
	put(rig.Files{"app/values.yaml": "value: two"})
	cluster.Request(t, ref)
	s.awaitValue("app", "two")

	cluster.AwaitFailed(t, bucket("anonymous", "bucketName: config"), "AuthenticationFailed")
	cluster.AwaitFailed(t, bucket("absent", "bucketName: absent, secretRef: {name: s3}"), "does not exist")
	cluster.AwaitFailed(t, bucket("cloud", "bucketName: config, provider: aws"), "UnsupportedField", "workload identity")
}

func TestChartsFromAnIndexAreFetchedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, version := range []string{"1.1.0", "2.0.0", "2.1.0-rc.1"} {
		s.charts.publish(t, "app", version, rig.Files{"values.yaml": "{a: 1, b: 1}", "prod.yaml": "b: 2"})
	}
	cluster.Reconcile(t, s.ref("HelmRepository", "charts"))
	indexReads := s.charts.count("/index.yaml")
	wanted := map[kube.Ref]string{}
	for i, c := range [][2]string{{"1.x", "1.1.0"}, {"~1.1", "1.1.0"}, {"1.1.0", "1.1.0"}, {"<2", "1.1.0"}, {"*", "2.0.0"}, {">=2.0.0-0", "2.1.0-rc.1"}} {
		wanted[s.apply(helmChart(fmt.Sprint("c", i), "app", "HelmRepository", "charts", "version: '"+c[0]+"'"))] = c[1]
	}
	for ref, version := range wanted {
		cluster.AwaitReady(t, ref, "pulled 'app' chart with version '"+version+"'")
	}
	merged := s.apply(helmChart("merged", "app", "HelmRepository", "charts", "version: 1.x, valuesFiles: [values.yaml, prod.yaml, absent.yaml], ignoreMissingValuesFiles: true"))
	expect(t, "values", filesOf(t, cluster.AwaitReady(t, merged, "1.1.0+1"))["app/values.yaml"], "a: 1\nb: 2\n")
	expect(t, "downloads", s.charts.count("/app-1.1.0.tgz"), 1)
	expect(t, "reads of the index", s.charts.count("/index.yaml"), indexReads)
	cluster.AwaitFailed(t, s.apply(helmChart("none", "app", "HelmRepository", "charts", "version: 3.x")), "none of the 4 versions")
	cluster.AwaitFailed(t, s.apply(helmChart("missing", "app", "HelmRepository", "charts", "valuesFiles: [absent.yaml]")), `"absent.yaml" does not exist`)
}

func TestRepositoryLoginStaysWithItsHost(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	private, mirror := newChartServer(t), newChartServer(t)
	private.password = "sesame"
	private.publish(t, "own", "1.0.0", nil)
	private.list("far", "1.0.0", mirror.URL+"/far-1.0.0.tgz", mirror.publish(t, "far", "1.0.0", nil))
	s.apply(rig.Secret("login", map[string]string{"username": "user", "password": "sesame"}) + source("HelmRepository", "private", "secretRef: {name: login}, url: "+private.URL))
	cluster.AwaitReady(t, s.apply(helmChart("own", "own", "HelmRepository", "private", "")))
	cluster.AwaitReady(t, s.apply(helmChart("far", "far", "HelmRepository", "private", "")))
	expect(t, "logins at the other host", mirror.count("/far-1.0.0.tgz as user"), 0)

	s.apply(source("HelmRepository", "passing", "passCredentials: true, secretRef: {name: login}, url: "+private.URL))
	cluster.AwaitReady(t, s.apply(helmChart("passed", "far", "HelmRepository", "passing", "")))
	expect(t, "logins at the other host", mirror.count("/far-1.0.0.tgz as user"), 1)

	// A chart that is cached for one login is not there for another.
	mirror.list("own", "1.0.0", private.URL+"/own-1.0.0.tgz", packChart(t, "own", "1.0.0", nil))
	s.apply(source("HelmRepository", "mirror", "url: "+mirror.URL))
	cluster.AwaitFailed(t, s.apply(helmChart("stolen", "own", "HelmRepository", "mirror", "")), "AuthenticationFailed")
}

func TestChartFromGitWithDependencies(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := newRegistry(s)
	named := func(name string) rig.Files {
		return rig.Files{"templates/a.yaml": rig.ConfigMap(name, "{{ .Chart.Version }}")}
	}
	s.charts.publish(t, "web", "1.4.0", named("web"))
	r.push(t, "charts/db:2.0.0", imageOf(t, layer(chartLayer, packChart(t, "db", "2.0.0", named("db")))))
	cluster.Reconcile(t, s.ref("HelmRepository", "charts"))
	dependencies := fmt.Sprintf("dependencies: [{name: web, version: 1.x, repository: %q}, {name: db, version: 2.x, repository: 'oci://%s/charts'}, "+
		"{name: local, version: 0.1.0, repository: 'file://../local'}]", s.charts.URL, r.host)
	repo := rig.NewRepo(t, rig.Files{
		"app/Chart.yaml": chartYAML("app", "1.0.0") + dependencies, "app/templates/a.yaml": configTemplate, "app/values.yaml": "value: one",
		"app/.helmignore": "drafts/", "app/drafts/a": "x", "local/Chart.yaml": chartYAML("local", "0.1.0"), "local/templates/a.yaml": named("local")["templates/a.yaml"],
	})
	git := s.apply(source("HelmRepository", "registry", "type: oci, url: 'oci://"+r.host+"/charts', "+registryAccess) + rig.GitRepository("git", repo.URL, ""))
	release := s.apply(helmRelease("app", "chart: {spec: {chart: ./app, sourceRef: {kind: GitRepository, name: git}}}"))
	byRevision := s.apply(helmChart("revision", "app", "GitRepository", "git", "reconcileStrategy: Revision"))
	cluster.AwaitReady(t, release)
	for name, version := range map[string]string{"web": "1.4.0", "db": "2.0.0", "local": "0.1.0"} {
		s.awaitValue(name, version)
	}
	expect(t, "an ignored file", filesOf(t, cluster.AwaitReady(t, byRevision))["app/drafts/a"], "")

	commit := repo.Commit(t, rig.Files{"app/values.yaml": "value: two"})
	cluster.Reconcile(t, git)
	cluster.AwaitReady(t, byRevision, "1.0.0+"+commit[:12])
	cluster.Reconcile(t, release)
	s.awaitHistory("app", "1:deployed")
	repo.Commit(t, rig.Files{"app/Chart.yaml": chartYAML("app", "1.0.1") + dependencies})
	cluster.Request(t, git)
	s.awaitValue("app", "two")
	cluster.AwaitFailed(t, s.apply(helmChart("nowhere", "nowhere", "GitRepository", "git", "")), "InvalidChartReference")
}

func TestChartRefs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := newRegistry(s)
	chart := func(value string) []byte {
		return packChart(t, "app", "1.0.0", rig.Files{"templates/a.yaml": configTemplate, "values.yaml": "value: " + value})
	}
	digest := r.push(t, "app:1.0.0", imageOf(t, layer(chartLayer, chart("one"))))
	oci := s.apply(r.source("app", "app", "ref: {tag: 1.0.0}"))
	cluster.AwaitReady(t, s.apply(helmRelease("oci", "chartRef: {kind: OCIRepository, name: app}")), "app@1.0.0+"+digest[7:19])
	r.push(t, "app:1.0.0", imageOf(t, layer(chartLayer, chart("two"))))
	cluster.Request(t, oci)
	s.awaitValue("oci", "two")

	s.apply(source("HelmRepository", "registry", "type: oci, url: 'oci://"+r.host+"', "+registryAccess) + helmChart("app", "app", "HelmRepository", "registry", ""))
	s.apply(helmRelease("chart", "chartRef: {kind: HelmChart, name: app}"))
	s.awaitValue("chart", "two")

	archive := chart("external")
	s.charts.change(func() { s.charts.files["/external.tgz"] = archive })
	external := s.apply("{apiVersion: source.toolkit.fluxcd.io/v1, kind: ExternalArtifact, metadata: {name: app}, spec: {}}")
	s.apply(helmRelease("external", "chartRef: {kind: ExternalArtifact, name: app}"))
	cluster.PatchStatus(t, external, fmt.Sprintf(`{"artifact": {"url": "%s/external.tgz", "path": "external.tgz", "revision": "1.0.0",
		"digest": "sha256:%x", "lastUpdateTime": "2026-01-01T00:00:00Z"}}`, s.charts.URL, sha256.Sum256(archive)))
	s.awaitValue("external", "external")
}
