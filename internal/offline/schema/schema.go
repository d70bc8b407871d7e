// Package schema checks objects against their kinds' schemas, as an API server would, without one.
package schema

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/config"
	"github.com/penstock-dev/penstock/internal/flux/kinds"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/validation"
)

// Catalog knows the built-in kinds, Penstock's own CRDs, and those that it was given.
type Catalog struct {
	// Kubernetes is the version whose built-in APIs count.
	Kubernetes Version
	// Library, which may be nil, describes the kinds that have no CRD here.
	Library *Library

	thirdPartyKinds func() []validation.Kind
	crds            map[validation.Kind][]validation.Object
	// installedFlux gives the versions of Flux's kinds that the given CRDs serve, which may be others than Penstock's own do.
	installedFlux map[validation.Kind][]string
	// versions holds a func() (*custom, error) for each group, version and kind that was asked for.
	versions sync.Map
}

var ownCRDs = sync.OnceValue(func() (crds []validation.Object) {
	var files []string
	for _, registered := range kinds.All() {
		files = append(files, registered.CRDFile())
	}
	for _, name := range append(files, "base/gatepolicy.yaml") {
		content, _ := fs.ReadFile(config.Files(), name) // embedded, and tested
		documents, _ := manifest.Parse(content)
		crds = append(crds, documents[0].Object)
	}
	return crds
})

// NewCatalog takes the CRDs among objects. Of several with one version, the first counts.
func NewCatalog(objects []validation.Object) *Catalog {
	c := &Catalog{crds: map[validation.Kind][]validation.Object{}, installedFlux: map[validation.Kind][]string{}}
	c.thirdPartyKinds = sync.OnceValue(c.listThirdPartyKinds)
	for _, o := range objects {
		if o.Kind() == kube.CRD {
			c.crds[kube.Defines(o)] = append(c.crds[kube.Defines(o)], o)
		}
	}
	for _, o := range ownCRDs() {
		kind := kube.Defines(o)
		c.installedFlux[kind] = servedVersions(c.crds[kind])
		c.crds[kind] = append(c.crds[kind], o)
	}
	return c
}

// Warm does the work that the first Check would, for a caller that has something else to wait for.
func Warm(ctx context.Context) {
	NewCatalog(nil).Check(ctx, validation.Object{"apiVersion": validation.HelmGroup + "/v2", "kind": validation.HelmRelease.Name}, false)
}

// CRDs gives the one that counts of each kind.
func (c *Catalog) CRDs() (crds []validation.Object) {
	for _, all := range c.crds {
		crds = append(crds, all[0])
	}
	slices.SortFunc(crds, func(a, b validation.Object) int { return cmp.Compare(a.Name(), b.Name()) })
	return crds
}

// Plural gives the resource of a kind, if a CRD says it.
func (c *Catalog) Plural(kind validation.Kind) string {
	if crds := c.crds[kind]; len(crds) > 0 {
		return crds[0].String("spec.names.plural")
	}
	return ""
}

// Scope says whether an object's kind is namespaced, and whether that is known.
func (c *Catalog) Scope(o validation.Object) (namespaced, known bool) {
	if crds := c.crds[o.Kind()]; len(crds) > 0 {
		return crds[0].String("spec.scope") == "Namespaced", true
	}
	known = o.Kind() == kube.CRD || builtinType(kube.AddressOf(o).GVK()) != nil
	return known && !clusterScoped.MatchString(o.Kind().Name), known
}

// Verdict is what a schema says of an object.
type Verdict struct {
	Faults []validation.Finding
	// Unchecked says why some or all of the object was not judged.
	Unchecked string
	// Defaulted is a copy of the object, with its CRD's defaults.
	Defaulted validation.Object

	placeholders bool
	incompletes  []validation.Finding
	// dropsUnknown is set to judge what is left of a built-in kind without its unknown fields.
	dropsUnknown bool
}

// Check judges an object. With placeholders, a ${variable} may yet become any value.
func (c *Catalog) Check(ctx context.Context, o validation.Object, placeholders bool) Verdict {
	v := Verdict{Defaulted: runtime.DeepCopyJSON(o), placeholders: placeholders}
	delete(v.Defaulted, "status")
	if o.Has("sops.mac") {
		delete(v.Defaulted, "sops")
	}
	gvk, crds := kube.AddressOf(o).GVK(), c.crds[o.Kind()]
	v.checkMetadata(o)
	if c.checkRemoved(&v, gvk) {
		return v
	}
	if t := builtinType(gvk); t != nil {
		v.fit("", map[string]any(v.Defaulted), t)
		return v
	}
	v.fit("metadata", o["metadata"], reflect.TypeFor[metav1.ObjectMeta]())
	if installed := c.installedFlux[o.Kind()]; len(installed) > 0 && !slices.Contains(installed, gvk.Version) {
		v.notServed(gvk.Kind, gvk.Version, installed)
		return v
	}
	served := servedVersions(crds)
	for _, crd := range crds {
		for _, version := range crd.Maps("spec.versions") {
			if name := version.String("name"); name == gvk.Version && version.Bool("served") && version.Has("schema.openAPIV3Schema") {
				once, _ := c.versions.LoadOrStore(gvk, sync.OnceValues(func() (*custom, error) { return compile(version.Map("schema.openAPIV3Schema")) }))
				if schema, err := once.(func() (*custom, error))(); err != nil {
					v.Unchecked = fmt.Sprintf("the CRD of %s cannot be used: %v", gvk.Kind, err)
				} else {
					schema.check(ctx, &v)
				}
				return v
			}
		}
	}
	// Flux's beta versions are api-removed's, and a cluster with an older Flux still takes them.
	if len(served) > 0 && !slices.Contains(served, gvk.Version) && (!strings.HasSuffix(gvk.Group, ".fluxcd.io") || len(gvk.Version) == len("v1")) {
		v.notServed(gvk.Kind, gvk.Version, served)
		return v
	}
	if c.checkIdentity(&v, gvk) {
		return v
	}
	c.checkFormerFlux(ctx, &v, o)
	v.Unchecked = fmt.Sprintf("there is no schema for %s; pass its CRDs with --crds, or a catalogue with --schemas", gvk.GroupVersion())
	if c.Library != nil && len(crds) == 0 {
		v.Unchecked = ""
		c.Library.check(ctx, &v, gvk)
	}
	return v
}

func servedVersions(crds []validation.Object) (served []string) {
	for _, crd := range crds {
		for _, version := range crd.Maps("spec.versions") {
			if name := version.String("name"); version.Bool("served") && !slices.Contains(served, name) {
				served = append(served, name)
			}
		}
	}
	return served
}

func (v *Verdict) notServed(kind, version string, served []string) {
	v.fault("apiVersion", fmt.Sprintf("the CRD of %s does not serve %q", kind, version), "use "+strings.Join(served, " or "))
}

func (v *Verdict) holdsUnknown(value any) (unknown bool) {
	manifest.Strings(value, "", func(_, text string) {
		holdsVariable := v.placeholders && strings.Contains(text, "${")
		unknown = unknown || strings.HasPrefix(text, "ENC[") || holdsVariable
	})
	return unknown
}

func (v *Verdict) fault(field, message, fix string) {
	v.add(validation.Finding{Rule: ruleid.Schema, Field: field, Message: message, Fix: fix})
}

const longestQuote = 200

// quote shows a value in a message, whole or not at all. A secret that is cut short would no longer be recognised and hidden.
func quote(value string) string {
	if len(value) > longestQuote {
		return "the value"
	}
	return strconv.Quote(value)
}

// add keeps a fault, unless the field's value is not known.
func (v *Verdict) add(f validation.Finding) {
	if _, value := manifest.Resolve(v.Defaulted, f.Field); value != nil {
		if text, isText := value.(string); isText && v.holdsUnknown(text) {
			return
		}
	}
	v.Faults = append(v.Faults, f)
}

// doubt reports what is probably a mistake.
func (v *Verdict) doubt(field, message, fix string) {
	v.Faults = append(v.Faults, validation.Finding{Rule: ruleid.Schema, Severity: validation.Warning, Field: field, Message: message, Fix: fix})
}

func (v *Verdict) unknownField(field, near string) {
	fix := "remove it, or check its indentation"
	if near != "" {
		fix = "did you mean " + near + "?"
	}
	if !v.holdsUnknown(field) {
		v.Faults = append(v.Faults, validation.Finding{Rule: ruleid.Schema, Field: field, Message: "there is no such field", Fix: fix, Cause: validation.UnknownField})
	}
}

func (v *Verdict) missing(field string) {
	v.add(validation.Finding{Rule: ruleid.Schema, Field: field, Message: "it is required", Fix: "add it", Cause: validation.MissingField})
}
