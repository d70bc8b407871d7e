package links

import (
	"cmp"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// isCustom reports whether a kind comes from a CRD other than Flux's.
func isCustom(kind validation.Kind) bool {
	isKubernetes := !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io")
	return kind.Group == gateway.Group || (!isKubernetes && !isFluxKind(kind))
}

const volsyncGroup = "volsync.backube"

// secretKeyGroups are those of the operators whose passwords, tokens and keys are all written as a Secret's name and key.
var secretKeyGroups = []string{"monitoring.coreos.com", postgres.Group, "barmancloud.cnpg.io"}

// isKeySelector takes a map, and the key that it stands under.
func isKeySelector(key string, entry validation.Object) bool {
	return len(entry) == 2 && entry.String("name") != "" && entry.String("key") != "" && !strings.Contains(strings.ToLower(key), "configmap")
}

// namingField is a field that holds the name of an object of one kind, in the same namespace if that has any.
type namingField struct {
	path string
	kind validation.Kind
}

// wellKnownFields gives the references of widespread custom resources that have no telling shape.
var wellKnownFields = map[validation.Kind][]namingField{
	{Group: postgres.Group, Name: "Backup"}:          {{"spec.cluster.name", postgres}},
	{Group: postgres.Group, Name: "Database"}:        {{"spec.cluster.name", postgres}},
	{Group: postgres.Group, Name: "Pooler"}:          {{"spec.cluster.name", postgres}},
	{Group: postgres.Group, Name: "ScheduledBackup"}: {{"spec.cluster.name", postgres}},
	{Group: volsyncGroup, Name: "ReplicationSource"}: {
		{"spec.sourcePVC", claim}, {"spec.restic.repository", validation.Secret}, {"spec.kopia.repository", validation.Secret},
	},
	{Group: volsyncGroup, Name: "ReplicationDestination"}: {
		{"spec.restic.repository", validation.Secret}, {"spec.kopia.repository", validation.Secret},
	},
}

func (f *finder) addWellKnown(o validation.Object) {
	for _, field := range wellKnownFields[o.Kind()] {
		f.add(field.path, field.kind, f.namespace, o.String(field.path))
	}
	if o.Kind() == (validation.Kind{Group: "karpenter.sh", Name: "NodePool"}) {
		const field = "spec.template.spec.nodeClassRef"
		entry := o.Map(field)
		// The beta versions let the kind be left out, and ran only on AWS.
		f.addEntry(field, validation.Kind{Group: cmp.Or(groupIn(entry), "karpenter.k8s.aws"), Name: cmp.Or(entry.String("kind"), "EC2NodeClass")}, entry)
	}
}

// addTyped takes an entry that names a custom resource by its group, kind and name, as most of those under a key that ends in Ref do.
func (f *finder) addTyped(field string, entry validation.Object) {
	if kind := (validation.Kind{Group: groupIn(entry), Name: entry.String("kind")}); kind.Name != "" && isCustom(kind) {
		f.addEntry(field, kind, entry)
	}
}

// groupIn gives the API group that an entry names, in any of the usual ways.
func groupIn(entry validation.Object) string {
	group, _, _ := strings.Cut(cmp.Or(entry.String("group"), entry.String("apiGroup"), entry.String("apiVersion")), "/")
	return group
}

// certManagerNamespace gives the namespace in which a ClusterIssuer's Secrets are looked for, or "" if that cannot be told.
func (g *Graph) certManagerNamespace() string {
	for _, o := range g.objects {
		if isCertManager(o) {
			return cmp.Or(g.WithValues(o).String("spec.values.clusterResourceNamespace"), flux.ReleaseOf(o.Object).Namespace)
		}
	}
	return ""
}

func isCertManager(o *clusters.Rendered) bool {
	return o.Kind() == validation.HelmRelease && chartName(o.Object) == "cert-manager"
}

// chartName gives the name of a release's chart, or of the source that is the chart.
func chartName(release validation.Object) string {
	return cmp.Or(release.String("spec.chart.spec.chart"), release.String("spec.chartRef.name"))
}
