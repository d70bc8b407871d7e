package check

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/links"
	"github.com/penstock-dev/penstock/validation"
	"github.com/penstock-dev/penstock/validation/rules"
)

// baseline is a cluster as the base revision has it.
type baseline struct {
	objects   map[identity]validation.Object
	findings  map[findingKey]bool
	cluster   *clusters.Cluster
	graph     *links.Graph
	variables variableNames
	sensitive []string
	// isUnchanged reports whether a file, named as in a finding, is as the base has it. lines gives the base's.
	isUnchanged func(file string) bool
	lines       func(file string) []string
}

// revision is the base. It is zero if there is none.
type revision struct {
	repository *clusters.Repository
	rendered   []*clusters.Cluster
	clusters   map[string]*baseline
}

// identity tells apart the objects of a cluster and of its remote ones.
type identity struct {
	target string
	validation.Ref
}

type findingKey struct {
	rule, subject, message string
	severity               validation.Severity
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// key leaves out the field and the line, which move while the fault stays. The file counts only for a finding with no object.
func (f finding) key() findingKey {
	message := f.Message
	if f.cause == validation.UnknownField { // the message does not say which, and an old one must not excuse a new
		message += listIndex.ReplaceAllString(f.Field, "")
	}
	return findingKey{f.Rule, cmp.Or(f.Object, f.File), message, f.Severity}
}

// render gives the clusters of the work tree, and the base if there is one.
func (c *checker) render(ctx context.Context, head *clusters.Repository) (all []*clusters.Cluster, base revision, err error) {
	all, err = head.Clusters(ctx)
	if err != nil || c.Base == "" {
		return all, base, err
	}
	base.repository, err = head.At(ctx, c.Base)
	if err != nil {
		return nil, base, err
	}
	base.rendered, err = base.repository.Clusters(ctx)
	if err != nil {
		return nil, base, err
	}
	if hasFailedBuild(all) && hasFailedBuild(base.rendered) { // an older failure must not hide the change
		var baseErr error
		all, err = head.SalvagedClusters(ctx)
		base.rendered, baseErr = base.repository.SalvagedClusters(ctx)
		if err := cmp.Or(err, baseErr); err != nil {
			return nil, base, err
		}
	}
	err = c.judgeBase(ctx, head, &base)
	return all, base, err
}

func hasFailedBuild(all []*clusters.Cluster) bool {
	fails := func(u *clusters.Unit) bool {
		return u.Fault != nil && u.Fault.Rule != ruleid.PathInvalid && !u.FromChart()
	}
	return slices.ContainsFunc(all, func(c *clusters.Cluster) bool { return slices.ContainsFunc(c.Units, fails) })
}

func (c *checker) judgeBase(ctx context.Context, head *clusters.Repository, base *revision) error {
	base.clusters = map[string]*baseline{}
	unmatched := unmatchedPatches(base.rendered)
	for _, cluster := range base.rendered {
		j := c.newJudgement(cluster, unmatched, nil)
		j.assumeFluxOf(base.rendered)
		verdicts, err := j.run(ctx, nil)
		if err != nil {
			return err
		}
		b := &baseline{
			objects: map[identity]validation.Object{}, findings: map[findingKey]bool{}, cluster: cluster, graph: j.targets[""].graph, lines: base.repository.Lines,
			variables:   j.variables(),
			sensitive:   j.sensitive,
			isUnchanged: func(file string) bool { return slices.Equal(base.repository.Lines(file), head.Lines(file)) },
		}
		for _, o := range cluster.Objects() {
			b.objects[identity{o.Target, o.Ref()}] = o.Object
		}
		for _, f := range verdicts.findings {
			b.findings[f.key()] = true
		}
		base.clusters[cluster.Entry] = b
	}
	return nil
}

func (b *baseline) hasAsItIs(o *clusters.Rendered) bool { return reflect.DeepEqual(b.old(o), o.Object) }

func (b *baseline) old(o *clusters.Rendered) validation.Object {
	if b == nil {
		return nil
	}
	return b.objects[identity{o.Target, o.Ref()}]
}

// has reports whether a finding is an older one. As at admission, a policy rule's is new whenever the spec changes.
func (b *baseline) has(f finding) bool {
	if b == nil || !b.findings[f.key()] {
		return false
	}
	if !rules.Lookup(f.Rule).Policy {
		return true
	}
	was, is := maps.Clone(b.old(f.object).Map("spec")), maps.Clone(f.object.Map("spec"))
	if is.Bool("suspend") {
		delete(was, "suspend")
		delete(is, "suspend")
	}
	return reflect.DeepEqual(was, is)
}
