package clusters

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/validation"
)

// A render may bring the variables or the source of another, or change its spec. So a
// cluster is rendered in rounds, until no input changes, and a guess is made only when
// nothing else can go on.
type stage int

const (
	// known renders the Kustomizations whose inputs are all at hand.
	known stage = iota
	// assuming first takes undefined sources to be this repository.
	assuming
	// guessing also renders those that lack variables, and gives up on those that lack a source.
	guessing
	// charts also renders the HelmReleases.
	charts
)

const (
	// maxRenders ends Kustomizations that keep changing each other.
	maxRenders = 6
	// maxUnits ends one that keeps making new ones.
	maxUnits = 20_000
)

// follower renders one cluster.
type follower struct {
	*Repository

	entry   string
	root    *Unit
	units   map[validation.Ref]*Unit
	renders map[validation.Ref]int
	// local are the sources that are this repository although no remote says so.
	local     map[validation.Ref]bool
	generated map[string]*tree
	// served gives each API that a CRD has brought so far, and the owner that first rendered it.
	served map[string]validation.Ref
	// injector, once it is seen, stays.
	injector *Rendered

	// These are worked out anew each round.
	live       []*Unit
	owners     []*Rendered
	generators []*Rendered
	objects    map[validation.Ref]*Rendered
}

// job is a render that is ready to run.
type job struct {
	inputs string
	run    func(context.Context) *Unit
}

// settled is a job with nothing to run.
func settled(reason string) *job {
	return &job{reason, func(context.Context) *Unit { return &Unit{Unchecked: []string{reason}} }}
}

func (r *Repository) render(ctx context.Context, t *tree, entry string) *Cluster {
	f := &follower{
		Repository: r, entry: entry,
		units: map[validation.Ref]*Unit{}, renders: map[validation.Ref]int{}, local: map[validation.Ref]bool{}, generated: map[string]*tree{},
		served: map[string]validation.Ref{},
	}
	f.root = r.buildEntry(ctx, t, entry)
	// The Kustomization that applies the entry point decides the final form of all else in it.
	selves := slices.DeleteFunc(slices.Clone(f.root.Objects), func(o *Rendered) bool { return !f.mayApplyEntry(o) })
	for _, o := range selves {
		f.local[flux.Source(o.Object)] = true
	}
	f.collect()
	f.round(ctx, selves, guessing)
	f.collect() // its own variables may have changed its spec
	f.round(ctx, slices.DeleteFunc(slices.Clone(f.owners), func(o *Rendered) bool { return !f.mayApplyEntry(o) }), known)
	for at := known; at <= charts && ctx.Err() == nil; at++ {
		f.collect()
		if at == assuming {
			f.assumeSources()
		}
		changed := f.round(ctx, f.owners, at)
		if changed { // what it brought may spare the later stages a guess, so start again
			at = known - 1
		}
	}
	cluster := &Cluster{
		Entry: entry, Units: f.live, Automations: f.automations(ctx),
		Generators: f.generateAll(ctx), Injector: f.injector, Addresses: f.addresses(), files: t,
	}
	cluster.behindFailures = r.behindFailuresOf(cluster)
	for ref := range f.local {
		if f.objects[ref] == nil {
			cluster.Assumed = append(cluster.Assumed, ref)
		}
	}
	return cluster
}

func (f *follower) mayApplyEntry(o *Rendered) bool {
	applied := artifact.Confine(o.String("spec.path"))
	return o.Kind() == validation.Kustomization && !o.Has("spec.kubeConfig") && o.String("spec.sourceRef.kind") != validation.ExternalArtifact.Name &&
		under(applied, f.entry) && (applied != "." || o.Name() == "flux-system") && !f.readsAnotherRepository(o.Object)
}

// collect finds the units that the entry point still leads to.
func (f *follower) collect() {
	// What a Kustomization that applies the entry point renders, the entry point does not.
	adopted, root := map[string]bool{}, *f.root
	var queue []validation.Ref
	for _, o := range f.root.Objects {
		u := f.units[o.Ref()]
		hasBuilt := u != nil && (u.Rendered || u.IsSalvaged())
		if f.mayApplyEntry(o) && hasBuilt && slices.Contains(u.read, o.Origin) {
			queue = append(queue, o.Ref())
			for _, name := range u.read {
				adopted[name] = true
			}
		}
	}
	root.Objects = slices.DeleteFunc(slices.Clone(root.Objects), func(o *Rendered) bool {
		if o.Origin == "" { // it is from a remote base, so goes with the rest
			return len(adopted) > 0
		}
		return adopted[o.Origin]
	})
	f.live, f.owners, f.generators, f.objects = nil, nil, nil, map[validation.Ref]*Rendered{}
	seen := map[validation.Ref]bool{}
	take := func(u *Unit) {
		f.live = append(f.live, u)
		for _, o := range u.Objects {
			ref := o.Ref()
			if o.Target != "" || o.Hook || f.objects[ref] != nil {
				continue
			}
			f.objects[ref] = o
			f.noteServed(o)
			if f.injector == nil && injectsVariables(o.Object) {
				f.injector = o
			}
			switch ref.Kind {
			case validation.Kustomization, validation.HelmRelease:
				f.owners, queue = append(f.owners, o), append(queue, ref)
			case validation.ArtifactGenerator:
				f.generators = append(f.generators, o)
			}
		}
	}
	if len(root.Objects) > 0 || len(adopted) == 0 {
		take(&root)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if u := f.units[queue[0]]; u != nil && !seen[queue[0]] {
			seen[queue[0]] = true
			take(u)
		}
	}
	for _, o := range f.owners {
		if u := f.units[o.Ref()]; u != nil {
			u.Owner = o
		}
	}
}

// round renders the owners whose inputs have changed, and reports whether there were any.
func (f *follower) round(ctx context.Context, owners []*Rendered, at stage) bool {
	rendered := make([]*Unit, len(owners))
	var group errgroup.Group
	group.SetLimit(parallelRenders())
	for i, o := range owners {
		var j *job
		switch ref := o.Ref(); {
		case f.renders[ref] >= maxRenders:
		case f.units[ref] == nil && len(f.units) >= maxUnits:
			f.renders[ref] = maxRenders
			j = settled(fmt.Sprintf("not rendered: the cluster has over %d Kustomizations and HelmReleases", maxUnits))
		case ref.Kind == validation.Kustomization:
			j = f.planKustomization(ctx, o, at)
		case at == charts:
			j = f.planRelease(ctx, o)
		}
		if u := f.units[o.Ref()]; j != nil && (u == nil || u.inputs != j.inputs || f.servesMoreThanSeen(u)) {
			group.Go(func() error {
				u := j.run(ctx)
				u.Owner, u.inputs, rendered[i] = o, j.inputs, u
				return nil
			})
		}
	}
	_ = group.Wait() // a job's failure is part of its unit
	changed := false
	for _, u := range rendered {
		if u != nil {
			f.units[u.Owner.Ref()], changed = u, true
			f.renders[u.Owner.Ref()]++
		}
	}
	return changed
}

func parallelRenders() int { return 2 * runtime.GOMAXPROCS(0) }

// targetOf tells apart the clusters that an owner's objects may go to.
func targetOf(owner *Rendered) string {
	if owner == nil {
		return ""
	}
	return flux.Target(owner.Object)
}
