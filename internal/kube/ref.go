// Package kube talks to API servers: requests under an identity, and the
// watches that wake reconcilers and invalidate their caches.
package kube

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/penstock-dev/penstock/validation"
)

// ID names an object in any API version.
type ID = validation.Ref

// Kind is a type of object in any API version.
type Kind = validation.Kind

// Kinds that decide the order of writes.
var (
	Namespace = Kind{Name: "Namespace"}
	CRD       = Kind{Group: "apiextensions.k8s.io", Name: "CustomResourceDefinition"}
)

// Ref is an ID and the version to address it in. An empty version means the server's choice.
type Ref struct {
	ID
	Version string
}

// NewRef gives the Ref for an apiVersion, kind, namespace and name.
func NewRef(apiVersion, kind, namespace, name string) Ref {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	return Ref{ID{Kind: Kind{Group: gvk.Group, Name: kind}, Namespace: namespace, Name: name}, gvk.Version}
}

// RefOf gives an object's Ref.
func RefOf(o validation.Object) Ref {
	return NewRef(o.String("apiVersion"), o.String("kind"), o.Namespace(), o.Name())
}

// GVK gives the group, version and kind.
func (r Ref) GVK() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Kind.Group, Version: r.Version, Kind: r.Kind.Name}
}

// Manifest is an object's desired form: the very bytes that are gated and applied.
type Manifest struct {
	Ref
	JSON []byte
	Sum  [sha256.Size]byte
}

// NewManifest encodes an object.
func NewManifest(o validation.Object) (Manifest, error) {
	data, err := json.Marshal(o)
	if err != nil {
		return Manifest{}, fmt.Errorf("encoding %s: %w", o.Ref(), err)
	}
	return Manifest{RefOf(o), data, sha256.Sum256(data)}, nil
}

// Object decodes the manifest afresh.
func (m Manifest) Object() validation.Object {
	o, _ := Decode(m.JSON) // NewManifest encoded it
	return o
}

// Decode reads a JSON object, with whole numbers as int64.
func Decode(data []byte) (validation.Object, error) {
	var o map[string]any
	err := utiljson.Unmarshal(data, &o)
	return o, err
}

// Unstructured wraps an object for Kubernetes' libraries, without copying it.
func Unstructured(o validation.Object) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: o}
}
