package schema

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// eachStruct visits the mappings of a value that the API server decodes into a struct.
func eachStruct(value any, t reflect.Type, visit func(map[string]any, reflect.Type)) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if list, isList := value.([]any); isList && t.Kind() == reflect.Slice {
		for _, item := range list {
			eachStruct(item, t.Elem(), visit)
		}
	} else if object, isObject := value.(map[string]any); isObject && t.Kind() == reflect.Struct {
		visit(object, t)
		for key, field := range fieldsOf(t) {
			eachStruct(object[key], field, visit)
		}
	}
}

func TestTheServerRefusesWhatWeDo(t *testing.T) {
	cluster, catalog := rig.NewCluster(t), NewCatalog(nil)
	cluster.Apply(t, "default", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}")
	verdicts := func(o validation.Object) ([]validation.Finding, error) {
		m, err := kube.NewManifest(o)
		rig.Must(t, err)
		_, err = cluster.Client.Apply(t.Context(), m, kube.Write{Manager: "test", DryRun: true})
		return catalog.Check(t.Context(), o, false).Faults, err
	}
	t.Run("required fields", func(t *testing.T) { testRequired(t, catalog, verdicts) })
	t.Run("constraints", func(t *testing.T) { testConstraints(t, verdicts) })
	t.Run("dropped fields", func(t *testing.T) { testDropped(t, verdicts) })
}

// bothVerdicts gives our faults, and the server's refusal.
type bothVerdicts func(validation.Object) ([]validation.Finding, error)

func testRequired(t *testing.T, catalog *Catalog, verdicts bothVerdicts) {
	samples, err := os.ReadFile("testdata/whole.yaml")
	rig.Must(t, err)
	tried := map[reflect.Type][]string{}
	for _, o := range rig.Parse(t, "", string(samples)) {
		if namespaced, _ := catalog.Scope(o); namespaced {
			o.Map("metadata")["namespace"] = "default"
		}
		if faults, refusal := verdicts(o); len(faults) > 0 || refusal != nil {
			t.Fatalf("the whole %s gave %v, and from the server %v", o.Ref(), faults, refusal)
		}
		eachStruct(map[string]any(o), builtinType(kube.AddressOf(o).GVK()), func(object map[string]any, within reflect.Type) {
			for _, key := range required[within] {
				value := object[key]
				delete(object, key)
				if faults, refusal := verdicts(o); len(faults) != 1 || faults[0].Cause != validation.MissingField || refusal == nil {
					t.Errorf("%s without %s.%s gave %v, and from the server %v", o.Ref(), within, key, faults, refusal)
				}
				object[key], tried[within] = value, append(tried[within], key)
			}
		})
	}
	for within, keys := range required {
		for _, key := range keys {
			if !slices.Contains(tried[within], key) {
				t.Errorf("no sample has %s.%s", within, key)
			}
		}
	}
}
