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

func (c *checker) loadBase(ctx context.Context, head *clusters.Repository) (base revision, err error) {
	if c.Base == "" {
		return base, nil
	}
	base.repository, err = head.At(ctx, c.Base)
	if err != nil {
		return base, err
	}
	base.rendered, err = base.repository.Clusters(ctx)
	if err != nil {
		return base, err
	}
	base.clusters = map[string]*baseline{}
	unmatched := unmatchedPatches(base.rendered)
	for _, cluster := range base.rendered {
		j := c.newJudgement(cluster, unmatched, nil)
		j.assumeFluxOf(base.rendered)
		verdicts, err := j.run(ctx, nil)
		if err != nil {
			return base, err
		}
		b := &baseline{
			objects: map[identity]validation.Object{}, findings: map[findingKey]bool{}, cluster: cluster, graph: j.targets[""].graph, lines: base.repository.Lines,
			variables:   j.variables(),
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
	return base, nil
}

func (b *baseline) hasAsItIs(o *clusters.Rendered) bool { return reflect.DeepEqual(b.old(o), o.Object) }

// acrossObjects are the rules that a failed build silences on other objects than its own.
var acrossObjects = []string{ruleid.ReferenceMissing, "two-owners", "dependency-cycle", "release-clash", "crd-order", "values-reference"}

// hid reports whether a finding was there all along, behind a failed build that the change repairs.
func (b *baseline) hid(f finding, head *judgement) bool {
	if b == nil || f.object == nil || f.File == "" {
		return false
	}
	for _, failed := range b.cluster.Units {
		if failed.Fault == nil || !head.builds(failed) {
			continue
		}
		wasUnseen := b.old(f.object) == nil && isBelow(f.object, failed)
		mayHaveBeenSilent := wasUnseen || (slices.Contains(acrossObjects, f.Rule) && b.hasAsItIs(f.object))
		isBesideTheRepair := f.File == failed.Fault.At.File && slices.Contains(b.lines(f.File), f.line)
		if mayHaveBeenSilent && (b.isUnchanged(f.File) || isBesideTheRepair) {
			return true
		}
	}
	return false
}

// ownerOf is zero for an entry point.
func ownerOf(u *clusters.Unit) validation.Ref {
	if u.Owner == nil {
		return validation.Ref{}
	}
	return u.Owner.Ref()
}

// builds reports whether a unit of another revision is still there, and does not fail.
func (j *judgement) builds(other *clusters.Unit) bool {
	at := slices.IndexFunc(j.cluster.Units, func(u *clusters.Unit) bool { return ownerOf(u) == ownerOf(other) })
	if at < 0 {
		return other.Owner == nil // a Kustomization has taken the entry point over
	}
	return j.cluster.Units[at].Fault == nil
}

// failsToo reports whether the base's render of a unit fails.
func (b *baseline) failsToo(u *clusters.Unit) bool {
	return b != nil && slices.ContainsFunc(b.cluster.Units, func(old *clusters.Unit) bool { return old.Fault != nil && ownerOf(old) == ownerOf(u) })
}

// maxDepth ends a climb among Kustomizations that apply each other.
const maxDepth = 32

// isBelow reports whether a unit of another revision leads to an object.
func isBelow(o *clusters.Rendered, other *clusters.Unit) bool {
	for depth := 0; o != nil && depth < maxDepth; o, depth = o.Unit.Owner, depth+1 {
		if other.Owner == nil || ownerOf(o.Unit) == ownerOf(other) {
			return true
		}
	}
	return false
}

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
