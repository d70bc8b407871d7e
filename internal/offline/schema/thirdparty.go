package schema

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/penstock-dev/penstock/validation"
)

// commonNamespaced are widespread third-party kinds that have a namespace. Their CRDs mostly come in charts, out of sight.
var commonNamespaced = map[string][]string{
	"bitnami.com":               {"SealedSecret"},
	"ceph.rook.io":              {"CephBlockPool", "CephCluster", "CephFilesystem", "CephObjectStore"},
	"cert-manager.io":           {"Certificate", "Issuer"},
	"cilium.io":                 {"CiliumNetworkPolicy"},
	"external-secrets.io":       {"ExternalSecret", "PushSecret", "SecretStore"},
	"externaldns.k8s.io":        {"DNSEndpoint"},
	"fluxcd.controlplane.io":    {"FluxInstance", "ResourceSet", "ResourceSetInputProvider"},
	"gateway.envoyproxy.io":     {"BackendTrafficPolicy", "ClientTrafficPolicy", "EnvoyProxy", "SecurityPolicy"},
	"gateway.networking.k8s.io": {"BackendTLSPolicy", "GRPCRoute", "Gateway", "HTTPRoute", "ReferenceGrant", "TCPRoute", "TLSRoute", "UDPRoute"},
	"grafana.integreatly.org":   {"Grafana", "GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder"},
	"keda.sh":                   {"ScaledJob", "ScaledObject", "TriggerAuthentication"},
	"metallb.io":                {"BGPAdvertisement", "BGPPeer", "IPAddressPool", "L2Advertisement"},
	"monitoring.coreos.com":     {"Alertmanager", "AlertmanagerConfig", "PodMonitor", "Probe", "Prometheus", "PrometheusRule", "ScrapeConfig", "ServiceMonitor"},
	"networking.istio.io":       {"DestinationRule", "Gateway", "ServiceEntry", "VirtualService"},
	"postgresql.cnpg.io":        {"Backup", "Cluster", "Database", "Pooler", "ScheduledBackup"},
	"security.istio.io":         {"AuthorizationPolicy", "PeerAuthentication", "RequestAuthentication"},
	"traefik.io":                {"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "ServersTransport", "TLSOption", "TLSStore"},
	"volsync.backube":           {"ReplicationDestination", "ReplicationSource"},
}

// commonClusterScoped are the kinds of the same projects that have none.
var commonClusterScoped = map[string][]string{
	"cert-manager.io":           {"ClusterIssuer"},
	"external-secrets.io":       {"ClusterExternalSecret", "ClusterSecretStore"},
	"gateway.networking.k8s.io": {"GatewayClass"},
}

// severalWords matches a kind's name that is too particular for two projects to share, as they do Backup or Gateway.
var severalWords = regexp.MustCompile(`^[A-Z].*[A-Z]`)

// properGroupOf gives the group of a widespread kind that is written with the group of another widespread project, or "".
func properGroupOf(written validation.Kind) string {
	if commonNamespaced[written.Group] == nil || !severalWords.MatchString(written.Name) {
		return ""
	}
	for group, names := range commonNamespaced {
		if slices.Contains(names, written.Name) || slices.Contains(commonClusterScoped[group], written.Name) {
			return group
		}
	}
	return ""
}

// IsNamespaced reports whether an object's kind is known to be namespaced, from its CRD or because it is a common one.
func (c *Catalog) IsNamespaced(o validation.Object) bool {
	if namespaced, known := c.Scope(o); known {
		return namespaced
	}
	return slices.Contains(commonNamespaced[o.Kind().Group], o.Kind().Name)
}

// IsClusterScoped reports whether an object's kind is known to have no namespace.
func (c *Catalog) IsClusterScoped(o validation.Object) bool {
	if namespaced, known := c.Scope(o); known {
		return !namespaced
	}
	return slices.Contains(commonClusterScoped[o.Kind().Group], o.Kind().Name)
}

// listThirdPartyKinds gives those that have a CRD here, and the common ones, in order.
func (c *Catalog) listThirdPartyKinds() []validation.Kind {
	all := slices.Collect(maps.Keys(c.crds))
	for _, table := range []map[string][]string{commonNamespaced, commonClusterScoped} {
		for group, names := range table {
			for _, name := range names {
				all = append(all, validation.Kind{Group: group, Name: name})
			}
		}
	}
	slices.SortFunc(all, func(a, b validation.Kind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
	})
	return all
}
