package helmrelease

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/opencontainers/go-digest"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/health"
	"github.com/penstock-dev/penstock/internal/helm"
	"github.com/penstock-dev/penstock/internal/helm/release"
	"github.com/penstock-dev/penstock/validation"
)

// observe gathers the inputs, and reads Helm's storage.
func (p *pass) observe(ctx context.Context) (err error) {
	o, m := p.Object, p.memory
	if p.rules, err = health.Compile(o.Spec.HealthCheckExprs); err != nil {
		return engine.Fail(meta.InvalidCELExpressionReason, err)
	}
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if err := p.syncTemplate(reading); err != nil {
		return engine.Fail(helmv2.ArtifactFailedReason, err)
	}
	if !m.underWay {
		if err := p.AwaitDependencies(reading, o.Spec.DependsOn, nil); err != nil {
			return err
		}
	}
	if p.chart, err = p.findChart(reading); err != nil {
		return engine.Fail(helmv2.ArtifactFailedReason, err)
	}
	p.values, p.sensitive, err = helm.ComposeValues(o, func(kind validation.Kind, name string) (map[string][]byte, error) { return p.Read(reading, kind, name) })
	if err == nil {
		p.digests, err = digestsOf(o, p.chart.Identity, p.values)
	}
	if err != nil {
		return engine.Fail("ValuesError", err)
	}
	if p.client, err = p.Target(reading, o.Spec.KubeConfig); err != nil {
		return engine.Fail("RESTClientError", err)
	}
	if p.storage, p.last, err = p.open(ctx, wanted(o), &m.storage); err != nil {
		return engine.Fail("StateError", err)
	}
	p.storage.Written = p.remember
	p.EventMetadata = map[string]string{"revision": p.chart.Version, "token": p.digests.config}
	if p.chart.ociDigest != "" {
		p.EventMetadata["oci-digest"] = p.chart.ociDigest
	}
	p.noteAttempt()
	return nil
}

// open locks a release for the rest of the run, and reads its last revision.
func (p *pass) open(ctx context.Context, at location, cache *release.Cache) (*release.Storage, *release.Record, error) {
	key := fmt.Sprint(p.client.Name, "/", at.storage, "/", at.name)
	if holder, taken := p.locks.LoadOrStore(key, p); taken && holder != p {
		return nil, nil, &engine.Waiting{Message: "Waiting for another HelmRelease to finish its work on this release", Until: time.Now().Add(time.Second)}
	}
	p.held = append(p.held, key)
	storage, err := release.Open(ctx, p.client, at.storage, at.name, cache)
	if err != nil {
		return nil, nil, err
	}
	last, err := storage.Get(ctx, storage.Newest())
	return storage, last, err
}

func (p *pass) unlockReleases() {
	for _, key := range p.held {
		p.locks.CompareAndDelete(key, p)
	}
}

// noteAttempt records what this run works towards. New inputs, or a reset request, forget earlier failures.
func (p *pass) noteAttempt() {
	o, status, m := p.Object, &p.Object.Status, p.memory
	reset := helmv2.ShouldHandleResetRequest(o)
	p.forced = helmv2.ShouldHandleForceRequest(o)
	if reset || status.LastAttemptedGeneration != o.Generation || status.LastAttemptedRevision != p.chart.Version || status.LastAttemptedConfigDigest != p.digests.config {
		status.ClearFailures()
	}
	if p.Requested() && m.request != p.Request() {
		m.request, m.failedAt = p.Request(), time.Time{}
	}
	status.LastAttemptedGeneration, status.LastAttemptedRevision = o.Generation, p.chart.Version
	status.LastAttemptedConfigDigest, status.LastAttemptedRevisionDigest = p.digests.config, p.chart.ociDigest
	status.LastAttemptedValuesChecksum, status.LastReleaseRevision = "", 0 //nolint:staticcheck // an older Flux's fields
	m.underWay = false

	renamed := p.last != nil && p.managed() && p.last.ChartIdentity().Name != p.chart.Name && p.last.Info.Status != release.Uninstalled &&
		o.GetUpgrade().GetChartNameChangeStrategy() == helmv2.ChartNameChangeStrategyReinstall
	if had, ok := recorded(o); ok && had != wanted(o) {
		p.outgoing = &had
	} else if renamed {
		p.outgoing = new(wanted(o))
	} else {
		status.StorageNamespace = o.GetStorageNamespace()
		if p.ours() { // the process may have died between writing the record and the status
			p.remember(p.last)
		}
	}
}

func (p *pass) ours() bool { return p.last != nil && p.last.Progress.Owner == string(p.Object.UID) }

// managed reports whether the last revision is this object's work, as opposed to that of the helm CLI, say.
func (p *pass) managed() bool {
	latest := p.Object.Status.History.Latest()
	return p.ours() || p.last != nil && latest.Targets(p.last.Name, p.last.Namespace, p.last.Version) &&
		(latest.APIVersion != helmv2.CurrentSnapshotAPIVersion || latest.Digest == p.last.Snapshot(latest.OCIDigest).Digest)
}

// current reports whether the last revision was made from the present inputs.
func (p *pass) current() bool {
	if inputs := p.last.Progress.Inputs; inputs != "" {
		return inputs == p.digests.all
	}
	status := p.Object.Status // Flux made it
	return p.last.ChartIdentity() == p.chart.Identity && helm.DigestValues(p.last.Config) == p.digests.config &&
		status.ObservedPostRenderersDigest == p.digests.postRenderers && status.ObservedCommonMetadataDigest == p.digests.commonMetadata
}

func (p *pass) situation() situation {
	s := situation{forced: p.forced, looked: p.looked, altered: p.altered, due: !time.Now().Before(p.retryAt())}
	s.failures, s.policy = p.policy()
	if p.outgoing != nil {
		return situation{}
	} else if p.last == nil {
		return s
	}
	s.status, s.ours, s.managed, s.current = p.last.Info.Status, p.ours(), p.managed(), p.current()
	s.rollback = p.last.Progress.Action == helmv2.ReleaseActionRollback
	s.awaiting = s.ours && p.last.Progress.Stage == release.StageWait
	if latest := p.Object.Status.History.Latest(); p.Object.GetTest().Enable {
		s.untested, s.testsFailed = !latest.HasBeenTested(), latest.HasTestInPhase(release.PhaseFailed) && !p.ignoresTests()
	}
	return s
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
