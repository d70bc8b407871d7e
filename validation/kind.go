package validation

// The API groups that rules know about.
const (
	SourceGroup    = "source.toolkit.fluxcd.io"
	KustomizeGroup = "kustomize.toolkit.fluxcd.io"
	HelmGroup      = "helm.toolkit.fluxcd.io"
)

// Kind is a type of object, in any API version.
type Kind struct{ Group, Name string }

// The kinds that rules judge or consult.
var (
	GitRepository    = Kind{SourceGroup, "GitRepository"}
	OCIRepository    = Kind{SourceGroup, "OCIRepository"}
	HelmRepository   = Kind{SourceGroup, "HelmRepository"}
	HelmChart        = Kind{SourceGroup, "HelmChart"}
	Bucket           = Kind{SourceGroup, "Bucket"}
	ExternalArtifact = Kind{SourceGroup, "ExternalArtifact"}
	Kustomization    = Kind{KustomizeGroup, "Kustomization"}
	HelmRelease      = Kind{HelmGroup, "HelmRelease"}
	Secret           = Kind{"", "Secret"}
	ConfigMap        = Kind{"", "ConfigMap"}
	Namespace        = Kind{"", "Namespace"}
	Policy           = Kind{"penstock.dev", "GatePolicy"}
)

// FluxKinds lists the seven Flux kinds that the gate judges.
func FluxKinds() []Kind {
	return []Kind{GitRepository, OCIRepository, HelmRepository, HelmChart, Bucket, Kustomization, HelmRelease}
}

// Ref names one object.
type Ref struct {
	Kind            Kind
	Namespace, Name string
}

// String gives Kind/namespace/name, or Kind/name without a namespace.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind.Name + "/" + r.Name
	}
	return r.Kind.Name + "/" + r.Namespace + "/" + r.Name
}
