package check

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-dev/penstock/internal/flux/redact"
	"github.com/penstock-dev/penstock/internal/lib/giturl"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/diff"
	"github.com/penstock-dev/penstock/internal/offline/links"
	"github.com/penstock-dev/penstock/internal/report"
	"github.com/penstock-dev/penstock/validation"
	"github.com/penstock-dev/penstock/validation/rules"
)

// finding is one with its place, and the object that it is about, which may be nil.
type finding struct {
	report.Finding

	object *clusters.Rendered
	// line is the text of its line, even where that is secret.
	line  string
	cause validation.Cause
}

type verdicts struct {
	findings  []finding
	unchecked []report.Unchecked
}

// judgement judges one cluster.
type judgement struct {
	cluster   *clusters.Cluster
	base      *baseline
	unmatched map[string]bool
	// targets are the cluster itself, under "", and the remote ones that it applies to.
	targets map[string]*target
	// units gives the render of each Kustomization and HelmRelease.
	units     map[*clusters.Rendered]*clusters.Unit
	sensitive []string
	// formerSensitive are the base's values from Secrets. A fix may quote the base.
	formerSensitive []string
	variables       func() variableNames
	// judgesChange is set under --base, even for a cluster that the base does not have.
	judgesChange bool
}

func (c *checker) newJudgement(cluster *clusters.Cluster, unmatched map[string]bool, base *baseline) *judgement {
	j := &judgement{cluster: cluster, base: base, unmatched: unmatched, targets: map[string]*target{}, units: map[*clusters.Rendered]*clusters.Unit{}}
	j.judgesChange = c.Base != ""
	j.variables = sync.OnceValue(func() variableNames { return variablesOf(cluster) })
	byTarget := map[string][]*clusters.Rendered{"": nil}
	for _, u := range cluster.Units {
		j.units[u.Owner], j.sensitive = u, append(j.sensitive, u.Sensitive...)
		for _, o := range u.Objects {
			byTarget[o.Target] = append(byTarget[o.Target], o)
		}
	}
	j.sensitive = slices.Compact(slices.Sorted(slices.Values(j.sensitive)))
	var before *links.Graph
	if base != nil {
		before, j.formerSensitive = base.graph, base.sensitive
	}
	for name, objects := range byTarget {
		j.targets[name] = c.newTarget(cluster, name == "", objects, before)
	}
	return j
}

func (j *judgement) run(ctx context.Context, server *server) (verdicts, error) {
	objects := j.cluster.Objects()
	each := make([]verdicts, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(8, runtime.GOMAXPROCS(0)))
	for i, o := range objects {
		group.Go(func() (err error) {
			each[i], err = j.judge(ctx, o, server)
			return err
		})
	}
	err := group.Wait()
	all := j.judgeUnits()
	for _, v := range each {
		all.findings, all.unchecked = append(all.findings, v.findings...), append(all.unchecked, v.unchecked...)
	}
	return all, err
}

// judgeUnits reports what has no object to be reported on.
func (j *judgement) judgeUnits() (v verdicts) {
	v.findings = j.judgeMarkers()
	entry := clusters.Place{File: j.cluster.Entry, Line: 1}
	add := func(f validation.Finding, at clusters.Place) {
		if f, isKept := j.targets[""].weigh(f); isKept {
			v.findings = append(v.findings, j.placed(f, at, nil))
		}
	}
	for _, u := range j.cluster.Units {
		for _, f := range u.Misread() {
			add(f.Finding, f.At)
		}
		for _, f := range u.PassedOver() {
			if !j.judgesChange { // the cluster works without it
				f.Severity = validation.Warning
			}
			add(f.Finding, f.At)
		}
		if u.Owner != nil {
			continue
		}
		for _, reason := range u.Unchecked {
			v.unchecked = append(v.unchecked, report.Unchecked{Object: j.cluster.Entry, Reason: reason})
		}
		for _, fault := range u.BuildFaults() {
			f := fault.Finding
			f.Severity, f.Field = validation.Error, ""
			add(f, cmp.Or(fault.At, entry))
		}
	}
	if j.base == nil {
		return v
	}
	for _, loss := range diff.Losses(j.base.cluster, j.cluster, j.targets[""].policy) {
		at := entry
		if loss.Owner != nil {
			at = cmp.Or(loss.Owner.Locate("spec.prune"), at)
		}
		add(loss.Finding, at)
	}
	return v
}

func (j *judgement) judge(ctx context.Context, o *clusters.Rendered, server *server) (v verdicts, err error) {
	t := j.targets[o.Target]
	facts, unchecked := j.facts(ctx, t, o)
	if server != nil && !slices.ContainsFunc(j.tolerate(o, facts.Faults), spoilsTheObject) {
		refusals, reason, err := server.dryRun(ctx, o, t)
		facts.Faults = append(facts.Faults, refusals...)
		if err != nil {
			return v, err
		} else if reason != "" {
			unchecked = append(unchecked, reason)
		}
	}
	request := validation.Request{
		Object: o.Object, View: t.view, Policy: t.policy, Render: facts, Together: true, Complete: t.complete, Placeholders: o.Placeholders || t.readsPlaceholders(o),
	}
	result := validation.Evaluate(rules.All(), request)
	// The old object goes only to the rules about change: the base's findings, not the request, say what is older.
	request.Old = j.base.old(o)
	if request.Old != nil {
		result.Findings = append(result.Findings, validation.Evaluate([]*validation.Rule{rules.Lookup(ruleid.ReleaseIdentityChange), rules.Lookup(ruleid.ImmutableField)}, request).Findings...)
	}
	for _, f := range withoutEchoes(withoutLesserReferences(j.tolerate(o, result.Findings))) {
		v.findings = append(v.findings, j.placed(j.locate(o, f)))
	}
	for _, u := range result.Unchecked {
		unchecked = append(unchecked, u.Reason)
	}
	for _, reason := range unchecked {
		v.unchecked = append(v.unchecked, report.Unchecked{Object: o.Ref().String(), Reason: redact.Text(reason, j.sensitive)})
	}
	return v, nil
}

// spoilsTheObject reports whether a fault makes a dry run pointless.
func spoilsTheObject(f validation.Finding) bool {
	return f.Severity != validation.Warning && f.Rule != ruleid.ReferenceMissing
}

func (j *judgement) locate(o *clusters.Rendered, f validation.Finding) (validation.Finding, clusters.Place, *clusters.Rendered) {
	if u := j.units[o]; u != nil {
		for _, fault := range u.BuildFaults() {
			if fault.Message == f.Message && fault.At.File != "" {
				f.Field = ""
				return f, fault.At, o
			}
		}
	}
	if name := undefinedName.FindString(f.Message); name != "" && f.Rule == ruleid.VariableUndefined {
		return f, o.LocateText(f.Field, name), o
	}
	if graph := j.targets[o.Target].graph; graph != nil {
		if at := graph.LocateValue(o, f.Field); at.File != "" {
			return f, at, o
		}
	}
	return f, o.Locate(f.Field), o
}

func (j *judgement) placed(f validation.Finding, at clusters.Place, o *clusters.Rendered) finding {
	placed := report.Finding{
		Rule: f.Rule, Severity: f.Severity,
		Field: redact.Text(f.Field, j.sensitive), Message: redact.Text(f.Message, j.sensitive), Fix: redact.Text(f.Fix, slices.Concat(j.sensitive, j.formerSensitive)),
		File: at.File, Line: at.Line, Clusters: []string{j.cluster.Entry},
	}
	if o != nil {
		placed.Object = o.Ref().String()
	} else if f.Object.Name != "" {
		placed.Object = f.Object.String()
	}
	if !at.HoldsSecrets() && f.Object.Kind != validation.Secret {
		placed.Source = giturl.Redact(at.Text)
	}
	return finding{Finding: placed, object: o, line: at.Text, cause: f.Cause}
}
