package helm

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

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
