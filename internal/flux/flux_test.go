package flux

import (
	"encoding/base64"
	"testing"

	"github.com/penstock-dev/penstock/validation"
)

func TestAStoredSecretThatHoldsCiphertextIsReadAsItIs(t *testing.T) {
	const text = "password: ENC[AES256_GCM,data:AA==,type:str]"
	secret := validation.Object{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"values.yaml": base64.StdEncoding.EncodeToString([]byte(text))}}
	if got := string(StoredData(secret)["values.yaml"]); got != text {
		t.Errorf("got %q, want %q", got, text)
	}
}

func TestATargetIsAKeyOfASecret(t *testing.T) {
	for key, want := range map[string]string{"": "fleet/clusters", "value": "fleet/clusters", "value.yaml": "fleet/clusters", "east": "fleet/clusters/east"} {
		o := validation.Object{
			"metadata": map[string]any{"namespace": "fleet"},
			"spec":     map[string]any{"kubeConfig": map[string]any{"secretRef": map[string]any{"name": "clusters", "key": key}}},
		}
		if got := Target(o); got != want {
			t.Errorf("the key %q gives %q, want %q", key, got, want)
		}
	}
}
