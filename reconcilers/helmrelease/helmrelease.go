// Package helmrelease keeps each HelmRelease's release in step with its chart and
// values. Every revision passes the gate first, and a failed one is mended.
package helmrelease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/health"
	"github.com/penstock-dev/penstock/internal/helm"
	"github.com/penstock-dev/penstock/internal/helm/release"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/memo"
	"github.com/penstock-dev/penstock/internal/redact"
	"github.com/penstock-dev/penstock/validation"
)

const (
	// readTimeout bounds the reading of a run's inputs.
	readTimeout = time.Minute
	// maxSteps is more than any run needs. It ends one that somebody else's writes keep going.
	maxSteps = 12
)

// New gives the controller.
func New(env *engine.Env) engine.Controller {
	common := &shared{charts: memo.New(4096, func(helm.Identity) int64 { return 1 })}
	start := func(step func(*pass, context.Context) error) func(context.Context, *run, *memory) error {
		return func(ctx context.Context, r *run, m *memory) error {
			p := &pass{run: r, shared: common, memory: m}
			defer p.unlockReleases()
			err := engine.Fail(meta.ReconciliationFailedReason, step(p, ctx))
			if failure := new(engine.Failure); errors.As(err, &failure) {
				failure.Err = errors.New(p.redact(failure.Error()))
			}
			return err
		}
	}
	return engine.New(env, engine.Kind[*helmv2.HelmRelease, memory]{
		Kind: validation.HelmRelease, Manager: release.Manager,
		New:       func() *helmv2.HelmRelease { return &helmv2.HelmRelease{} },
		Reconcile: start((*pass).reconcile), Finalize: start((*pass).finalize),
		FailureReason: meta.ReconciliationFailedReason,
	})
}

type run = engine.Run[*helmv2.HelmRelease]

// shared is what all of the controller's runs have in common.
type shared struct {
	// charts holds what each artifact calls itself, by digest.
	charts      *memo.Cache[helm.Identity]
	discoveries discoveries
	// locks has an entry for each release that a run is working on.
	locks sync.Map
}

// memory is what one run leaves for the next.
type memory struct {
	storage release.Cache
	// template is the digest of the HelmChart that was applied last.
	template [32]byte
	// failedAt starts the pause before a retry. A new reconcile request ends the pause.
	failedAt time.Time
	request  string
	// underWay is set while a revision is awaited, so that a dependency's trouble does not stop that.
	underWay bool
	awaited  *awaited
	// unchanged is for the revision and generation in unchangedFor.
	unchanged    release.Unchanged
	unchangedFor string
}

// pass is one run and what it has found so far.
type pass struct {
	*run
	*shared

	memory *memory
	held   []string

	rules     health.Rules
	chart     chart
	values    helm.Values
	sensitive []string
	digests   digests
	client    kube.Client
	storage   *release.Storage
	// last is the newest revision, or nil.
	last *release.Record
	// outgoing is a release of this object that has to go before the present spec's can come.
	outgoing *location

	forced, looked, altered bool
}

func (p *pass) redact(message string) string { return redact.Text(message, p.sensitive) }

func (p *pass) reconcile(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	for range maxSteps {
		var err error
		switch next := decide(p.situation()); next {
		case deploy:
			err = p.deploy(ctx)
		case resume:
			err = p.resume(ctx)
		case unlock:
			err = p.unlock(ctx)
		case remediate:
			err = p.remediate(ctx)
		case finishUninstall:
			err = p.uninstallLast(ctx)
		case heal:
			err = p.heal(ctx)
		case test:
			err = p.test(ctx)
		case settle:
			return p.settle(ctx)
		default:
			return p.failure(next)
		}
		if err != nil {
			return err
		}
	}
	return errors.New("the release keeps changing; see whether something else manages it too")
}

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

// actor gives the means to do one kind of action.
func (p *pass) actor(action helmv2.ReleaseAction) *release.Actor {
	o := p.Object
	a := &release.Actor{Client: p.client, Bus: p.Bus, Storage: p.storage, Sensitive: p.sensitive}
	switch install, upgrade, rollback, uninstall := o.GetInstall(), o.GetUpgrade(), o.GetRollback(), o.GetUninstall(); action {
	case helmv2.ReleaseActionInstall:
		a.Options = release.Options{Timeout: install.GetTimeout(o.GetTimeout()).Duration, DisableHooks: install.DisableHooks, Strict: !install.DisableOpenAPIValidation}
	case helmv2.ReleaseActionUpgrade:
		a.Options = release.Options{
			Timeout: upgrade.GetTimeout(o.GetTimeout()).Duration, DisableHooks: upgrade.DisableHooks,
			Strict: !upgrade.DisableOpenAPIValidation, Replace: upgrade.Force, CleanUp: upgrade.CleanupOnFail,
		}
	case helmv2.ReleaseActionRollback:
		a.Options = release.Options{
			Timeout: rollback.GetTimeout(o.GetTimeout()).Duration, DisableHooks: rollback.DisableHooks,
			Replace: rollback.Force, CleanUp: rollback.CleanupOnFail,
		}
	case helmv2.ReleaseActionUninstall:
		a.Options = release.Options{Timeout: uninstall.GetTimeout(o.GetTimeout()).Duration, DisableHooks: uninstall.DisableHooks}
	default:
		a.Timeout = o.GetTest().GetTimeout(o.GetTimeout()).Duration
	}
	a.Timeout, a.MaxHistory = cmp.Or(a.Timeout, 5*time.Minute), o.GetMaxHistory()
	return a
}
