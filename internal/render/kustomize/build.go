package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/flux/redact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/internal/render/sops"
)

var buildJob = worker.Define("render.build", build)

// build runs in the worker, one at a time: kustomize keeps its schema in globals.
func build(link *worker.Link, in input) (Result, error) {
	var spec kustomizev1.KustomizationSpec
	if err := json.Unmarshal(in.Spec, &spec); err != nil {
		return Result{}, err
	}
	decrypter := &sops.Decrypter{Values: in.Sensitive, Unwrap: func(request []byte) ([]byte, error) { return unwrapKey.Call(link, request) }}
	files := &buildFS{link: link, nodes: map[string]node{}, encrypted: map[string]sops.Format{}, opaque: map[string]bool{}, listed: map[listing]bool{}}
	if spec.Decryption != nil && !in.KeepEncrypted {
		files.decrypter = decrypter
	}
	var result Result
	if in.Inspect {
		files.inspection, files.offline = &result.Inspection, in.Offline
	}
	resources, err := files.kustomize(path.Join(sourceRoot, artifact.Confine(spec.Path)), spec)
	if err == nil {
		result.Objects, err = finish(resources, in, spec, files)
	}
	if err != nil {
		result.Objects, result.Failure = nil, redact.Text(shown(err.Error()), decrypter.Values)
		if !in.Inspect {
			return Result{}, worker.Reword(err, result.Failure)
		}
	}
	result.Sensitive = decrypter.Values
	return result, nil
}

func (b *buildFS) kustomize(dir string, spec kustomizev1.KustomizationSpec) (_ []*resource.Resource, err error) {
	defer b.explainPanic(&err)
	name, k, err := b.root(dir, spec)
	if err != nil {
		return nil, err
	}
	if b.isPlain(dir, k) {
		return b.readPlain(dir, k.Resources)
	}
	if b.isLargeList(dir, k) {
		return b.buildInChunks(dir, k)
	}
	if b.inspection != nil {
		return b.buildWithOrigins(dir, name, k)
	}
	return b.runKustomize(dir, name, k)
}

// runKustomize builds a directory, with k in place of its kustomization file.
func (b *buildFS) runKustomize(dir, name string, k types.Kustomization) ([]*resource.Resource, error) {
	k.APIVersion, k.Kind = cmp.Or(k.APIVersion, types.KustomizationVersion), cmp.Or(k.Kind, types.KustomizationKind)
	content, err := yaml.Marshal(k)
	if err != nil {
		return nil, err
	}
	b.nodes[name] = node{Exists: true, Content: content}

	offline := http.DefaultTransport
	http.DefaultTransport = b
	defer func() {
		http.DefaultTransport = offline
		if b.customSchema {
			openapi.ResetOpenAPI()
		}
	}()
	// As in Flux: files may lie anywhere in the source, and only built-in plugins run.
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	built, err := krusty.MakeKustomizer(options).Run(b, dir)
	if err != nil {
		return nil, fmt.Errorf("kustomize build failed: %w", cmp.Or(b.fault, err))
	}
	return built.Resources(), nil
}

// isPlain reports whether a kustomization only lists files. Those need no
// kustomize, whose cost grows with the square of the number of objects.
func (b *buildFS) isPlain(dir string, k types.Kustomization) bool {
	for _, entry := range k.Resources {
		n := b.node(path.Join(dir, entry))
		if !n.Exists || n.IsDir || path.IsAbs(entry) || holds(n, konfig.ConfigAnnoDomain) {
			return false
		}
	}
	k.TypeMeta, k.MetaData, k.Resources = types.TypeMeta{}, nil, nil
	return reflect.DeepEqual(k, types.Kustomization{})
}

// holds reports whether a file mentions an annotation, or a family of them, that instructs kustomize.
func holds(file node, annotation string) bool {
	return bytes.Contains(manifest.Text(file.Content), []byte(annotation))
}

// identityOf gives what no two objects of a build may share. To kustomize, no namespace is the default one.
func identityOf(r *resource.Resource) resid.ResId {
	id := r.CurId()
	id.Namespace = id.EffectiveNamespace()
	return id
}

func (b *buildFS) readPlain(dir string, entries []string) ([]*resource.Resource, error) {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	var all []*resource.Resource
	seen := map[resid.ResId]string{}
	for _, entry := range entries {
		name := path.Join(dir, entry)
		content, err := b.ReadFile(name)
		if err != nil {
			return nil, err
		}
		resources, err := factory.SliceFromBytes(content)
		if err != nil {
			return nil, b.refuse(name, fmt.Errorf("not Kubernetes YAML; correct it, or hide it with .sourceignore: %w", err))
		}
		for _, r := range resources {
			id := identityOf(r)
			if first, twice := seen[id]; twice {
				return nil, b.refuse(name, fmt.Errorf("%s %q is also in %s; remove one", id.Kind, id.Name, first))
			}
			seen[id] = strings.TrimPrefix(name, sourceRoot+"/")
			if local, marked := r.GetAnnotations()[konfig.IgnoredByKustomizeAnnotation]; !marked || local == "false" {
				// As a build does. Setting them also makes each a string, as in "scrape: true".
				r.RemoveBuildAnnotations()
				if err := errors.Join(r.SetOrigin(nil), r.ClearTransformations(), r.SetAnnotations(r.GetAnnotations())); err != nil {
					return nil, b.refuse(name, err)
				}
				all = append(all, r)
			}
			if b.inspection != nil {
				if err := r.SetOrigin(&resource.Origin{Path: entry}); err != nil {
					return nil, b.refuse(name, err)
				}
			}
		}
	}
	return all, nil
}
