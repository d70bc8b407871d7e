package plan

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/penstock-dev/penstock/internal/deploy/apply"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
)

// trial is what a dry run that passed has shown.
type trial struct {
	intent intent
	at     time.Time
	// seen is the watch's fingerprint of the object at the time.
	seen    kube.Fingerprint
	isExact bool

	verb Verb
	// version and uid are the live object's, if there is one.
	version string
	uid     types.UID
	// takesFields is set if other managers' fields must become ours before the write.
	takesFields bool

	// These are set in an exact plan.
	paths         []string
	before, after *kube.Response
}

var errNoNamespace = &apply.Mistake{Err: errors.New("it has no namespace; set metadata.namespace, or the Kustomization's spec.targetNamespace")}

// dryRun passes an item, or settles it as needing no write, or gives its problem.
func (p *Plan) dryRun(ctx context.Context, it *item) error {
	resource, err := p.Client.Resource(ctx, it.GVK())
	if err != nil {
		return err
	}
	if resource.Namespaced && it.Namespace == "" {
		return errNoNamespace
	}
	t := &trial{intent: it.intent(), at: time.Now(), isExact: p.Exact}
	if it.watch != nil {
		t.seen = it.watch.Fingerprint(it.ID)
	}
	if it.Role == FreshHook || it.Role == Record {
		return p.dryRunAsNew(ctx, it, t)
	}

	// A dry run answers with the live object merged in, which usually shows how others have marked it.
	// It does not if the manifest would overwrite the mark, or if the body depends on the live object.
	var live *kube.Response
	if it.Marks.SetsMode || len(it.Ignore) > 0 {
		live, err = p.deferToLive(ctx, it, t.at)
		if err != nil || it.state == done {
			return err
		}
	} else if earlier := p.earlierTrial(it.ID, t); earlier != nil {
		it.pass(earlier)
		return nil
	}

	compares := p.mustCompare(it)
	result, err := p.DryRun(ctx, it.body, compares)
	if err != nil {
		return p.reconsider(ctx, it, t, err)
	}
	if result.Created {
		t.verb = Create
		it.pass(t)
		return nil
	}
	marks := p.marksOf(result.Response)
	if marks.LeftAlone {
		// The merged object may hold our labels where the live one does not, so it makes no record.
		it.state, it.outcome = done, Skipped
		return nil
	}
	t.verb, t.version, t.uid = Update, result.ResourceVersion, result.UID
	t.takesFields = !it.body.KeepsEdits && !marks.Merge && p.HasFieldsToTake(result.Response, it.Supersedes)
	if compares {
		return p.compare(ctx, it, t, result, live)
	}
	it.pass(t)
	return nil
}

func (it *item) pass(t *trial) { it.state, it.trial = passed, t }

func (p *Plan) marksOf(live *kube.Response) flux.Marks {
	if p.LiveMarks == nil {
		return flux.Marks{}
	}
	return p.LiveMarks(live.Labels, live.Annotations)
}

// dryRunAsNew judges an object that will not meet its namesake.
func (p *Plan) dryRunAsNew(ctx context.Context, it *item, t *trial) error {
	// Only an apply finds what does not fit the schema, such as a key that a list has twice.
	result, err := p.DryRun(ctx, it.body, false)
	metNamesake := (err == nil && !result.Created) || (err != nil && !apierrors.IsInternalError(err))
	if metNamesake {
		err = p.DryRunCreate(ctx, it.body)
	}
	if err == nil {
		t.verb = Create
		it.pass(t)
	}
	return err
}

// deferToLive reads the live object, which may be absent, and obeys what depends on it: its marks, IfNotPresent, and the ignored fields.
func (p *Plan) deferToLive(ctx context.Context, it *item, at time.Time) (*kube.Response, error) {
	it.body = it.Object.Object
	live, err := p.Client.GetWhole(ctx, it.Address)
	if kube.Gone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	marks := p.marksOf(live)
	if marks.LeftAlone || it.Marks.IfNotPresent {
		it.settle(Skipped, live, at)
		return live, nil
	}
	it.body.KeepsEdits = it.KeepsEdits || marks.Merge
	if len(it.Ignore) == 0 {
		return live, nil
	}
	current, err := kube.Decode(live.JSON)
	if err != nil {
		return nil, err
	}
	body := it.Manifest.Object()
	for _, pointer := range it.Ignore {
		p.Yield(body, current, pointer)
	}
	it.body.Manifest, err = kube.NewManifest(body)
	it.body.Address = it.Address
	return live, err
}

// mustCompare reports whether it is worth finding out if an object would change. Otherwise it is simply written.
func (p *Plan) mustCompare(it *item) bool {
	// Only a definition that changes can make way for another object.
	if p.Exact || it.Kind == kube.CRD || isPolicy(it) {
		return true
	}
	known, ok := p.Memory.records[it.ID]
	hasNewIntent := ok && known.intent != it.intent()
	return !p.Rewrite && !hasNewIntent
}

// compare sets a dry run's result against the live object, which it reads unless it has it or knows it.
func (p *Plan) compare(ctx context.Context, it *item, t *trial, result apply.Trial, live *kube.Response) error {
	needsNoForce := !t.takesFields && !result.Repaired
	known, ok := p.Memory.records[it.ID]
	isAsRecorded := ok && known.fingerprint.Version != 0 && known.fingerprint.Version == kube.FingerprintOf(result).Version
	if isAsRecorded && needsNoForce && known.content == contentOf(result.Response) {
		known.intent, known.at, known.skipped = it.intent(), t.at, false
		it.state, it.outcome, it.record = done, Unchanged, &known
		return nil
	}
	if live == nil {
		var err error
		live, err = p.Client.GetWhole(ctx, it.Address)
		if apierrors.IsNotFound(err) {
			t.verb, t.version, t.uid = Create, "", ""
			it.pass(t)
			return nil
		}
		if err != nil {
			return err
		}
	}
	isSame := contentOf(live) == contentOf(result.Response)
	needsPaths := p.Exact || len(it.Ignore) > 0
	if !isSame && needsPaths {
		paths, err := differences(live, result.Response, it.Ignore)
		if err != nil {
			return err
		}
		isSame, t.paths = len(paths) == 0, paths
	}
	// A manifest that has changed may claim or give up a field with no change of value. That takes a write too.
	hasNewIntent := ok && known.intent != it.intent()
	switch {
	case isSame && needsNoForce && !p.Rewrite && !hasNewIntent:
		it.settle(Unchanged, live, t.at)
		return nil
	case isSame && needsNoForce:
		t.verb = ""
	case p.Exact:
		t.before, t.after = live, result.Response
	}
	it.pass(t)
	return nil
}

// reconsider looks at the live object after a failed dry run. It may be marked to be left alone, or may be replaced.
func (p *Plan) reconsider(ctx context.Context, it *item, t *trial, problem error) error {
	cause := apply.CauseOf(problem)
	mayHaveMarks := p.LiveMarks != nil || p.Force != ForceMarked
	if ctx.Err() != nil || cause == apply.Missing || !mayHaveMarks || it.Name == "" {
		return problem
	}
	live, err := p.Client.GetWhole(ctx, it.Address)
	if err != nil {
		return problem
	}
	marks := p.marksOf(live)
	if marks.LeftAlone {
		it.settle(Skipped, live, t.at)
		return nil
	}
	if !p.mayReplace(it, marks, problem) {
		return problem
	}
	if err := p.dryRunReplacement(ctx, it, live, problem); err != nil {
		return err
	}
	t.verb, t.version, t.uid = Replace, live.ResourceVersion, live.UID
	if p.Exact {
		t.before = live
	}
	it.pass(t)
	return nil
}
