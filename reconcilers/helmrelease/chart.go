package helmrelease

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/helm"
	"github.com/penstock-dev/penstock/internal/helm/release"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

// chart is the chart to release.
type chart struct {
	helm.Identity

	source engine.Source
	// ociDigest is set for a chart whose source names it by digest. The version then holds its start.
	ociDigest string
}

func (p *pass) engine() helm.Engine { return helm.Engine{Workers: p.Workers, Limits: p.Store.Limits()} }

func (p *pass) sourceID() kube.ID {
	o := p.Object
	if ref := o.Spec.ChartRef; ref != nil {
		return kube.ID{Kind: kube.Kind{Group: validation.SourceGroup, Name: ref.Kind}, Namespace: cmp.Or(ref.Namespace, o.Namespace), Name: ref.Name}
	}
	return kube.ID{Kind: validation.HelmChart, Namespace: o.Spec.Chart.GetNamespace(o.Namespace), Name: o.GetHelmChartName()}
}

func (p *pass) findChart(ctx context.Context) (c chart, err error) {
	id := p.sourceID()
	if err := p.CheckAccess(p.ID.Namespace, id); err != nil {
		return c, err
	}
	if p.awaitSource(id) != nil {
		p.WakeOn(kube.Topic{ID: id})
		if err := p.awaitSource(id); err != nil {
			return c, err
		}
	}
	if c.source, err = p.Source(id); err != nil {
		return c, err
	}
	c.Identity = helm.Identity{Name: c.source.Object.String("status.observedChartName"), Version: c.source.Artifact.Revision}
	if id.Kind == validation.HelmChart && c.Name != "" {
		return c, nil
	}
	// The key holds the source, so that naming another's digest tells nothing of its chart.
	c.Identity, err = p.charts.Get(ctx, id.String()+c.source.Artifact.Digest, func() (helm.Identity, error) {
		archive, err := p.Bytes(ctx, c.source)
		if err != nil {
			return helm.Identity{}, err
		}
		return p.engine().Inspect(ctx, archive)
	})
	if err != nil {
		return c, fmt.Errorf("%s: %w", id, err)
	}
	return c, c.trackDigest()
}

// trackDigest makes a chart that is pushed again under the same tag a new version, as Flux does.
func (c *chart) trackDigest() (err error) {
	revision := c.source.Artifact.Revision
	_, hex, hasDigest := strings.Cut(revision, ":")
	if !hasDigest {
		return nil
	}
	c.ociDigest = revision
	tag, sum, _ := strings.Cut(revision, "@")
	if tagged, err := semver.NewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil {
		if own, err := semver.NewVersion(c.Version); err != nil || !own.Equal(tagged) {
			return fmt.Errorf("the tag %s holds version %s of the chart; push the chart under its own version", tag, c.Version)
		}
		c.ociDigest = sum
	}
	c.Version, err = helm.WithMetadata(c.Version, fmt.Sprintf("%.12s", hex))
	return err
}

// awaitSource blocks while the source's artifact is behind its spec, or a HelmChart's behind its own
// source. Otherwise a commit that changes chart and values together would first pair the new with the old.
func (p *pass) awaitSource(id kube.ID) error {
	source := p.Judge.Mirrors.Get(id)
	if source == nil || id.Kind == validation.ExternalArtifact || source.Bool("spec.suspend") {
		return nil
	}
	ready := engine.Condition(source, meta.ReadyCondition)
	failed := ready.String("status") == "False" && ready["observedGeneration"] == source.Map("metadata")["generation"]
	blocked := &engine.Blocked{Reason: "SourceNotReady", Message: fmt.Sprintf("%s '%s/%s' is not ready: ", id.Kind.Name, id.Namespace, id.Name)}
	upstream := p.Judge.Mirrors.Get(kube.ID{
		Kind: kube.Kind{Group: validation.SourceGroup, Name: source.String("spec.sourceRef.kind")}, Namespace: id.Namespace, Name: source.String("spec.sourceRef.name"),
	})
	behind := upstream.Has("status.artifact") && upstream.String("status.artifact.revision") != source.String("status.observedSourceArtifactRevision")
	switch {
	case failed && (!engine.HasCurrentArtifact(source) || behind):
		blocked.Message, blocked.Stuck = blocked.Message+ready.String("message"), engine.Holds(source, meta.StalledCondition)
	case !engine.HasCurrentArtifact(source):
		blocked.Message += "its latest generation has not been reconciled"
	case behind:
		blocked.Message += "it has not been built from its source's latest revision"
	default:
		return nil
	}
	return blocked
}

// syncTemplate keeps the HelmChart that spec.chart describes, and removes one that it no longer does.
func (p *pass) syncTemplate(ctx context.Context) error {
	o := p.Object
	if o.HasChartRef() == o.HasChartTemplate() {
		return errors.New("set either spec.chart or spec.chartRef")
	}
	id, name := p.sourceID(), ""
	if o.HasChartTemplate() {
		if err := p.CheckAccess(p.ID.Namespace, id); err != nil {
			return err
		}
		name = id.Namespace + "/" + id.Name
	}
	if o.Status.HelmChart != name {
		if err := p.deleteTemplate(ctx); err != nil {
			return err
		}
	}
	if name == "" {
		return nil
	}
	desired := chartOf(o, id)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(desired)
	if err != nil {
		return err
	}
	delete(content, "status")
	m, err := kube.NewManifest(content)
	if err != nil {
		return err
	}
	var live sourcev1.HelmChart
	stored := p.Judge.Mirrors.Get(id)
	if stored != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &live) == nil {
		if live.DeletionTimestamp != nil {
			p.WakeOn(kube.Topic{ID: id})
			return &engine.Blocked{Reason: "SourceNotReady", Message: fmt.Sprintf("HelmChart '%s' is being deleted", name)}
		}
		live.Spec.Suspend = false // anybody may suspend it
	}
	if p.memory.template == [32]byte{} && !p.NewGeneration() {
		p.memory.template = m.Sum
	}
	if p.memory.template != m.Sum || !equality.Semantic.DeepEqual(live.Spec, desired.Spec) {
		response, err := p.Cluster.Client().Apply(ctx, m, kube.Write{Manager: release.Manager})
		if err == nil {
			stored, err = kube.Decode(response.JSON)
		}
		if err != nil {
			return fmt.Errorf("writing HelmChart '%s': %w", name, err)
		}
		p.Judge.Mirrors[validation.HelmChart].Remember(stored)
	}
	p.memory.template, o.Status.HelmChart = m.Sum, name
	return nil
}

func chartOf(o *helmv2.HelmRelease, id kube.ID) *sourcev1.HelmChart {
	template := o.Spec.Chart
	c := &sourcev1.HelmChart{
		TypeMeta: metav1.TypeMeta{APIVersion: sourcev1.GroupVersion.String(), Kind: sourcev1.HelmChartKind},
		// The finalizer spares the chart's own reconciler a write.
		ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name, Finalizers: []string{sourcev1.SourceFinalizer}},
		Spec: sourcev1.HelmChartSpec{
			Chart: template.Spec.Chart, Version: cmp.Or(template.Spec.Version, "*"), Interval: template.GetInterval(o.Spec.Interval),
			SourceRef:         sourcev1.LocalHelmChartSourceReference{Kind: template.Spec.SourceRef.Kind, Name: template.Spec.SourceRef.Name},
			ReconcileStrategy: cmp.Or(template.Spec.ReconcileStrategy, sourcev1.ReconcileStrategyChartVersion),
			ValuesFiles:       template.Spec.ValuesFiles, IgnoreMissingValuesFiles: template.Spec.IgnoreMissingValuesFiles,
		},
	}
	if verify := template.Spec.Verify; verify != nil {
		c.Spec.Verify = &sourcev1.HelmChartVerification{Provider: verify.Provider, SecretRef: verify.SecretRef}
	}
	if template.ObjectMeta != nil {
		c.Labels, c.Annotations = template.ObjectMeta.Labels, template.ObjectMeta.Annotations
	}
	return c
}

func (p *pass) deleteTemplate(ctx context.Context) error {
	status := &p.Object.Status
	namespace, name := status.GetHelmChart()
	// Only a name of this object's making, whatever its status says.
	if name == p.Object.GetHelmChartName() {
		ref := kube.Ref{ID: kube.ID{Kind: validation.HelmChart, Namespace: namespace, Name: name}, Version: sourcev1.GroupVersion.Version}
		if err := p.Cluster.Client().Delete(ctx, ref, metav1.DeleteOptions{}); err != nil && !kube.Gone(err) {
			return fmt.Errorf("deleting HelmChart '%s': %w", status.HelmChart, err)
		}
	}
	status.HelmChart = ""
	return nil
}

// digests identify a release's inputs. All but the last are Flux's.
type digests struct{ config, postRenderers, commonMetadata, all string }

func digestsOf(o *helmv2.HelmRelease, c helm.Identity, values helm.Values) (d digests, err error) {
	of := func(value any) string {
		encoded, failure := json.Marshal(value)
		err = errors.Join(err, failure)
		return digest.FromBytes(append(encoded, '\n')).String()
	}
	d.config = helm.DigestValues(values)
	if o.Spec.PostRenderers != nil {
		d.postRenderers = of(o.Spec.PostRenderers)
	}
	if o.Spec.CommonMetadata != nil {
		d.commonMetadata = of(o.Spec.CommonMetadata)
	}
	d.all = of([]string{c.Name, c.Version, d.config, d.postRenderers, d.commonMetadata, string(cmp.Or(o.Spec.PostRenderStrategy, helmv2.PostRenderStrategyCombined))})
	return d, err
}
