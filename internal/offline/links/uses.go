package links

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
	"github.com/penstock-dev/penstock/validation/rules"
)

// use is a field that names another object.
type use struct {
	field string
	to    validation.Ref
	// part is the key, port or listener that the field wants of it. It may be empty.
	part string
	// isHint is set if the field only has the look of a reference, or names what often comes from elsewhere.
	// Only a slip, or a change that breaks the link, counts against it.
	isHint bool
	// isSubPath is set for a mount, which only picks a key. Its volume is what names the object.
	isSubPath bool
}

// finder gathers the uses of one object. Pods, charts and CRDs spell references alike, so it goes by their shape.
type finder struct {
	namespace string
	// isHint is handed on to each use.
	isHint bool
	// selectsSecretKeys is set for a kind in which any map of a name and a key means a Secret, unless its own key says otherwise.
	selectsSecretKeys bool
	found             []use
}

func (g *Graph) usesOf(o *clusters.Rendered) []use {
	kind := o.Kind()
	f := &finder{namespace: o.Namespace()}
	if kind == kube.CRD || o.Hook {
		return nil
	}
	if g.catalog.IsNamespaced(o.Object) {
		f.add("metadata.namespace", validation.Namespace, "", o.Namespace())
	}
	switch _, makesSecret := secretMakers[kind.Name]; {
	case isFluxKind(kind):
		f.addFlux(o.Object)
		if kind == validation.HelmRelease && !g.charted[o.Ref()] && !o.Has("spec.kubeConfig") {
			f.namespace = flux.ReleaseOf(o.Object).Namespace
			f.walk("spec.values", g.WithValues(o).Map("spec")["values"])
		}
	case makesSecret:
		f.addByKind("spec.issuerRef", o.Map("spec.issuerRef"), issuer, clusterIssuer)
		f.addByKind("spec.secretStoreRef", o.Map("spec.secretStoreRef"), secretStore, clusterSecretStore)
		f.walk("spec.target.template.templateFrom", o.Map("spec.target.template")["templateFrom"])
	case kind == clusterIssuer:
		f.namespace = g.certManagerNamespace()
		f.walk("spec", o.Object["spec"])
	case kind.Name == "ResourceSet", kind.Name == "ClusterPolicy", kind.Name == "Composition": // these hold templates
	default:
		if g.catalog.IsClusterScoped(o.Object) || isClusterWide(kind) {
			f.namespace = ""
		}
		f.selectsSecretKeys = slices.Contains(secretKeyGroups, kind.Group)
		f.addWellKnown(o.Object)
		f.walk("spec", o.Object["spec"])
		f.addRouting(o.Object)
		f.hints(func() { f.addBinding(o.Object) })
	}
	return f.found
}

func (f *finder) add(field string, kind validation.Kind, namespace, name string) {
	if isClusterWide(kind) {
		namespace = ""
	}
	isTemplate := strings.ContainsAny(name+namespace, "${<( ")
	if name != "" && !isTemplate && (namespace != "" || isClusterWide(kind)) {
		f.found = append(f.found, use{field: field, to: validation.Ref{Kind: kind, Namespace: namespace, Name: name}, isHint: f.isHint})
	}
}

// isClusterWide goes by the names that kinds with no namespace have, since most CRDs are out of sight.
func isClusterWide(kind validation.Kind) bool {
	saysCluster := strings.HasPrefix(kind.Name, "Cluster") && kind.Name != "Cluster"
	return kind == validation.Namespace || saysCluster || strings.HasSuffix(kind.Name, "Class")
}

// hints marks all that some work adds as hints.
func (f *finder) hints(work func()) {
	wasHint := f.isHint
	f.isHint = true
	work()
	f.isHint = wasHint
}

// addPart takes an entry that wants a key or a port of what it names.
func (f *finder) addPart(field string, kind validation.Kind, entry validation.Object, part any) {
	before := len(f.found)
	f.addEntry(field, kind, entry)
	if len(f.found) > before && part != nil {
		f.found[before].part = fmt.Sprint(part)
	}
}

// addItems adds the keys that a volume or a template picks from what it names.
func (f *finder) addItems(field string, kind validation.Kind, entry validation.Object, name string) {
	for i, item := range entry.Maps("items") {
		f.addPart(fmt.Sprintf("%s.items[%d]", field, i), kind, validation.Object{"name": name, "optional": entry["optional"]}, item["key"])
	}
}

// addHinted takes an entry under a key such as passwordSecretRef. Only a Ref is sure to read the key that it names.
func (f *finder) addHinted(field string, kind validation.Kind, entry validation.Object) {
	if key := entry.String("key"); key != "" && !entry.Has("kind") && strings.HasSuffix(field, "Ref") {
		f.addPart(field, kind, entry, key)
	} else {
		f.addByKind(field, entry, kind)
	}
}

// addEntry takes a map with a name, and maybe a namespace.
func (f *finder) addEntry(field string, kind validation.Kind, entry validation.Object) {
	if !entry.Bool("optional") {
		f.add(field+".name", kind, cmp.Or(entry.String("namespace"), f.namespace), entry.String("name"))
	}
}

// addByKind takes an entry that may name its kind, which is by default the first.
func (f *finder) addByKind(field string, entry validation.Object, kinds ...validation.Kind) {
	for _, kind := range kinds {
		if cmp.Or(entry.String("kind"), kinds[0].Name) == kind.Name && cmp.Or(entry.String("group"), kind.Group) == kind.Group {
			f.addEntry(field, kind, entry)
		}
	}
}

// addFlux adds the references of Flux's own fields.
func (f *finder) addFlux(o validation.Object) {
	for _, field := range []string{"spec.secretRef", "spec.certSecretRef", "spec.proxySecretRef", "spec.verify.secretRef", "spec.kubeConfig.secretRef"} {
		f.addEntry(field, validation.Secret, o.Map(field))
	}
	f.hints(func() { f.addEntry("spec.decryption.secretRef", validation.Secret, o.Map("spec.decryption.secretRef")) })
	for _, list := range []string{"spec.postBuild.substituteFrom", "spec.valuesFrom"} {
		for i, entry := range o.Maps(list) {
			f.addByKind(fmt.Sprintf("%s[%d]", list, i), entry, validation.ConfigMap, validation.Secret)
		}
	}
	if !o.Has("spec.kubeConfig") {
		f.add("spec.serviceAccountName", serviceAccount, f.namespace, o.String("spec.serviceAccountName"))
		if o.Kind() == validation.HelmRelease {
			f.add("spec.targetNamespace", validation.Namespace, "", o.String("spec.targetNamespace"))
		}
	}
	for _, check := range healthChecks(o) { // healthFaults reports these
		f.found = append(f.found, use{to: checkedBy(check)})
	}
	for _, ref := range rules.References(o) { // the rule reports these, and asks LacksFluxObject
		f.found = append(f.found, use{to: ref})
	}
}

func (f *finder) walk(field string, value any) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			f.walk(fmt.Sprintf("%s[%d]", field, i), item)
		}
	case map[string]any:
		if value["enabled"] == false {
			return
		}
		f.visit(field, value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			switch value[key].(type) {
			case []any, map[string]any:
				f.walk(field+"."+key, value[key])
			}
		}
	}
}

// entryKinds gives what the maps under these keys name.
var entryKinds = map[string]validation.Kind{
	"secretRef": validation.Secret, "secretKeyRef": validation.Secret,
	"configMapRef": validation.ConfigMap, "configMapKeyRef": validation.ConfigMap, "configMap": validation.ConfigMap,
}

// nameKinds gives what the strings under these keys name.
var nameKinds = map[string]validation.Kind{
	"existingSecret": validation.Secret, "existingSecretName": validation.Secret, "configSecret": validation.Secret, "envFromSecret": validation.Secret,
	"existingConfigMap": validation.ConfigMap, "existingConfigmap": validation.ConfigMap, "existingClaim": claim,
}

// visit looks at one map.
func (f *finder) visit(field string, o validation.Object) {
	key := field[strings.LastIndex(field, ".")+1:]
	list, _, isItem := strings.Cut(key, "[")
	switch kind, isEntry := entryKinds[key]; {
	case isEntry && !o.Has("kind"):
		f.addPart(field, kind, o, o["key"])
		f.addItems(field, kind, o, o.String("name"))
	case key == "secret" && !o.Bool("optional") && strings.Contains(field, "olumes["):
		f.add(field+".secretName", validation.Secret, f.namespace, o.String("secretName"))
		f.addEntry(field, validation.Secret, o)
		f.addItems(field, validation.Secret, o, cmp.Or(o.String("secretName"), o.String("name")))
	case key == "persistentVolumeClaim":
		f.add(field+".claimName", claim, f.namespace, o.String("claimName"))
	case isItem && list == "parentRefs":
		f.addParent(field, o)
	case isItem && list == "secretStoreRefs":
		f.addByKind(field, o, secretStore, clusterSecretStore)
	case o.Has("containers"):
		f.add(field+".serviceAccountName", serviceAccount, f.namespace, o.String("serviceAccountName"))
		f.addPodSubPaths(field, o)
	case strings.Contains(field, ".persistence.") && o.String("type") == "secret":
		f.addPersistence(field, validation.Secret, o)
	case strings.Contains(field, ".persistence.") && o.String("type") == "configMap":
		f.addPersistence(field, validation.ConfigMap, o)
	case hintedKind(list).Name != "" && !o.Bool("create") && !o.Bool("generate"):
		f.hints(func() { f.addHinted(field, hintedKind(list), o) })
	case key == "serviceAccountRef":
		f.hints(func() { f.addEntry(field, serviceAccount, o) })
	case key == "scaleTargetRef" && groupIn(o) == "apps":
		f.hints(func() { f.addEntry(field, validation.Kind{Group: "apps", Name: o.String("kind")}, o) })
	case f.selectsSecretKeys && isKeySelector(key, o):
		f.addPart(field, validation.Secret, o, o["key"])
	case strings.HasSuffix(list, "Ref"), strings.HasSuffix(list, "Refs"):
		f.hints(func() { f.addTyped(field, o) })
	}
	f.addClasses(field, o)
	// A chart's Ingress may have cert-manager make its certificate.
	if list == "tls" && strings.HasPrefix(field, "spec.values.") && o.Has("secretName") {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		name, isText := o[key].(string)
		if kind, names := nameKinds[key]; names {
			f.add(field+"."+key, kind, f.namespace, name)
		} else if isText && holdsAName(key) && !o.Bool("optional") && !o.Bool("create") {
			f.hints(func() { f.add(field+"."+key, hintedKind(key), cmp.Or(o.String("namespace"), f.namespace), name) })
		}
	}
}

var (
	// namingKey matches such keys as passwordSecretRef, tlsSecretName, imagePullSecrets and storageClass.
	namingKey = regexp.MustCompile(`(?i)(secret|configmap|storageclass)(s|name|ref|keyref)?$`)
	// outputKey matches those of them that tell a controller what to make.
	outputKey = regexp.MustCompile(`(?i)^(write|target|output|generate|privateKey)`)
)

// hintedKind gives the kind that a key's name suggests, or the zero Kind.
func hintedKind(key string) validation.Kind {
	// Most keys are ruled out here, which is quicker than the pattern.
	if !strings.Contains(key, "ecret") && !strings.Contains(key, "onfig") && !strings.Contains(key, "torageClass") {
		return validation.Kind{}
	}
	word := namingKey.FindStringSubmatch(key)
	if word == nil || outputKey.MatchString(key) {
		return validation.Kind{}
	}
	return map[string]validation.Kind{"secret": validation.Secret, "configmap": validation.ConfigMap, "storageclass": storageClass}[strings.ToLower(word[1])]
}

// holdsAName reports whether the text under a key may name an object. A clientSecret or the like may be the secret itself,
// which no finding may quote.
func holdsAName(key string) bool {
	kind := hintedKind(key)
	if kind == validation.Secret {
		return strings.HasSuffix(key, "Name") || strings.HasSuffix(key, "Ref") || strings.HasPrefix(key, "existing")
	}
	return kind.Name != ""
}

// addBinding adds the accounts and the Role that a binding names.
func (f *finder) addBinding(o validation.Object) {
	if o.Kind().Group != role.Group {
		return
	}
	for i, subject := range o.Maps("subjects") {
		f.addByKind(fmt.Sprintf("subjects[%d]", i), subject, serviceAccount)
	}
	f.addByKind("roleRef", o.Map("roleRef"), role)
}
