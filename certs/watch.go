package certs

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/penstock-dev/penstock/config"
	"github.com/penstock-dev/penstock/internal/kube"
)

// watch signals each change to the Secret or the configuration.
func (k *Keeper) watch(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	kube.WatchOne(ctx, k.client.CoreV1().RESTClient(), "secrets", k.namespace, config.CASecret, func(*corev1.Secret) { signal() })
	kube.WatchOne(ctx, k.client.AdmissionregistrationV1().RESTClient(), "validatingwebhookconfigurations", "", k.configuration,
		func(*admissionv1.ValidatingWebhookConfiguration) { signal() })
	return changed
}
