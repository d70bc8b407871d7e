package api

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/config"
	"github.com/penstock-dev/penstock/test/rig"
)

// accessors are the methods of validation.Object that take a path, and the engine's own.
var accessors = []string{"Has", "String", "Strings", "Bool", "Map", "Maps", "duration"}

// rooted matches a path from the top of an object, such as a finding's field.
var rooted = regexp.MustCompile(`^(spec|status|metadata)(\.[a-zA-Z0-9]+)+$`)

// elsewhere has the paths that are in no schema here, by what they are of.
var elsewhere = map[string][]string{
	"an entry of status.history": {"metadata.phases", "metadata.revision"},
	"a CRD's schema":             {"properties.spec", "properties.status", "properties.spec.properties"},
	"a SOPS file":                {"sops", "sops.mac"},
	"a patch":                    {"op", "list"},
	"kustomization.yaml":         {"bases", "behavior", "configMapGenerator", "files", "patchesJson6902", "patchesStrategicMerge", "secretGenerator"},
	"a beta Kustomization":       {"spec.patchesJson6902", "spec.patchesStrategicMerge"},
	"a kubeconfig":               {"clusters", "users"},
	"a claim, below a map":       {"spec.resources.requests.storage"},
	"a chart's values": {
		"controllers", "create", "enabled", "generate", "persistence", "spec.values.controllers", "spec.values.instance.distribution.version", "spec.values.rawResources",
		"aliases", "instance.sync", "instance.sync.url", "spec.values.instance.sync", "spec.values.clusterResourceNamespace",
		"spec.values.controller.ingressClass", "spec.values.controller.ingressClassResource", "globalMounts", "advancedMounts",
	},
	"ResourceSet":                    {"spec.resourcesTemplate", "spec.steps"},
	"Kyverno's policies":             {"generate.kind", "generate.name"},
	"ExternalSecret and Certificate": {"spec.issuerRef", "spec.secretStoreRef"},
	"kinds that make Secrets on the side": {
		"spec.externalSecretName", "spec.externalSecretSpec.target.name", "spec.secretObjects", "spec.secretTemplates",
		"spec.writeConnectionSecretToRef.name", "spec.writeConnectionSecretToRef.namespace", "spec.writeOutputsToSecret.name",
	},
	"ExternalSecret's keys": {
		"mergePolicy", "secretKey", "spec.data", "spec.dataFrom", "spec.target.creationPolicy", "spec.target.template", "spec.target.template.templateFrom", "templateFrom",
	},
	"SealedSecret":             {"spec.encryptedData", "spec.template.data"},
	"Gateway":                  {"spec.listeners", "tls.certificateRefs"},
	"IngressRoute":             {"middlewares", "spec.routes"},
	"CloudNativePG":            {"spec.cluster.name"},
	"VolSync":                  {"spec.kopia.repository", "spec.restic.repository", "spec.sourcePVC"},
	"NodePool":                 {"spec.template.spec.nodeClassRef"},
	"a CDEvent":                {"context.type"},
	"FluxInstance":             {"spec.distribution.version", "spec.sync", "spec.sync.kind", "spec.sync.name"},
	"Gateway API's routes":     {"sectionName", "spec.hostnames"},
	"kinds that make a Secret": {"spec.destination.name", "spec.managedSecretReference.secretName", "spec.secretName", "spec.target.name"},
}

// A path that is misspelt reads as an absent field, so no other test need notice it.
// This one cannot tell which kind a path is used on, only that some kind has it.
func TestEveryStringPathIsInASchema(t *testing.T) {
	known := knownPaths(t)
	excused, used := slices.Concat(slices.Collect(maps.Values(elsewhere))...), map[string]bool{}
	for _, p := range pathsInCode(t) {
		used[p.text] = true
		if !known.has(p.text) && !slices.Contains(excused, p.text) {
			t.Errorf("%s: no CRD or built-in kind has %s; correct it, or list it in elsewhere", p.at, p.text)
		}
	}
	if !used["spec.suspend"] || known.has("spec.suspended") || known.has("spec.artifact.revision") {
		t.Error("the search finds no paths, or the schemas accept any")
	}
}

type literal struct {
	text string
	at   token.Position
}

// pathsInCode gives each literal that is passed to an accessor, or looks like a path from the top.
func pathsInCode(t *testing.T) (found []literal) {
	t.Helper()
	files := token.NewFileSet()
	add := func(node ast.Node, wanted func(string) bool) {
		if value, ok := node.(*ast.BasicLit); ok && value.Kind == token.STRING {
			text, err := strconv.Unquote(value.Value)
			rig.Must(t, err)
			if wanted(text) {
				found = append(found, literal{text, files.Position(value.Pos())})
			}
		}
	}
	for _, name := range productFiles(t) {
		file, err := parser.ParseFile(files, name, nil, parser.SkipObjectResolution)
		rig.Must(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			add(node, rooted.MatchString)
			if call, ok := node.(*ast.CallExpr); ok && len(call.Args) == 1 {
				if method, ok := call.Fun.(*ast.SelectorExpr); ok && slices.Contains(accessors, method.Sel.Name) {
					add(call.Args[0], func(text string) bool { return !rooted.MatchString(text) })
				}
			}
			return true
		})
	}
	return found
}

func productFiles(t *testing.T) (names []string) {
	t.Helper()
	for _, dir := range []string{"cmd", "certs", "internal", "reconcilers", "validation", "webhooks"} {
		rig.Must(t, filepath.WalkDir(filepath.Join("..", "..", dir), func(name string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "kubetest") {
				names = append(names, name)
			}
			return err
		}))
	}
	return names
}

// paths holds dotted paths from the top of an object. The items of a list have the path of the list.
type paths map[string]bool

// has takes a path that is not from the top to be below any field.
func (known paths) has(path string) bool {
	if known[path] || strings.HasPrefix(path, "fieldsV1.") { // what is below that has no schema
		return true
	}
	if strings.HasPrefix(path, "status.") || strings.HasPrefix(path, "metadata.") {
		return false
	}
	for whole := range known {
		if strings.HasSuffix(whole, "."+path) {
			return true
		}
	}
	return false
}

func knownPaths(t *testing.T) paths {
	t.Helper()
	known := paths{}
	rig.Must(t, fs.WalkDir(config.Files(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(config.Files(), name)
		var crd apiextensionsv1.CustomResourceDefinition
		if yaml.Unmarshal(content, &crd) == nil && crd.Kind == "CustomResourceDefinition" {
			known.addSchema("", crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
		}
		return err
	}))
	known.addType("", reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](), nil)
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		if kind.Version == "v1" && !strings.HasSuffix(kind.Kind, "List") {
			known.addType("", goType, nil)
		}
	}
	return known
}

func (known paths) addSchema(prefix string, schema *apiextensionsv1.JSONSchemaProps) {
	if schema.Items != nil {
		known.addSchema(prefix, schema.Items.Schema)
	}
	for name, property := range schema.Properties {
		known[prefix+name] = true
		known.addSchema(prefix+name+".", &property)
	}
}

// addType does not follow a type into itself, as a JSON schema's would lead it to.
func (known paths) addType(prefix string, goType reflect.Type, above []reflect.Type) {
	for goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice {
		goType = goType.Elem()
	}
	if goType.Kind() != reflect.Struct || slices.Contains(above, goType) {
		return
	}
	above = append(slices.Clip(above), goType)
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			known[prefix+name] = true
			known.addType(prefix+name+".", field.Type, above)
		} else if field.Anonymous {
			known.addType(prefix, field.Type, above)
		}
	}
}
