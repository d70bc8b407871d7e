package repo

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/artifact"
	"github.com/penstock-dev/penstock/validation"
)

// evidence is why a directory may be an entry point. The lower, the surer.
type evidence int

const (
	// declared is the path of a Kustomization that applies itself, or of a FluxInstance.
	declared evidence = iota
	// conventional is a directory under one named cluster or clusters.
	conventional
	// unlisted is any other directory with Flux Kustomizations that nothing lists.
	unlisted
)

type candidate struct {
	dir string
	evidence
	// files hold its Flux Kustomizations.
	files []string
}

var clusterName = regexp.MustCompile(`(^|/)clusters?(/|$)`)

func (l *layout) candidates(t *tree, within string) []*candidate {
	byDir := map[string]*candidate{}
	add := func(dir, file string, e evidence) {
		if !under(within, dir) {
			dir = within
		}
		c := cmp.Or(byDir[dir], &candidate{dir: dir, evidence: e})
		byDir[dir], c.evidence, c.files = c, min(c.evidence, e), append(c.files, file)
	}
	for _, k := range l.kustomizations {
		applied := artifact.Confine(k.String("spec.path"))
		for _, top := range l.tops(k.file) {
			switch {
			case under(applied, top) && (applied != "." || k.Name() == "flux-system") && (top == applied || !l.kustomizeDirs[applied]):
				add(applied, k.file, declared)
			case clusterName.MatchString(top):
				add(top, k.file, conventional)
			// One with no source is a patch that nothing uses.
			case k.Has("spec.sourceRef") || l.kustomizeDirs[top] || top == within:
				add(top, k.file, unlisted)
			}
		}
	}
	for _, dir := range l.synced {
		if isDir(t, dir) && under(within, dir) {
			add(dir, "", declared)
		}
	}
	return slices.SortedFunc(maps.Values(byDir), func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.evidence, b.evidence), cmp.Compare(strings.Count(a.dir, "/"), strings.Count(b.dir, "/")), cmp.Compare(a.dir, b.dir))
	})
}

// Clusters renders each entry point in the directory. unreached are the files with Flux Kustomizations that none leads to.
func (r *Repository) Clusters(ctx context.Context) (clusters []*Cluster, unreached []string, err error) {
	t := r.treeOf(r.files, nil)
	if !isDir(t, r.dir) { // it is named outright, so the ignore rules of a source that we only suppose do not count
		t = &tree{Files: r.files, shown: r.files.Shown}
	}
	if !isDir(t, r.dir) {
		return nil, nil, r.err()
	}
	l := survey(t, r.dir)
	candidates := l.candidates(t, r.dir)
	if len(candidates) == 0 {
		clusters = r.plainClusters(ctx, t, l)
	}
	reach := map[*Cluster]*reached{}
	for _, c := range candidates {
		if slices.ContainsFunc(clusters, func(other *Cluster) bool { return reach[other].rulesOut(c) }) {
			continue
		}
		cluster := r.render(ctx, t, c.dir)
		cluster.Whole = c.evidence < unlisted || r.dir == "."
		if c.evidence == unlisted && slices.ContainsFunc(clusters, cluster.leansOn) {
			continue
		}
		reach[cluster] = r.reachOf(cluster, c)
		// An earlier one may turn out to be a part of this one.
		clusters = append(slices.DeleteFunc(clusters, func(other *Cluster) bool { return reach[cluster].rulesOut(reach[other].from) }), cluster)
	}
	for _, k := range l.kustomizations {
		if !l.patches[k.file] && len(reach) > 0 && !slices.ContainsFunc(clusters, func(c *Cluster) bool { return reach[c].covers(r.files.Shown(k.file), k.file) }) {
			unreached = append(unreached, r.files.Shown(k.file))
		}
	}
	slices.SortFunc(clusters, func(a, b *Cluster) int { return cmp.Compare(a.Entry, b.Entry) })
	return clusters, slices.Compact(unreached), cmp.Or(ctx.Err(), r.err())
}

// plainClusters builds a directory with no Flux Kustomizations as it is. If that cannot
// work because it holds overlays of one base, it builds each of those.
func (r *Repository) plainClusters(ctx context.Context, t *tree, l *layout) []*Cluster {
	whole := r.render(ctx, t, r.dir)
	if _, own := l.kustomizeDirs[r.dir]; own || whole.Units[0].Fault == nil || len(l.kustomizeDirs) == 0 {
		return []*Cluster{whole}
	}
	var overlays []*Cluster
	for _, dir := range slices.Sorted(maps.Keys(l.kustomizeDirs)) {
		if l.kustomizeDirs[dir] && len(l.listedBy[dir]) == 0 {
			overlays = append(overlays, r.render(ctx, t, dir))
		}
	}
	if len(overlays) == 0 {
		return []*Cluster{whole}
	}
	return overlays
}

// reached is what a cluster makes of the checkout.
type reached struct {
	from *candidate
	// files are those that were read, as shown.
	files map[string]bool
	shown func(string) string
	// dirs are those that are applied, and broken those of them that did not render.
	dirs, broken []string
}

func (r *Repository) reachOf(cluster *Cluster, from *candidate) *reached {
	reach := &reached{from: from, files: map[string]bool{}, shown: r.files.Shown}
	for _, u := range cluster.Units {
		dir := cluster.Entry
		if u.Owner != nil {
			dir = artifact.Confine(u.Owner.String("spec.path"))
		}
		if u.tree != nil && u.tree.shown != nil {
			for _, name := range u.read {
				reach.files[u.tree.shown(name)] = true
			}
		}
		// A source that was not rendered may still be this repository, under another name.
		if !u.FromChart() && dir != "." && isDir(r.files, dir) {
			if reach.dirs = append(reach.dirs, dir); !u.Rendered {
				reach.broken = append(reach.broken, dir)
			}
		}
	}
	return reach
}

func (r *reached) covers(shown, name string) bool {
	return r.files[shown] || slices.ContainsFunc(r.broken, func(dir string) bool { return under(dir, name) })
}

// rulesOut reports whether a candidate is a part of this cluster, was left out of it, or holds it.
func (r *reached) rulesOut(c *candidate) bool {
	if c.evidence == declared {
		return slices.Contains(r.dirs, c.dir)
	}
	// Clusters may share files, so it takes the candidate's own kustomization, or all of a plain directory.
	own := r.files[r.shown(path.Join(c.dir, "kustomization.yaml"))] ||
		!slices.ContainsFunc(c.files, func(name string) bool { return !r.files[r.shown(name)] || !under(c.dir, name) })
	return own || under(c.dir, r.from.dir) && r.from.evidence == declared || slices.ContainsFunc(r.dirs, func(dir string) bool { return under(dir, c.dir) })
}

// leansOn reports whether the entry's own Kustomizations need a dependency or source that only another cluster has. It is then a stray part.
func (c *Cluster) leansOn(other *Cluster) bool {
	defines := func(cluster *Cluster, ref validation.Ref) bool {
		return slices.ContainsFunc(cluster.Objects(), func(o *Object) bool { return o.Ref() == ref })
	}
	for _, o := range c.Units[0].Objects {
		if o.Kind() != validation.Kustomization {
			continue
		}
		if o.Namespace() == "" || !o.Has("spec.sourceRef") {
			return true
		}
		needs := []validation.Ref{sourceOf(o.Object, "spec.sourceRef")}
		for _, dependency := range o.Maps("spec.dependsOn") {
			needs = append(needs, validation.Ref{Kind: o.Kind(), Namespace: cmp.Or(dependency.String("namespace"), o.Namespace()), Name: dependency.String("name")})
		}
		if slices.ContainsFunc(needs, func(ref validation.Ref) bool { return !defines(c, ref) && defines(other, ref) }) {
			return true
		}
	}
	return !c.Units[0].Rendered
}
