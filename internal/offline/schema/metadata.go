package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	names "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/validation"
)

func (v *Verdict) checkMetadata(o validation.Object) {
	valid := names.IsDNS1123Subdomain
	switch kind := o.Kind(); {
	case kind == validation.Namespace, kind == validation.Kind{Name: "Service"}:
		valid = names.IsDNS1123Label
	case strings.HasSuffix(kind.Group, ".k8s.io") && builtinType(kube.AddressOf(o).GVK()) != nil && kind.Name != "Ingress" && kind != kube.CRD, kind.Name == "APIService":
		valid = func(string) []string { return nil } // RBAC's names, and some others, may hold nearly anything
	}
	const fix = "use lower-case letters, digits and -"
	if o.Name() == "" {
		v.fault("metadata.name", "every object needs a name", "add it")
	} else if faults := valid(o.Name()); len(faults) > 0 {
		v.fault("metadata.name", fmt.Sprintf("%q is not a legal name: %s", o.Name(), brief(faults[0])), fix)
	}
	if faults := apivalidation.ValidateNamespaceName(o.Namespace(), false); len(faults) > 0 && o.Namespace() != "" {
		v.fault("metadata.namespace", fmt.Sprintf("%q is not a legal namespace: %s", o.Namespace(), brief(faults[0])), fix)
	}
	v.checkLabels("metadata.labels", o.Map("metadata.labels"))
	v.checkAnnotations("metadata.annotations", o.Map("metadata.annotations"))
}

func (v *Verdict) checkLabels(at string, labels validation.Object) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		value, _ := labels[key].(string)
		if faults := metavalidation.ValidateLabels(map[string]string{key: value}, field.NewPath("labels")); len(faults) > 0 && !v.holdsUnknown(key) {
			v.fault(at+"."+key, brief(faults[0].Detail), "use up to 63 letters, digits and - _ ., or make it an annotation")
		}
	}
}

func (v *Verdict) checkAnnotations(at string, annotations validation.Object) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if len(names.IsQualifiedName(strings.ToLower(key))) > 0 && !v.holdsUnknown(key) {
			// Not through add: the key is wrong whatever the value turns out to be.
			v.Faults = append(v.Faults, validation.Finding{
				Rule: ruleid.Schema, Field: at + "." + key, Message: quote(key) + " is not a legal key for an annotation",
				Fix: "write NAME or DOMAIN/NAME, with up to 63 letters, digits and - _ . in the name",
			})
		}
	}
}

// brief drops the examples and the regular expression that end Kubernetes' messages.
func brief(message string) string {
	message, _, _ = strings.Cut(message, " (e.g.")
	return message
}
