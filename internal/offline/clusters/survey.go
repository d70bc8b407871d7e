package clusters

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// layout is what can be told of a directory without rendering it.
type layout struct {
	// kustomizations are the Flux ones, as written.
	kustomizations []written
	// gitURLs gives the addresses that each GitRepository is written with.
	gitURLs map[validation.Ref][]string
	// synced are the paths that the Flux Operator is told to apply.
	synced []string
	// rooted are the paths that start from the root of a source.
	rooted []string
	// packaged are those of them whose source is not Git, and so may be made of any directory.
	packaged []string
	// manifests are the files that look like Kubernetes objects.
	manifests []string
	// kustomizeDirs are the directories that have a kustomization file, and whether each can be built alone.
	kustomizeDirs map[string]bool
	// listedBy gives, for a file or directory, the directories whose kustomization has it as a resource.
	listedBy map[string][]string
	patches  map[string]bool
	// outside are the references that leave the directory.
	outside []string
}

type written struct {
	validation.Object

	file string
}

func isYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// listedIn gives the files and directories that a kustomization file names.
func listedIn(k validation.Object) (resources, patches []string) {
	for _, patch := range slices.Concat(k.Maps("patches"), k.Maps("patchesJson6902")) {
		patches = append(patches, patch.String("path"))
	}
	return slices.Concat(k.Strings("resources"), k.Strings("bases"), k.Strings("components")), append(patches, k.Strings("patchesStrategicMerge")...)
}

// mayLeadSomewhere spares the survey from parsing most files, and above all Flux's own CRDs.
func mayLeadSomewhere(content []byte) bool {
	has := func(text string) bool { return bytes.Contains(content, []byte(text)) }
	if has("openAPIV3Schema") {
		return has("\napiVersion: kustomize.toolkit.fluxcd.io/")
	}
	mayConfigureOperator := has("instance:") && has("sync:")
	return mayConfigureOperator || has("kustomize.toolkit.fluxcd.io/v") || has("fluxcd.controlplane.io/v") || has("source.extensions.fluxcd.io/v")
}

func survey(t *tree, dir string) *layout {
	l := &layout{kustomizeDirs: map[string]bool{}, listedBy: map[string][]string{}, patches: map[string]bool{}, gitURLs: map[validation.Ref][]string{}}
	checkout.Walk(t, dir, func(name string) {
		if kustomize.IsKustomizationFile(name) {
			l.addKustomization(t, name)
			l.manifests = append(l.manifests, name)
			return
		}
		mayBeManifest := isYAML(name) || path.Ext(name) == ".json"
		if !mayBeManifest || strings.Contains("/"+name, "/node_modules/") {
			return
		}
		content, _ := t.File(name)
		content = manifest.Text(content)
		if isYAML(name) && looksLikeManifest(content) && !inChart(t, name) {
			l.manifests = append(l.manifests, name)
		}
		l.addGitURLs(t, name, content)
		if !mayLeadSomewhere(content) {
			return
		}
		documents := t.documents(name)
		if len(documents) == 0 && bytes.Contains(content, []byte("fluxcd.")) { // it does not parse, and whatever renders it will say why
			l.kustomizations = append(l.kustomizations, written{nil, name})
		}
		for _, document := range documents {
			if o := validation.Object(document.Object); o.Kind() == validation.Kustomization {
				l.kustomizations = append(l.kustomizations, written{o, name})
				l.addPaths(o.String("spec.sourceRef.kind"), artifact.Confine(o.String("spec.path")))
			} else if o.Kind() == validation.ArtifactGenerator {
				for alias, source := range generatorSources(o) {
					l.addPaths(source.Kind.Name, copiedPaths(o, alias)...)
				}
			} else if sync := syncOf(o); sync.Has("path") {
				l.synced = append(l.synced, artifact.Confine(sync.String("path")))
			}
		}
	})
	return l
}

// syncOf gives what the Flux Operator is told to apply: by a FluxInstance, or by the values of the chart that makes one,
// which are in a HelmRelease or in a file of their own.
func syncOf(o validation.Object) validation.Object {
	switch {
	case o.Kind().Name == "FluxInstance":
		return o.Map("spec.sync")
	case o.Kind() == validation.HelmRelease:
		return o.Map("spec.values.instance.sync")
	case o.Has("instance.sync.url"):
		return o.Map("instance.sync")
	}
	return nil
}

func (l *layout) addGitURLs(t *tree, name string, content []byte) {
	has := func(text string) bool { return bytes.Contains(content, []byte(text)) }
	if !has(validation.SourceGroup+"/v") || !has(validation.GitRepository.Name) || has("openAPIV3Schema") {
		return
	}
	for _, document := range t.documents(name) {
		if o := validation.Object(document.Object); o.Kind() == validation.GitRepository && o.Has("spec.url") {
			l.gitURLs[o.Ref()] = append(l.gitURLs[o.Ref()], o.String("spec.url"))
		}
	}
}

func (l *layout) addKustomization(t *tree, name string) {
	dir := path.Dir(name)
	l.kustomizeDirs[dir] = true
	for _, document := range t.documents(name) {
		k := validation.Object(document.Object)
		l.kustomizeDirs[dir] = k.String("kind") != "Component"
		resources, patches := listedIn(k)
		for i, entry := range slices.Concat(resources, patches) {
			switch target := path.Join(dir, entry); {
			case strings.HasPrefix(target, ".."):
				l.outside = append(l.outside, target)
			case i < len(resources):
				l.listedBy[target] = append(l.listedBy[target], dir)
			default:
				l.patches[target] = true
			}
		}
	}
}

// tops gives the directories from which a build would reach a file, and that no kustomization lists.
func (l *layout) tops(file string) []string {
	var tops []string
	seen := map[string]bool{}
	for queue := slices.Clone(l.listedBy[file]); len(queue) > 0; queue = queue[1:] {
		if dir := queue[0]; !seen[dir] {
			seen[dir] = true
			queue = append(queue, l.listedBy[dir]...)
			if len(l.listedBy[dir]) == 0 && l.kustomizeDirs[dir] {
				tops = append(tops, dir)
			}
		}
	}
	if _, listed := l.kustomizeDirs[path.Dir(file)]; len(seen) == 0 && !listed && !l.patches[file] && isYAML(file) {
		return []string{l.clusterDir(path.Dir(file))}
	}
	return tops
}

var clustersDir = regexp.MustCompile(`^((.*/)?clusters/[^/]+)/`)

// clusterDir lifts clusters/prod/apps to clusters/prod, unless a name repeats there, as it does where that holds several clusters.
func (l *layout) clusterDir(dir string) string {
	m := clustersDir.FindStringSubmatch(dir)
	if m == nil || l.kustomizeDirs[m[1]] {
		return dir
	}
	seen := map[validation.Ref]bool{}
	for _, k := range l.kustomizations {
		if under(m[1], k.file) {
			if seen[k.Ref()] {
				return dir
			}
			seen[k.Ref()] = true
		}
	}
	return m[1]
}

func (l *layout) addPaths(sourceKind string, paths ...string) {
	if sourceKind != validation.ExternalArtifact.Name {
		l.rooted = append(l.rooted, paths...)
	}
	if sourceKind == validation.OCIRepository.Name || sourceKind == validation.Bucket.Name {
		l.packaged = append(l.packaged, paths...)
	}
}

func looksLikeManifest(content []byte) bool {
	return bytes.Contains(content, []byte("apiVersion")) && bytes.Contains(content, []byte("kind")) && bytes.Contains(content, []byte("metadata"))
}

// inChart reports whether a file is a part of a Helm chart, whose templates are not YAML yet.
func inChart(t *tree, name string) bool {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		if _, isChart := t.File(path.Join(dir, "Chart.yaml")); isChart || dir == "." {
			return isChart
		}
	}
}
