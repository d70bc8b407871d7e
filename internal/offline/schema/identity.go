package schema

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/penstock-dev/penstock/internal/flux/kinds"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/suggest"
	"github.com/penstock-dev/penstock/validation"
)

// builtinTypes has client-go's kinds and no others. Its global scheme also has whatever a linked library registers.
var builtinTypes = sync.OnceValue(func() map[kschema.GroupVersionKind]reflect.Type {
	types := runtime.NewScheme()
	_ = scheme.AddToScheme(types) // it fails only on a conflict, and this one is empty
	return types.AllKnownTypes()
})

// currentAPIs gives the API version of each kind whose group is wholly known: the built-in ones, and Flux's.
var currentAPIs = sync.OnceValue(func() map[validation.Kind]string {
	apis := map[validation.Kind]string{kube.CRD: "apiextensions.k8s.io/v1", {Group: "apiregistration.k8s.io", Name: "APIService"}: "apiregistration.k8s.io/v1"}
	for gvk, t := range builtinTypes() {
		kind := validation.Kind{Group: gvk.Group, Name: gvk.Kind}
		if _, isObject := t.FieldByName("ObjectMeta"); isObject && isStable(gvk.Version) {
			apis[kind] = max(apis[kind], gvk.GroupVersion().String())
		}
	}
	for _, r := range kinds.All() {
		apis[r.Kind()] = r.APIVersion()
	}
	return apis
})

var knownGroups = sync.OnceValue(func() []string {
	groups := map[string]bool{}
	for kind := range currentAPIs() {
		groups[kind.Group] = true
	}
	return slices.Sorted(maps.Keys(groups))
})

// formerFluxVersions are those that an older Flux serves.
var formerFluxVersions = map[string][]string{
	validation.SourceGroup:       {"v1alpha1", "v1beta1", "v1beta2"},
	validation.KustomizeGroup:    {"v1alpha1", "v1beta1", "v1beta2"},
	validation.HelmGroup:         {"v2alpha1", "v2beta1", "v2beta2"},
	validation.NotificationGroup: {"v1alpha1", "v1beta1", "v1beta2"},
}

var versionName = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

// checkIdentity judges apiVersion and kind, for an object that no type or CRD describes. It reports whether it found a fault.
func (c *Catalog) checkIdentity(v *Verdict, gvk kschema.GroupVersionKind) (isWrong bool) {
	kind, written := validation.Kind{Group: gvk.Group, Name: gvk.Kind}, gvk.GroupVersion().String()
	if v.holdsUnknown(written + gvk.Kind) {
		return false
	}
	current, isKnownGroup := currentAPIs()[kind], slices.Contains(knownGroups(), gvk.Group)
	_, wasServed := removalOf(gvk)
	isFlux := strings.HasSuffix(gvk.Group, ".fluxcd.io")
	isFormerFlux := formerFluxVersions[gvk.Group] == nil || slices.Contains(formerFluxVersions[gvk.Group], gvk.Version)
	// A prerelease of a built-in group may hold kinds that are newer or older than ours.
	mayBeOtherRelease := !isFlux && gvk.Group != "" && versionName.MatchString(gvk.Version) && !isStable(gvk.Version) && current == ""
	nearGroup := suggest.Nearest(gvk.Group, knownGroups())
	switch {
	case wasServed, isKnownGroup && mayBeOtherRelease:
		return false
	case current != "" && isFlux && isFormerFlux && !isStable(gvk.Version):
		return false // api-removed has it
	case current != "" && current != written:
		v.fault("apiVersion", fmt.Sprintf("there is no %s in %s", gvk.Kind, written), "use "+current)
	case current != "":
		return false
	case isKnownGroup:
		v.fault("kind", fmt.Sprintf("%s has no kind %s", written, gvk.Kind), identityFix(kind))
	case !strings.Contains(gvk.Group, "."): // a CRD's group always has a dot
		v.fault("apiVersion", fmt.Sprintf("there is no API group %q", gvk.Group), identityFix(kind))
	case isMisspeltGroup(kind, nearGroup):
		v.fault("apiVersion", fmt.Sprintf("there is no API group %q", gvk.Group), "did you mean "+nearGroup+"?")
	default:
		return c.checkAgainstCRDs(v, kind)
	}
	return true
}

// isMisspeltGroup spares such groups as networking.x-k8s.io, which are near a built-in one and have kinds of their own.
func isMisspeltGroup(kind validation.Kind, nearGroup string) bool {
	hasTheKind := currentAPIs()[validation.Kind{Group: nearGroup, Name: kind.Name}] != ""
	isProjects := strings.HasSuffix(kind.Group, ".x-k8s.io") || strings.HasSuffix(kind.Group, ".gke.io") || strings.HasSuffix(kind.Group, ".k8s.aws")
	return nearGroup != "" && !isProjects && (hasTheKind || strings.HasSuffix(nearGroup, ".fluxcd.io"))
}

// identityFix looks for the kind in another group, and then for a near one.
func identityFix(kind validation.Kind) string {
	var sameGroup, elsewhere []string
	for known, api := range currentAPIs() {
		if known.Name == kind.Name {
			elsewhere = append(elsewhere, api)
		} else if known.Group == kind.Group {
			sameGroup = append(sameGroup, known.Name)
		}
	}
	if len(elsewhere) > 0 {
		return "did you mean apiVersion " + slices.Max(elsewhere) + "?"
	}
	if near := suggest.Nearest(kind.Name, sameGroup); near != "" {
		return "did you mean " + near + "?"
	}
	return "correct kind or apiVersion"
}

// checkAgainstCRDs finds a slip for a third party's kind. Such kinds often differ in a letter or two, and a chart that is
// out of sight may bring either, so only a slip in case, or one project's kind in another's group, is an error.
func (c *Catalog) checkAgainstCRDs(v *Verdict, kind validation.Kind) (isWrong bool) {
	for _, known := range c.thirdPartyKinds() {
		if known != kind && known.Group == kind.Group && strings.EqualFold(known.Name, kind.Name) {
			v.fault("kind", fmt.Sprintf("%s has no kind %s", kind.Group, kind.Name), "did you mean "+known.Name+"?")
			return true
		}
	}
	if slices.Contains(c.thirdPartyKinds(), kind) {
		return false
	}
	if group := properGroupOf(kind); group != "" {
		v.fault("apiVersion", fmt.Sprintf("%s has no kind %s", kind.Group, kind.Name), "did you mean "+group+"?")
		return true
	}
	for _, known := range c.thirdPartyKinds() {
		field, meant := "kind", known.Name
		if known.Name == kind.Name {
			field, meant = "apiVersion", known.Group
		}
		isSibling := known.Name == kind.Name || known.Group == kind.Group
		if isSibling && suggest.IsOneSlip(kind.Name+"."+kind.Group, known.Name+"."+known.Group) {
			v.doubt(field, fmt.Sprintf("no CRD here defines %s.%s", kind.Name, kind.Group), "did you mean "+meant+"?")
			break
		}
	}
	return false
}

// checkRemoved reports whether the target version no longer serves a built-in API.
func (c *Catalog) checkRemoved(v *Verdict, gvk kschema.GroupVersionKind) (isRemoved bool) {
	r, isListed := removalOf(gvk)
	if !isListed || r.minor > c.Kubernetes.Minor() {
		return false
	}
	fix := "remove it, since nothing of its form replaces it"
	if r.successor != "" {
		fix = "use " + r.successor
	}
	v.fault("apiVersion", fmt.Sprintf("Kubernetes 1.%d and later do not serve %s in %s", r.minor, gvk.Kind, gvk.GroupVersion()),
		fix+"; for an older cluster, pass --kubernetes-version")
	return true
}

// formerFluxFields are those that a beta version had, and the current one lacks.
var formerFluxFields = []string{"accessFrom", "gitImplementation", "patchesJson6902", "patchesStrategicMerge", "validation", "valuesFile"}

// checkFormerFlux finds the unknown fields of a beta Flux object that has no CRD of its own, by the current version's.
func (c *Catalog) checkFormerFlux(ctx context.Context, v *Verdict, o validation.Object) {
	if formerFluxVersions[o.Kind().Group] == nil || currentAPIs()[o.Kind()] == "" {
		return
	}
	current := maps.Clone(o)
	current["apiVersion"] = currentAPIs()[o.Kind()]
	for _, f := range ownCatalog().Check(ctx, current, v.placeholders).Faults {
		isFormer := slices.Contains(formerFluxFields, f.Field[strings.LastIndex(f.Field, ".")+1:])
		if f.Cause == validation.UnknownField && !isFormer && !strings.HasPrefix(f.Field, "metadata") {
			v.Faults = append(v.Faults, f)
		}
	}
}

var ownCatalog = sync.OnceValue(func() *Catalog { return NewCatalog(nil) })
