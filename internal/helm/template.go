package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/worker"
	"github.com/penstock-dev/penstock/validation"
)

// This file is the worker's side of a render.

var renderJob = worker.Define("helm.render", func(link *worker.Link, in input) (out Rendered, err error) {
	var release helmv2.HelmRelease
	if err := json.Unmarshal(in.Release, &release); err != nil {
		return out, err
	}
	c, values, err := in.prepare()
	if err != nil {
		return out, err
	}
	if out.Config, err = json.Marshal(values); err != nil {
		return out, err
	}
	if out.Chart, err = json.Marshal(c); err != nil {
		return out, err
	}
	dropNullDefaults(c)
	texts, err := in.execute(link, &release, c, values)
	if err != nil {
		return out, err
	}
	out.Notes = texts[path.Join(c.Name(), "templates", "NOTES.txt")]
	documents, err := split(texts)
	if err != nil {
		return out, err
	}
	if documents, err = postRender(&release, documents); err != nil {
		return out, err
	}
	if err := out.sort(documents); err != nil {
		return out, err
	}
	out.CRDs, err = crdsOf(&release, c)
	return out, err
})

// prepare gives the chart with only its enabled subcharts, and the values to store.
func (in input) prepare() (*chart.Chart, Values, error) {
	c, err := in.Chart.load()
	if err != nil {
		return nil, nil, err
	}
	if c.Metadata.Type == "library" {
		return nil, nil, errors.New("a library chart cannot be installed; name a chart that uses it")
	}
	if in.Version != "" {
		c.Metadata.Version = in.Version
	}
	var preserved *Preserved
	decoded, err := kube.Decode(in.Values)
	if err := errors.Join(err, json.Unmarshal(in.Preserved, &preserved)); err != nil {
		return nil, nil, err
	}
	values := Values(decoded)
	if preserved != nil {
		var old chart.Chart
		if err := json.Unmarshal(preserved.Chart, &old); err != nil {
			return nil, nil, fmt.Errorf("reading the last release's chart: %w", err)
		}
		if c.Values, err = chartutil.CoalesceValues(&old, preserved.Config); err != nil {
			return nil, nil, err
		}
		values = chartutil.CoalesceTables(values, preserved.Config)
	}
	return c, values, chartutil.ProcessDependenciesWithMerge(c, values)
}

func (in input) execute(link *worker.Link, release *helmv2.HelmRelease, c *chart.Chart, values Values) (map[string]string, error) {
	if err := chartutil.ValidateReleaseName(ReleaseName(release)); err != nil {
		return nil, fmt.Errorf("the release name %q: %w", ReleaseName(release), err)
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	if in.Online && (c.Metadata.KubeVersion != "" || mentionsCapabilities(c) || bytes.Contains(in.Values, capabilitiesWord) || bytes.Contains(in.Preserved, capabilitiesWord)) {
		served, err := askCapabilities.Call(link, true)
		if err != nil {
			return nil, err
		}
		capabilities.APIVersions = served.APIVersions
		capabilities.KubeVersion = chartutil.KubeVersion{Version: served.Version, Major: served.Major, Minor: served.Minor}
		// A vendor's suffix, as in v1.34.1-eks-1, is not a pre-release.
		plain, _, _ := strings.Cut(served.Version, "-")
		if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, plain) {
			return nil, fmt.Errorf("the chart needs Kubernetes %s, and the cluster has %s; choose another version of the chart", wanted, served.Version)
		}
	}
	skipSchema := release.GetInstall().DisableSchemaValidation
	if in.Upgrade {
		skipSchema = release.GetUpgrade().DisableSchemaValidation
	}
	if !skipSchema {
		if err := confineSchemas(c); err != nil {
			return nil, err
		}
	}
	options := chartutil.ReleaseOptions{
		Name: ReleaseName(release), Namespace: release.GetReleaseNamespace(), Revision: in.Revision, IsInstall: !in.Upgrade, IsUpgrade: in.Upgrade,
	}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(c, values, options, capabilities, skipSchema)
	if err != nil {
		return nil, err
	}
	texts, err := engine.RenderWithClientProvider(c, top, lookups{link: link})
	if err != nil {
		return nil, errors.New(abridge(err.Error()))
	}
	return texts, nil
}

// abridge cuts the middle out of a message. One from a template that recursed repeats itself a thousand times.
func abridge(message string) string {
	const kept = 600
	if len(message) <= 3*kept {
		return message
	}
	return strings.ToValidUTF8(message[:kept]+" … "+message[len(message)-kept:], "")
}

var capabilitiesWord = []byte("Capabilities")

// mentionsCapabilities spares the cluster a discovery for a chart that cannot ask for it.
func mentionsCapabilities(c *chart.Chart) bool {
	return slices.ContainsFunc(c.Raw, func(f *chart.File) bool { return bytes.Contains(f.Data, capabilitiesWord) }) ||
		slices.ContainsFunc(c.Dependencies(), mentionsCapabilities)
}

// lookups stands in for a cluster. The parent answers, under the release's identity.
type lookups struct {
	dynamic.NamespaceableResourceInterface // the engine uses only the methods below

	link  *worker.Link
	query Query
}

func (l lookups) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	l.query = Query{APIVersion: apiVersion, Kind: kind}
	return l, true, nil
}

func (l lookups) Namespace(namespace string) dynamic.ResourceInterface {
	l.query.Namespace = namespace
	return l
}

func (l lookups) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	l.query.Name = name
	data, err := askLookup.Call(l.link, l.query)
	if err != nil {
		return nil, err
	} else if data == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	found, err := kube.Decode(data)
	return kube.Unstructured(found), err
}

func (l lookups) List(ctx context.Context, _ metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list, err := l.Get(ctx, "", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return list.ToList()
}

// document is an object and the template that made it.
type document struct {
	path   string
	object validation.Object
}

func split(texts map[string]string) ([]document, error) {
	var documents []document
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		parts := releaseutil.SplitManifests(texts[name])
		keys := slices.Collect(maps.Keys(parts))
		sort.Sort(releaseutil.BySplitManifestsOrder(keys))
		for _, key := range keys {
			objects, err := Parse(parts[key] + "\n")
			if err == nil && len(objects) == 0 && yaml.Unmarshal([]byte(parts[key]), new(Values)) != nil {
				err = errors.New("it holds text that is not an object")
			}
			if err != nil {
				return nil, fmt.Errorf("the output of %s: %w", name, err)
			}
			for _, o := range objects {
				if o.String("apiVersion") == "" || o.String("kind") == "" || o.Name() == "" && o.String("metadata.generateName") == "" {
					return nil, fmt.Errorf("the output of %s: an object lacks apiVersion, kind or metadata.name", name)
				}
				documents = append(documents, document{name, o})
			}
		}
	}
	return documents, nil
}

// sort tells hooks from the rest, and puts both in Helm's order.
func (r *Rendered) sort(documents []document) error {
	texts := map[string]string{}
	for _, d := range documents {
		text, err := yaml.Marshal(d.object)
		if err != nil {
			return fmt.Errorf("the output of %s: %w", d.path, err)
		}
		// The end marker keeps the last line break of a block scalar from being trimmed.
		texts[d.path] += "---\n" + string(text) + endMarker + "\n"
	}
	hooks, manifests, err := releaseutil.SortManifests(texts, nil, releaseutil.InstallOrder)
	if err != nil {
		return err
	}
	var all strings.Builder
	for _, m := range manifests {
		fmt.Fprintf(&all, "---\n# Source: %s\n%s", m.Name, strings.TrimSuffix(strings.TrimSpace(m.Content), endMarker))
	}
	r.Manifest = all.String()
	for _, h := range hooks {
		text := strings.TrimSuffix(strings.TrimSpace(h.Manifest), endMarker)
		r.Hooks = append(r.Hooks, Hook{h.Name, h.Kind, h.Path, text, h.Weight, plain(h.Events), plain(h.DeletePolicies), plain(h.OutputLogPolicies)})
	}
	return nil
}

const endMarker = "# end"

func plain[S ~string](list []S) (texts []string) {
	for _, item := range list {
		texts = append(texts, string(item))
	}
	return texts
}

// crdsOf reads the crds directories. As in Flux, any other kind there is left out.
func crdsOf(release *helmv2.HelmRelease, c *chart.Chart) ([]kube.Manifest, error) {
	var crds []kube.Manifest
	for _, file := range c.CRDObjects() {
		objects, err := Parse(string(file.File.Data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Filename, err)
		}
		for _, o := range objects {
			if o.Kind() != kube.CRD || slices.ContainsFunc(crds, func(m kube.Manifest) bool { return m.Name == o.Name() }) {
				continue
			}
			SetMetadata(o, "labels", originLabels(release))
			m, err := kube.NewManifest(o)
			if err != nil {
				return nil, err
			}
			m.Namespace = ""
			crds = append(crds, m)
		}
	}
	return crds, nil
}
