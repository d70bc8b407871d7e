package kustomize

import (
	"cmp"
	"crypto/sha256"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/memo"
	"github.com/penstock-dev/penstock/validation"
)

// Asked for origins, kustomize also logs each patch on every object, which more than doubles a build's time.
// So an inspecting build matches the objects to their files by name, and asks only if that leaves a doubt.

// declaration is an object as a file or a generator names it.
type declaration struct {
	kind            validation.Kind
	namespace, name string
	file            string
}

// listing is a resource of a kustomization, and the namespace that this gives it, if any.
type listing struct {
	file, namespace string
}

// place gives a declaration as it is once the kustomization has set its namespace. That renames a Namespace.
func (l listing) place(d declaration) declaration {
	d.file = l.file
	if d.kind == validation.Namespace {
		d.name = cmp.Or(l.namespace, d.name)
	} else {
		d.namespace = cmp.Or(l.namespace, d.namespace)
	}
	return d
}

// declaredIn is by the digest of a file. It lives as long as the worker, which serves one command.
var declaredIn memo.Map[[sha256.Size]byte, []declaration]

// noteDeclarations records the files that a kustomization lists, and the objects that it generates.
func (b *buildFS) noteDeclarations(file string, k *types.Kustomization) {
	if b.inspection == nil {
		return
	}
	b.renames = b.renames || k.NamePrefix != "" || k.NameSuffix != ""
	for _, entry := range k.Resources {
		b.listed[listing{path.Join(path.Dir(file), entry), k.Namespace}] = true
	}
	for _, g := range k.ConfigMapGenerator {
		b.generated = append(b.generated, declaration{validation.ConfigMap, cmp.Or(k.Namespace, g.Namespace), g.Name, file})
	}
	for _, g := range k.SecretGenerator {
		b.generated = append(b.generated, declaration{validation.Secret, cmp.Or(k.Namespace, g.Namespace), g.Name, file})
	}
}

// declarations gives what the build started from, by kind.
func (b *buildFS) declarations() map[string][]declaration {
	byKind := map[string][]declaration{}
	for _, d := range b.generated {
		byKind[d.kind.Name] = append(byKind[d.kind.Name], d)
	}
	for l := range b.listed {
		content := b.nodes[l.file].Content
		for _, d := range declaredIn.Get(sha256.Sum256(content), func() []declaration { return parseDeclarations(content) }) {
			byKind[d.kind.Name] = append(byKind[d.kind.Name], l.place(d))
		}
	}
	return byKind
}

func parseDeclarations(content []byte) (all []declaration) {
	documents, _ := manifest.Parse(manifest.Text(content)) // kustomize has read it
	for _, document := range documents {
		o := validation.Object(document.Object)
		all = append(all, declaration{kind: o.Kind(), namespace: o.Namespace(), name: o.Name()})
	}
	return all
}

var nameHash = regexp.MustCompile(`-[a-z0-9]{10}$`)

// matchOrigins gives each object's file in the source, or nil if that of any is in doubt.
func (b *buildFS) matchOrigins(built []*resource.Resource) map[*resource.Resource]string {
	if b.renames {
		return nil
	}
	byKind, origins := b.declarations(), make(map[*resource.Resource]string, len(built))
	for _, r := range built {
		name, namespace := r.GetName(), r.GetNamespace()
		unhashed := nameHash.ReplaceAllString(name, "")
		candidates := byKind[r.GetKind()]
		candidates = narrow(candidates, func(d declaration) bool { return d.name == name || d.name == unhashed })
		candidates = narrow(candidates, func(d declaration) bool { return d.name == name && d.namespace == namespace })
		if len(candidates) == 0 || slices.ContainsFunc(candidates, func(d declaration) bool { return d.file != candidates[0].file }) {
			return nil
		}
		origins[r] = strings.TrimPrefix(candidates[0].file, sourceRoot+"/")
	}
	return origins
}

// narrow gives the candidates that fit, or all of them if none does.
func narrow(candidates []declaration, fits func(declaration) bool) (fitting []declaration) {
	for _, d := range candidates {
		if fits(d) {
			fitting = append(fitting, d)
		}
	}
	if fitting == nil {
		return candidates
	}
	return fitting
}

// buildWithOrigins is runKustomize for a reader.
func (b *buildFS) buildWithOrigins(dir, name string, k types.Kustomization) ([]*resource.Resource, error) {
	if !slices.Contains(k.BuildMetadata, types.OriginAnnotations) {
		if built, isSame := b.reuse(dir, name, k); isSame {
			return built, nil
		}
		built, err := b.runKustomize(dir, name, k)
		if err != nil {
			return nil, err
		}
		usesRemotes := len(b.inspection.Remotes) > len(b.inspection.Skipped)
		if !usesRemotes {
			b.origins = b.matchOrigins(built)
		}
		if b.origins != nil {
			b.remember(dir, name, k, built)
			return built, nil
		}
		k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	}
	return b.runKustomize(dir, name, k)
}
