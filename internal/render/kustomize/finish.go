package kustomize

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/flux/selector"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/render/sops"
	"github.com/penstock-dev/penstock/validation"
)

// markPrefix starts Flux's per-object labels and annotations.
const markPrefix = validation.KustomizeGroup + "/"

// OwnerLabels gives the labels that tie an object to its Kustomization.
func OwnerLabels(namespace, name string) map[string]string {
	return map[string]string{markPrefix + "name": name, markPrefix + "namespace": namespace}
}

// finisher takes kustomize's output through decryption, substitution and labelling.
type finisher struct {
	in        input
	spec      kustomizev1.KustomizationSpec
	decrypter *sops.Decrypter
	ignores   []*selector.Selector
	origins   map[*resource.Resource]string
}

func finish(resources []*resource.Resource, in input, spec kustomizev1.KustomizationSpec, files *buildFS) ([]Resource, error) {
	f := finisher{in: in, spec: spec, decrypter: files.decrypter, origins: files.origins}
	for name := range in.Variables {
		if !flux.IsVariableName(name) {
			return nil, fmt.Errorf("spec.postBuild: the variable name %q is invalid; use only letters, digits and _", name)
		}
	}
	for i, rule := range spec.Ignore {
		target, err := selector.Compile(rule.Target)
		if err != nil {
			return nil, fmt.Errorf("spec.ignore[%d].target: %w", i, err)
		}
		f.ignores = append(f.ignores, target)
	}
	objects := make([]Resource, 0, len(resources))
	var faults []error
	for _, r := range resources {
		if strings.HasPrefix(r.GetApiVersion(), "kustomize.config.k8s.io/") {
			continue
		}
		object, err := f.finish(r)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", kube.NewAddress(r.GetApiVersion(), r.GetKind(), r.GetNamespace(), r.GetName()), err))
		}
		objects = append(objects, object)
	}
	return objects, errors.Join(faults...)
}

func (f finisher) finish(r *resource.Resource) (Resource, error) {
	if f.in.Inspect {
		return f.inspect(r)
	}
	data, err := r.MarshalJSON()
	if err != nil {
		return Resource{}, err
	}
	marks := flux.MarksOf(r.GetLabels(), r.GetAnnotations())
	decrypts := f.decrypter != nil && !marks.NoDecrypt
	if decrypts {
		data, err = f.decrypt(data)
		if err != nil {
			return Resource{}, fmt.Errorf("decryption failed: %w", err)
		}
	}
	if !marks.NoSubstitute {
		data, err = f.substitute(data, f.variable)
		if err != nil {
			return Resource{}, fmt.Errorf("post build failed: %w", err)
		}
	}
	o, err := kube.Decode(data)
	if err != nil {
		return Resource{}, err
	}
	if decrypts {
		if err := refuseCiphertext(o); err != nil {
			return Resource{}, err
		}
	}
	object := Resource{Encrypted: o.Has("sops.mac")}
	if !object.Encrypted || marks.NoDecrypt {
		o, object.Dropped = Normalize(o)
	}
	return f.label(o, object)
}

// label adds the Kustomization's metadata, and completes object from o.
func (f finisher) label(o validation.Object, object Resource) (_ Resource, err error) {
	if o.String("apiVersion") == "" || o.String("kind") == "" || o.Name() == "" {
		return Resource{}, errors.New("apiVersion, kind and metadata.name must all be strings that are not empty")
	}
	if common := f.spec.CommonMetadata; common != nil {
		kube.AddMetadata(o, "labels", common.Labels)
		kube.AddMetadata(o, "annotations", common.Annotations)
	}
	kube.AddMetadata(o, "labels", OwnerLabels(f.in.Namespace, f.in.Name))
	u := kube.Unstructured(o)
	object.Marks = flux.MarksOf(u.GetLabels(), u.GetAnnotations())
	for i, target := range f.ignores {
		if target.Matches(u) {
			object.Ignore = append(object.Ignore, f.spec.Ignore[i].Paths...)
		}
	}
	object.Manifest, err = kube.NewManifest(o)
	return object, err
}

// decrypt handles an object that is encrypted whole, or a Secret that holds encrypted files.
func (f finisher) decrypt(data []byte) ([]byte, error) {
	o, err := kube.Decode(data)
	switch {
	case err != nil:
		return nil, err
	case o.Has("sops.mac"):
		return f.decrypter.Decrypt(data, sops.JSON, sops.JSON)
	case o.Kind() != validation.Secret:
		return data, nil
	}
	for key := range o.Map("data") {
		encoded, _ := o.Map("data")[key].(string)
		content, _ := base64.StdEncoding.DecodeString(encoded)
		if format, encrypted := sops.Detect(content); encrypted {
			err = manifest.Guard(content)
			if err == nil {
				content, err = f.decrypter.Decrypt(content, format, sops.FormatOf(key))
			}
			if err != nil {
				return nil, fmt.Errorf("data.%s: %w", key, err)
			}
			o.Map("data")[key] = base64.StdEncoding.EncodeToString(content)
		}
	}
	m, err := kube.NewManifest(o)
	return m.JSON, err
}

func (f finisher) variable(name string) (string, bool) {
	value, defined := f.in.Variables[name]
	return strings.ReplaceAll(value, "\n", ""), defined || f.in.EmptiesUndefined
}

// substitute works on the object's YAML text, as Flux does, so a variable can change a value's type.
func (f finisher) substitute(data []byte, variable func(string) (string, bool)) ([]byte, error) {
	post := f.spec.PostBuild
	hasVariableOrEscape := bytes.Contains(data, []byte("${")) || bytes.Contains(data, []byte("$$"))
	if post == nil || !hasVariableOrEscape {
		return data, nil
	}
	// With no variables Flux skips substitution, defaults included, unless it is told otherwise.
	mayHaveVariables := len(f.in.Variables) > 0 || f.in.Open
	if !mayHaveVariables && post.SubstituteStrategy != kustomizev1.SubstituteStrategyAlways {
		return data, nil
	}
	text, err := convert(f.in.Inspect, "to YAML", data, yaml.JSONToYAML)
	if err != nil {
		return nil, err
	}
	substituted, err := envsubst.Eval(string(text), variable)
	if err != nil {
		return nil, fmt.Errorf("%w; define the variable, give it a default as in ${NAME:=value}, or write $${NAME} to keep it", err)
	}
	if _, err := convert(f.in.Inspect, "guard", []byte(substituted), guard); err != nil {
		return nil, err
	}
	data, err = convert(f.in.Inspect, "to JSON", []byte(substituted), yaml.YAMLToJSON)
	if err != nil {
		return nil, fmt.Errorf("the object is not valid YAML after substitution; quote the variable: %w", err)
	}
	return data, nil
}
