package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// The rows here show what inputs near a limit, or past one, cost the whole process.

// peak gives the most memory, in MiB, that the engine holds while work runs.
func (t *trial) peak(work func()) int64 {
	var (
		most     int64
		isDone   atomic.Bool
		sampling sync.WaitGroup
	)
	sampling.Go(func() {
		for ; most == 0 || !isDone.Load(); <-time.After(50 * time.Millisecond) {
			most = max(most, usageOf(t.processes, true).memory, 1)
		}
	})
	work()
	isDone.Store(true)
	sampling.Wait()
	return most >> 20
}

// largeRepository has 200 files of a mebibyte that do not compress.
func largeRepository(row, extension string) func(*trial) {
	return func(t *trial) {
		files := rig.Files{"app/app.yaml": rig.ConfigMap("app", "0")}
		for _, name := range numbered("bulk/file", 200) {
			noise := make([]byte, 1<<20)
			_, _ = rand.Read(noise)
			files[name+extension] = string(noise)
		}
		t.note(row, "%d MiB", t.peak(func() {
			repo, commit := t.source(files)
			t.create(t.kustomization("app", "app", ""))
			t.awaitApplied([]string{"app"}, commit)
			for _, value := range []string{"1", "2"} {
				commit := repo.Commit(t, rig.Files{"app/app.yaml": rig.ConfigMap("app", value)})
				t.request("GitRepository", "repo")
				t.awaitApplied([]string{"app"}, commit)
			}
		}))
	}
}

func longHistory(t *trial) {
	const commits = 20_000
	repo := rig.NewRepo(t, nil)
	var stream strings.Builder
	for i := range commits {
		content := rig.ConfigMap(fmt.Sprint("config-", i%100), fmt.Sprint(i))
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Bench <bench@example.com> %d +0000\ndata 0\nM 644 inline %d.yaml\ndata %d\n%s\n", i, i%100, len(content), content)
	}
	load := exec.CommandContext(t.Context(), "git", "fast-import", "--quiet")
	load.Dir, load.Stdin = repo.Dir, strings.NewReader(stream.String())
	rig.Must(t, load.Run())
	fetch := func(row, name, ref string) {
		started := time.Now()
		peak := t.peak(func() {
			t.create(fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: %s}, spec: {interval: 1h, url: %q, ref: {%s}}}", name, repo.URL, ref))
			t.awaitCondition(validation.GitRepository, name, "True", "")
		})
		t.note(row, "%.2f s, %d MiB", time.Since(started).Seconds(), peak)
	}
	fetch("a repository of 20,000 commits: its branch is fetched in", "tip", "branch: main")
	fetch("the same: an old commit, for which the server sends all history", "pinned", "branch: main, commit: "+repo.Git(t, "rev-parse", "main~10000"))
}

// zeros gives a tar.gz that unpacks to 600 MiB.
func zeros(t *trial) []byte {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	archive, content := tar.NewWriter(compressor), make([]byte, 10<<20)
	for _, name := range numbered("file", 60) {
		rig.Must(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := archive.Write(content)
		rig.Must(t, err)
	}
	rig.Must(t, errors.Join(archive.Close(), compressor.Close()))
	return out.Bytes()
}

func oversizedLayers(t *trial) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	repository := server.Listener.Addr().String() + "/large"
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer(zeros(t), types.OCILayer))
	rig.Must(t, err)
	rig.Must(t, crane.Push(image, repository, crane.Insecure))
	names := numbered("large", 4)
	peak := t.peak(func() {
		t.create(each(names, func(name string) string {
			return fmt.Sprintf("---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: %s}, spec: {interval: 1h, insecure: true, url: 'oci://%s'}}\n", name, repository)
		}))
		for _, name := range names {
			t.awaitCondition(validation.OCIRepository, name, "False", "--max-artifact-size")
		}
	})
	before := usageOf(t.processes, false).cpu
	<-time.After(10 * time.Second)
	t.note("four OCIRepositories whose layer unpacks to 600 MiB are refused", "%d MiB; their retries take %.2f s of CPU in the next 10 s", peak, (usageOf(t.processes, false).cpu - before).Seconds())
}

func costlyExpressions(t *trial) {
	files := chart("1.0.0")
	files["app/app.yaml"] = rig.ConfigMap("app", "1")
	_, commit := t.source(files)
	t.create(t.kustomization("app", "app", "") + helmRelease("sound", noWait))
	t.awaitApplied([]string{"app"}, commit)
	t.awaitReleased([]string{"sound"}, "1.0.0")
	idle := t.peak(func() {})
	lists := "1"
	for _, key := range numbered("k", 100) {
		lists += "," + key + "[65535]=1"
	}
	t.note("a `targetPath` value of a hundred lists of 65,536 entries fails", "%d MiB above idle", t.peak(func() {
		t.create(rig.Secret("lists", map[string]string{"k": lists}) + helmRelease("lists", "valuesFrom: [{kind: Secret, name: lists, valuesKey: k, targetPath: a}]"))
		t.awaitCondition(validation.HelmRelease, "lists", "False", "targetPath")
	})-idle)
	text := "'" + strings.Repeat("a", 25) + "'" + strings.Repeat(".replace('a', 'aaaaaaaaaa')", 3)
	t.note("a CEL expression that would build 625 MB fails", "%d MiB above idle", t.peak(func() {
		t.create(t.kustomization("replace", "app", fmt.Sprintf(`namePrefix: x, wait: true, timeout: 3s, `+
			`healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: "%s.replace('a', %s).size() > 0"}]`, text, text)))
		t.awaitCondition(validation.Kustomization, "replace", "False", "")
	})-idle)
}

func unrelatedObjects(t *trial) {
	repo, _ := t.source(rig.Files{"app.yaml": rig.ConfigMap("app", "0")})
	t.create(t.kustomization("app", "", ""))
	restart := func(value string) int64 {
		t.Penstock.Stop()
		t.processes = nil
		t.startEngine()
		return t.peak(func() {
			commit := repo.Commit(t, rig.Files{"app.yaml": rig.ConfigMap("app", value)})
			t.request("GitRepository", "repo")
			t.awaitApplied([]string{"app"}, commit)
			<-time.After(5 * time.Second) // the watch on ConfigMaps fills meanwhile
		})
	}
	alone := restart("1")
	t.create(each(numbered("other", 20_000), func(name string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {note: %s}}}\n", name, strings.Repeat("x", 5<<10))
	}))
	t.note("a start beside 20,000 unrelated ConfigMaps with 5 KB annotations", "%d MiB, against %d MiB without them", restart("2"), alone)
}

func loopingCharts(t *trial) {
	files := chart("1.0.0")
	files["chart/templates/app.yaml"], files["app/app.yaml"] = "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}", rig.ConfigMap("app", "1")
	_, commit := t.source(files)
	t.create(each(numbered("loop", 8), func(name string) string { return helmRelease(name, noWait) }))
	<-time.After(15 * time.Second) // all eight have a worker by then
	t.time("eight releases of a chart that loops, then a healthy Kustomization is ready in", func() {
		t.create(t.kustomization("app", "app", ""))
		t.awaitApplied([]string{"app"}, commit)
	})
}

func stalledServer(t *trial) {
	names, files := numbered("app", 60), rig.Files{}
	for _, name := range names {
		files[name+"/app.yaml"] = each(numbered(name, 32), func(name string) string { return rig.ConfigMap(name, "1") })
	}
	_, commit := t.source(files)
	var held atomic.Int64
	recovered := make(chan struct{})
	t.proxy.Intercept.Store(new(func(r rig.Request) bool {
		if strings.Contains(r.Path, "/configmaps/") {
			held.Add(1)
			<-recovered
		}
		return true
	}))
	t.create(each(names, func(name string) string { return t.kustomization(name, name, "") }))
	<-time.After(15 * time.Second)
	t.note("60 Kustomizations and an API server that stalls", "%d requests in flight", held.Load())
	close(recovered)
	t.awaitApplied(names, commit)
}

// crowdedSource times the one write that matters among thousands of runs that have nothing to write.
func crowdedSource(t *trial) {
	names, files := numbered("app", 2000), rig.Files{}
	for _, name := range names {
		files[name+"/app.yaml"] = rig.Deployment(name, "app:1")
	}
	repo, commit := t.source(files)
	t.create(each(names, func(name string) string { return t.kustomization(name, name, "") }))
	t.awaitApplied(names, commit)
	kind := kube.Kind{Group: "apps", Name: "Deployment"}
	deployments := kube.NewMirrors(t.Client.Cluster, kind)
	t.until("the watch", deployments.Synced)
	var took []string
	for _, name := range []string{names[0], names[999], names[1999]} {
		t.settledRequests()
		commit = repo.Commit(t, rig.Files{name + "/app.yaml": rig.Deployment(name, "app:2")})
		t.request("GitRepository", "repo")
		t.awaitAll(validation.GitRepository, []string{"repo"}, "status.artifact.revision", commit)
		started := time.Now()
		t.until("the write", func() bool {
			return deployments[kind].Get(t.ns, name).Maps("spec.template.spec.containers")[0].String("image") == "app:2"
		})
		took = append(took, fmt.Sprintf("%.2f s", time.Since(started).Seconds()))
		t.awaitApplied(names, commit)
	}
	t.note("2,000 Kustomizations on one source: from the new artifact to the one changed Deployment, for three commits", "%s", strings.Join(took, ", "))
}
