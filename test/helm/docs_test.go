package helm

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// The manifests are applied as they are written, but for their hosts.
func TestTheManualsManifestsTurnReady(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	registry, bucket := newRegistry(s), newS3Server(s)
	bucket.StartTLS()
	bucket.put(t, rig.Files{"a": "1"})
	s.charts.publish(t, "operator", "1.0.0", rig.Files{"crds/a.yaml": crd("manual.example.com", "", "")})
	chart := packChart(t, "app", "1.0.0", rig.Files{"templates/a.yaml": rig.ConfigMap("app", "{{ .Values.replicas }}")})
	digest := registry.push(t, "charts/app:1.0.0", imageOf(t, layer(chartLayer, chart)))
	key, public := newKey()
	registry.attach(t, "charts/app", digest, claim(digest), sign(key, claim(digest)), map[string]string{})
	s.apply(rig.Secret("cosign-keys", map[string]string{"cosign.pub": public}))

	hosts := strings.NewReplacer("registry.example.com", registry.host, "s3.example.com", bucket.Listener.Addr().String(), "https://charts.example.com", s.charts.URL)
	for _, name := range []string{"sources.md", "helm.md"} {
		page, err := os.ReadFile(filepath.Join(rig.Root(t), "docs", name))
		rig.Must(t, err)
		for _, block := range yamlBlock.FindAllStringSubmatch(string(page), -1) {
			manifest := hosts.Replace(block[1])
			expect(t, "it names a host that is not the test's", strings.Contains(manifest, "example.com"), false)
			cluster.AwaitReady(t, s.apply(manifest))
		}
	}
	s.awaitValue("app", "2")
	s.awaitHistory("operator", "1:deployed")
}
