package validation

import (
	"bytes"
	"encoding/base64"
	"strings"
)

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

// Object is a Kubernetes object, or a part of one, as decoded JSON. Rules read
// this form and not Flux's Go types, because they must also judge beta API
// versions, fields newer than ours, and values that those types cannot decode.
//
// Accessors take a dotted path, and give the zero value for a field that is
// absent or of another type.
type Object map[string]any

// Kind gives the object's group and kind.
func (o Object) Kind() Kind {
	group, _, versioned := strings.Cut(o.String("apiVersion"), "/")
	if !versioned {
		group = ""
	}
	return Kind{group, o.String("kind")}
}

// Name gives metadata.name.
func (o Object) Name() string { return o.String("metadata.name") }

// Namespace gives metadata.namespace.
func (o Object) Namespace() string { return o.String("metadata.namespace") }

// Ref gives the object's identity.
func (o Object) Ref() Ref { return Ref{o.Kind(), o.Namespace(), o.Name()} }

// Has reports whether the field is set and not null.
func (o Object) Has(path string) bool { return o.value(path) != nil }

// String gives a string field.
func (o Object) String(path string) string {
	s, _ := o.value(path).(string)
	return s
}

// Bool gives a boolean field.
func (o Object) Bool(path string) bool {
	b, _ := o.value(path).(bool)
	return b
}

// Map gives a nested object.
func (o Object) Map(path string) Object {
	m, _ := o.value(path).(map[string]any)
	return m
}

// Maps gives a list of nested objects. Other items are nil, so indexes hold.
func (o Object) Maps(path string) []Object {
	items, _ := o.value(path).([]any)
	maps := make([]Object, len(items))
	for i, item := range items {
		maps[i], _ = item.(map[string]any)
	}
	return maps
}

// Strings gives a list of strings. Other items are empty, so indexes hold.
func (o Object) Strings(path string) []string {
	items, _ := o.value(path).([]any)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i], _ = item.(string)
	}
	return texts
}

// Label gives one label's value.
func (o Object) Label(key string) string {
	s, _ := o.Map("metadata.labels")[key].(string)
	return s
}

// Annotation gives one annotation's value.
func (o Object) Annotation(key string) string {
	s, _ := o.Map("metadata.annotations")[key].(string)
	return s
}

func (o Object) value(path string) any {
	for {
		key, rest, nested := strings.Cut(path, ".")
		if !nested {
			return o[key]
		}
		o, _ = o[key].(map[string]any)
		path = rest
	}
}

// SecretValue is one entry of a Secret.
type SecretValue struct {
	// Field is the entry's path, under data or stringData.
	Field string
	Bytes []byte
	// Opaque says why Bytes is unknown, such as SOPS encryption. It is empty for a readable value.
	Opaque string
}

// Empty reports whether the entry is known to be absent or blank.
func (v SecretValue) Empty() bool { return v.Opaque == "" && len(v.Bytes) == 0 }

// SecretData gives a Secret's entries, with stringData laid over data as the API server does.
func (o Object) SecretData() map[string]SecretValue {
	entries := map[string]SecretValue{}
	for _, section := range []string{"data", "stringData"} {
		for key, raw := range o.Map(section) {
			text, isText := raw.(string)
			entry := SecretValue{Field: section + "." + key, Bytes: []byte(text)}
			switch {
			case raw != nil && !isText:
				entry.Opaque = "it is not a string"
			case strings.HasPrefix(text, "ENC["):
				entry.Opaque = "it is encrypted with SOPS"
			case section == "data":
				var err error
				if entry.Bytes, err = base64.StdEncoding.DecodeString(text); err != nil {
					entry.Opaque = "it is not base64"
				} else if bytes.Contains(entry.Bytes, []byte("ENC[AES256_GCM,")) { // from a generator's encrypted file
					entry.Opaque = "it is encrypted with SOPS"
				}
			}
			if entry.Opaque != "" {
				entry.Bytes = nil
			}
			entries[key] = entry
		}
	}
	return entries
}
