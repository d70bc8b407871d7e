package lifecycle

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

func kustomize(t *testing.T, dir string) string {
	t.Helper()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	rig.Must(t, err)
	stream, err := built.AsYaml()
	rig.Must(t, err)
	return string(stream)
}

func TestExportEqualsKustomizeBuild(t *testing.T) {
	t.Parallel()
	config := filepath.Join(rig.Root(t), "config")
	for _, mode := range []string{"full", "gate"} {
		if rig.Run(t, "install", "--export", "--mode", mode).Stdout != kustomize(t, filepath.Join(config, mode)) {
			t.Errorf("install --export and config/%s differ", mode)
		}
	}
	custom := rig.Run(t, "install", "--export", "--image", "example.com/penstock:1", "--arg=--no-remote-bases", "-n", "platform").Stdout
	rig.Must(t, rig.Holds(custom, "image: example.com/penstock:1", "- --no-remote-bases", "namespace: platform"))
	if strings.Contains(custom, "penstock-system") {
		t.Error("--namespace left the default somewhere")
	}
	refused(t, rig.Run(t, "install", "--export", "--failure-policy", "Open"), "use Fail or Ignore")

	overlay := t.TempDir()
	relative, err := filepath.Rel(overlay, config)
	rig.Must(t, err)
	rig.WriteFiles(t, overlay, rig.Files{"kustomization.yaml": fmt.Sprintf("resources: [%s/full, %[1]s/monitoring, %[1]s/flux-peers]\ncomponents: [%[1]s/cert-manager]", relative)})
	rig.Must(t, rig.Holds(kustomize(t, overlay), "--cert-dir=/certs", "cert-manager.io/inject-ca-from", "kind: PrometheusRule", "allow-penstock-events"))
}

func TestTheWorkloadIsAdmittedAndAMountedCertificateServes(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	// There is no kubelet, so the wait for the Deployment can only time out.
	refused(t, c.CLI(t, "install", "--timeout", "10s"), "Deployment/penstock-system/penstock is installed but not ready", "blocks nothing")
	c.PatchStatus(t, rig.Ref("ResourceQuota", "penstock-system", "penstock-critical-pods"), `{"hard": {"pods": "100"}, "used": {"pods": "0"}}`)
	template := c.Get(t, rig.Ref("Deployment", "penstock-system", "penstock")).Map("spec.template")
	pod, err := kube.NewManifest(map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"namespace": "penstock-system", "name": "p"}, "spec": template["spec"]})
	rig.Must(t, err)
	_, err = c.Client.Create(t.Context(), pod, kube.Write{DryRun: true}) // the namespace enforces the restricted profile
	rig.Must(t, err)

	donor := httptest.NewTLSServer(nil) // its certificate is for 127.0.0.1
	donor.Close()
	dir := t.TempDir()
	ca := writeKeyPair(t, dir, donor.TLS.Certificates[0])
	c.Install(t)
	_, err = c.Client.Patch(t.Context(), rig.Ref("admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration", "", "penstock"), kube.Write{},
		kube.Op{Op: "add", Path: "/webhooks/0/clientConfig/caBundle", Value: base64.StdEncoding.EncodeToString(ca)})
	rig.Must(t, err)
	c.Run(t, "--cert-dir", dir)
	rig.Eventually(t, func() error {
		if _, err := c.Try(t, "default", rig.GitRepository("bad", "ssh://git@example.com/a", ""), kube.Write{DryRun: true}); !apierrors.IsForbidden(err) {
			return fmt.Errorf("want a 403, got: %w", err)
		}
		return nil
	})
	if c.Get(t, rig.Ref("Secret", "penstock-system", "penstock-ca")) != nil {
		t.Fatal("a CA was made although a certificate is mounted")
	}
}

func writeKeyPair(t *testing.T, dir string, pair tls.Certificate) (cert []byte) {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	rig.Must(t, err)
	cert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	rig.Must(t, os.WriteFile(filepath.Join(dir, "tls.crt"), cert, 0o600))
	rig.Must(t, os.WriteFile(filepath.Join(dir, "tls.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return cert
}

func TestANewGateFailsOpenUntilItsWorkloadIsReady(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	gate, workload := rig.Ref("admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration", "", "penstock"), rig.Ref("Deployment", "penstock-system", "penstock")
	install := func(image, policyMeanwhile string) {
		t.Helper()
		command := rig.Spawn(t, nil, rig.Binary(t), "install", "--mode", "gate", "--image", image, "--kubeconfig", c.Kubeconfig)
		policy := func() string { return c.Get(t, gate).Maps("webhooks")[0].String("failurePolicy") }
		rig.Eventually(t, func() error { return rig.Holds(command.Log(), "Waiting for", image) })
		rig.Must(t, rig.Holds(policy(), policyMeanwhile))
		c.MakeHealthy(t, workload)
		rig.Eventually(t, func() error { return rig.Holds(command.Log(), "The gate is up") })
		rig.Must(t, rig.Holds(policy(), "Fail"))
	}
	install("penstock:1", "Ignore")
	install("penstock:2", "Fail") // an upgrade never opens it
}
