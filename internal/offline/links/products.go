package links

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

// The kinds that are referred to, besides those that package validation names.
var (
	serviceAccount     = validation.Kind{Name: "ServiceAccount"}
	claim              = validation.Kind{Name: "PersistentVolumeClaim"}
	service            = validation.Kind{Name: "Service"}
	storageClass       = validation.Kind{Group: "storage.k8s.io", Name: "StorageClass"}
	snapshotClass      = validation.Kind{Group: "snapshot.storage.k8s.io", Name: "VolumeSnapshotClass"}
	ingressClass       = validation.Kind{Group: "networking.k8s.io", Name: "IngressClass"}
	gatewayClass       = validation.Kind{Group: "gateway.networking.k8s.io", Name: "GatewayClass"}
	priorityClass      = validation.Kind{Group: "scheduling.k8s.io", Name: "PriorityClass"}
	role               = validation.Kind{Group: "rbac.authorization.k8s.io", Name: "Role"}
	ingress            = validation.Kind{Group: "networking.k8s.io", Name: "Ingress"}
	postgres           = validation.Kind{Group: "postgresql.cnpg.io", Name: "Cluster"}
	gateway            = validation.Kind{Group: "gateway.networking.k8s.io", Name: "Gateway"}
	issuer             = validation.Kind{Group: "cert-manager.io", Name: "Issuer"}
	clusterIssuer      = validation.Kind{Group: "cert-manager.io", Name: "ClusterIssuer"}
	secretStore        = validation.Kind{Group: "external-secrets.io", Name: "SecretStore"}
	clusterSecretStore = validation.Kind{Group: "external-secrets.io", Name: "ClusterSecretStore"}
)

// anyNamespace is that of an object which a controller copies to namespaces of its own choice.
const anyNamespace = "*"

// secretMakers gives, for the kinds that make one Secret, the field that names it. It is the object's own name by default.
var secretMakers = map[string]string{ //nolint:gosec // field names
	"ExternalSecret": "spec.target.name", "SealedSecret": "spec.template.metadata.name", "Certificate": "spec.secretName",
	"OnePasswordItem": "", "VaultStaticSecret": "spec.destination.name", "VaultDynamicSecret": "spec.destination.name",
	"VaultPKISecret": "spec.destination.name", "VaultSecret": "", "InfisicalSecret": "spec.managedSecretReference.secretName",
	"BitwardenSecret": "spec.secretName", "ObjectBucketClaim": "",
}

// replicationMarks are in the annotations that ask a controller to copy a Secret or ConfigMap to other namespaces.
var replicationMarks = []string{"reflector.v1.k8s.emberstack.com/", "replicator.v1.mittwald.de/", "kubed.appscode.com/"}

// Products gives the objects that a controller is sure to make for this one.
func Products(o validation.Object) (made []validation.Ref) {
	namespace := o.Namespace()
	add := func(kind validation.Kind, namespace, name string) {
		if name != "" {
			made = append(made, validation.Ref{Kind: kind, Namespace: namespace, Name: name})
		}
	}
	kind := o.Kind()
	if field, makes := secretMakers[kind.Name]; makes {
		add(validation.Secret, namespace, cmp.Or(o.String(field), o.Name()))
	}
	switch kind.Name {
	case "ObjectBucketClaim":
		add(validation.ConfigMap, namespace, o.Name())
	case "ClusterExternalSecret":
		add(validation.Secret, anyNamespace, cmp.Or(o.String("spec.externalSecretSpec.target.name"), o.String("spec.externalSecretName"), o.Name()))
	case "Bundle":
		add(validation.ConfigMap, anyNamespace, o.Name())
		add(validation.Secret, anyNamespace, o.Name())
	case "SopsSecret":
		for _, template := range o.Maps("spec.secretTemplates") {
			add(validation.Secret, namespace, template.String("name"))
		}
	case "SecretProviderClass":
		for _, secret := range o.Maps("spec.secretObjects") {
			add(validation.Secret, namespace, secret.String("secretName"))
		}
	case ingress.Name, gateway.Name:
		for _, name := range certificatesAskedFor(o) {
			add(validation.Secret, namespace, name)
		}
	case "ClusterPolicy", "Policy":
		for _, rule := range o.Maps("spec.rules") {
			add(validation.Kind{Name: rule.String("generate.kind")}, anyNamespace, rule.String("generate.name"))
		}
	case validation.HelmRelease.Name:
		if o.Bool("spec.install.createNamespace") {
			add(validation.Namespace, "", o.String("spec.targetNamespace"))
		}
	}
	if kind == postgres {
		for _, suffix := range []string{"-app", "-superuser", "-ca", "-server", "-replication"} {
			add(validation.Secret, namespace, o.Name()+suffix)
		}
	}
	add(validation.Secret, cmp.Or(o.String("spec.writeConnectionSecretToRef.namespace"), namespace), o.String("spec.writeConnectionSecretToRef.name"))
	add(validation.Secret, namespace, o.String("spec.writeOutputsToSecret.name"))
	if isReplicated(o) {
		for _, ref := range append(slices.Clone(made), o.Ref()) {
			add(ref.Kind, anyNamespace, ref.Name)
		}
	}
	return made
}

// certificatesAskedFor gives the Secrets that cert-manager fills in for an Ingress or a Gateway that is annotated for it.
func certificatesAskedFor(o validation.Object) (names []string) {
	annotations := fmt.Sprint(o.Map("metadata.annotations"))
	if !strings.Contains(annotations, "cert-manager.io/") && !strings.Contains(annotations, "tls-acme") {
		return nil
	}
	for _, entry := range o.Maps("spec.tls") {
		names = append(names, entry.String("secretName"))
	}
	for _, listener := range o.Maps("spec.listeners") {
		for _, certificate := range listener.Maps("tls.certificateRefs") {
			names = append(names, certificate.String("name"))
		}
	}
	return names
}

func isReplicated(o validation.Object) bool {
	_, makesSecret := secretMakers[o.Kind().Name]
	if !makesSecret && o.Kind() != validation.Secret && o.Kind() != validation.ConfigMap {
		return false
	}
	text := fmt.Sprint(o["metadata"], o["spec"])
	return slices.ContainsFunc(replicationMarks, func(mark string) bool { return strings.Contains(text, mark) })
}
