package repo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/artifact"
	"github.com/penstock-dev/penstock/internal/helm"
	"github.com/penstock-dev/penstock/internal/helm/chartrepo"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/redact"
	"github.com/penstock-dev/penstock/internal/render"
	"github.com/penstock-dev/penstock/internal/schema"
	"github.com/penstock-dev/penstock/validation"
)

// chart is how to get a HelmRelease's chart.
type chart struct {
	build helm.Build
	tree  *tree
	// download gives build.Archive, for a chart that is not in a tree.
	download func(context.Context) ([]byte, error)
	inputs   string
}

func (f *follower) planRelease(ctx context.Context, o *Object) *job {
	c, reason := f.chartOf(ctx, o.Object)
	if reason != "" {
		return settled("not rendered: " + reason)
	}
	release, inputs := &helmv2.HelmRelease{}, fmt.Sprintf("%x %s", o.sum, c.inputs)
	data := map[validation.Ref]*Object{}
	for _, entry := range o.Maps("spec.valuesFrom") {
		ref := validation.Ref{Kind: validation.Kind{Name: entry.String("kind")}, Namespace: o.Namespace(), Name: entry.String("name")}
		if data[ref] = f.objects[ref]; data[ref] != nil {
			inputs += fmt.Sprintf(" %x", data[ref].sum)
		}
	}
	return &job{inputs, func(ctx context.Context) *Unit {
		u := &Unit{Owner: o, tree: c.tree}
		unknown := func(why any) *Unit {
			u.Unchecked = append(u.Unchecked, fmt.Sprint("not rendered: ", why))
			return u
		}
		archive, err := f.pack(ctx, c, u)
		if err != nil {
			return unknown(err)
		} else if archive == nil {
			return u
		}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, release) != nil {
			return unknown("its spec cannot be read")
		}
		inDoubt := o.Placeholders
		values, sensitive, err := helm.ComposeValues(release, func(kind validation.Kind, name string) (map[string][]byte, error) {
			from := data[validation.Ref{Kind: kind, Namespace: o.Namespace(), Name: name}]
			if from == nil || from.Partial() {
				inDoubt = true // even if it is optional, the cluster may have it
				return nil, fmt.Errorf("%s %q is %w in the repository", kind.Name, name, validation.ErrNotFound)
			}
			inDoubt = inDoubt || from.Placeholders
			return readable(from)
		})
		if err != nil { // values-reference reports what is a fault
			return unknown(err)
		}
		u.Sensitive = sensitive
		f.renderChart(ctx, u, helm.Request{Release: release, Archive: archive, Values: values}, inDoubt)
		return u
	}}
}

func readable(o *Object) (map[string][]byte, error) {
	data := map[string][]byte{}
	for key, value := range dataOf(o.Object) {
		if data[key] = value.Bytes; value.Opaque != "" {
			return nil, fmt.Errorf("its values in %s cannot be read: %s", o.Ref(), value.Opaque)
		}
	}
	return data, nil
}

func (f *follower) chartOf(ctx context.Context, o validation.Object) (c chart, reason string) {
	spec, from := o.Map("spec.chart.spec"), sourceOf(o, "spec.chart.spec.sourceRef")
	if o.Has("spec.chartRef") {
		from = sourceOf(o, "spec.chartRef")
	}
	if helmChart := f.definition(from); from.Kind == validation.HelmChart && helmChart != nil {
		spec, from = helmChart.Map("spec"), sourceOf(helmChart, "spec.sourceRef")
	}
	c.build = helm.Build{Path: artifact.Confine(spec.String("chart")), ValuesFiles: spec.Strings("valuesFiles"), IgnoreMissingValuesFiles: spec.Bool("ignoreMissingValuesFiles")}
	defined := f.definition(from)
	c.inputs = fmt.Sprint(spec, identity(defined))
	switch remote := f.mapped[from.Namespace+"/"+from.Name] == nil && !f.local[from]; {
	case strings.Contains(c.inputs+from.String(), "${"):
		return c, "its chart holds a variable whose value is not known here"
	case from.Kind == validation.HelmRepository && defined != nil && remote:
		c.download = func(ctx context.Context) ([]byte, error) {
			return f.fetcher.chart(ctx, chartrepo.Repository{URL: defined.String("spec.url"), Insecure: defined.Bool("spec.insecure")}, spec.String("chart"), spec.String("version"))
		}
	case from.Kind == validation.OCIRepository && defined != nil && remote:
		c.download = func(ctx context.Context) ([]byte, error) { return f.fetcher.ociChart(ctx, defined) }
	default:
		if c.tree, reason = f.source(ctx, from, 0); c.tree != nil {
			c.build.Source, c.inputs = c.tree, fmt.Sprintf("%s %p", c.inputs, c.tree)
		}
	}
	return c, reason
}

// pack gives the chart's archive. With neither that nor an error, the unit has the fault.
func (f *follower) pack(ctx context.Context, c chart, u *Unit) (archive []byte, err error) {
	if c.download != nil {
		if c.build.Archive, err = c.download(ctx); err != nil || len(c.build.ValuesFiles) == 0 {
			return c.build.Archive, err
		}
		c.build.Path = ""
	} else if !exists(c.tree, c.build.Path) {
		u.missingPath("spec.chart.spec.chart", c.build.Path)
		return nil, nil
	}
	var unfetched error
	c.build.Fetch = func(ctx context.Context, d helm.Dependency) ([]byte, error) {
		archive, err := f.fetcher.chart(ctx, chartrepo.Repository{URL: d.Repository}, d.Name, d.Version)
		unfetched = cmp.Or(unfetched, err)
		return archive, err
	}
	packaged, err := f.engine().Package(ctx, c.build)
	if unfetched != nil {
		return nil, fmt.Errorf("of a dependency, %w", unfetched)
	} else if err != nil {
		u.Fault = &Fault{Finding: validation.Finding{Rule: "build-failed", Field: "spec.chart", Message: err.Error(), Fix: "correct the chart"}}
	}
	u.chartDir = c.build.Path
	return packaged.Archive, nil
}

func (r *Repository) engine() helm.Engine {
	return helm.Engine{Workers: r.workers, Limits: artifact.DefaultLimits()}
}

var (
	// needsCluster matches the complaints of charts that ask what the cluster serves.
	needsCluster = regexp.MustCompile(`(?i)execution error.*(CRD|CustomResourceDefinition|api.?version|kubernetes|\w\.\w+/v\d)`)
	templateLine = regexp.MustCompile(`[ (][^/\s(]+/(templates/[^:\s]+):(\d+)`)
)

func (f *follower) renderChart(ctx context.Context, u *Unit, request helm.Request, inDoubt bool) {
	request.Lookup = func(helm.Query) ([]byte, error) {
		inDoubt = true
		return nil, nil
	}
	var objects []helm.Object
	rendered, err := f.engine().Render(ctx, request)
	if err == nil {
		objects, err = rendered.Objects()
	}
	if err != nil {
		message := redact.Text(err.Error(), u.Sensitive)
		if inDoubt || needsCluster.MatchString(message) {
			u.Unchecked = append(u.Unchecked, "not rendered, for want of values or a cluster: "+message)
			return
		}
		u.Fault = &Fault{Finding: validation.Finding{Rule: "build-failed", Field: "spec.values", Message: message, Fix: "correct the values, or the chart"}}
		// A chart's own fail or required is about the values.
		if m := templateLine.FindStringSubmatch(message); m != nil && u.tree != nil && !strings.Contains(message, "execution error") {
			line, _ := strconv.Atoi(m[2])
			u.Fault.At = u.tree.place(path.Join(u.chartDir, m[1]), line)
		}
		return
	}
	u.Rendered = true
	for _, o := range objects {
		m, err := kube.NewManifest(o.Object)
		if err != nil {
			continue
		}
		u.Objects = append(u.Objects, &Object{
			Object: o.Object, Unit: u, Target: targetOf(u.Owner), Hook: len(o.Hook) > 0, sum: m.Sum,
			Trace: render.Trace{Placeholders: u.Owner.Placeholders && bytes.Contains(m.JSON, []byte("${"))},
		})
		if namespaced, known := builtinScope().Scope(o.Object); o.Namespace() == "" && (namespaced || !known) && o.Map("metadata") != nil {
			o.Map("metadata")["namespace"] = request.Release.GetReleaseNamespace()
		}
	}
}

var builtinScope = sync.OnceValue(func() *schema.Catalog { return schema.NewCatalog(nil) })
