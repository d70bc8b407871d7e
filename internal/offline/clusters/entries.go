package clusters

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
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
	// isBootstrap is set if flux bootstrap or the Flux Operator applies it. Some apps apply themselves too.
	isBootstrap bool
}

var clusterName = regexp.MustCompile(`(^|/)clusters?(/|$)`)

func (r *Repository) candidates(t *tree) []*candidate {
	l, within := r.layout(), r.dir
	byDir := map[string]*candidate{}
	add := func(dir, file string, e evidence) *candidate {
		if !under(within, dir) {
			dir = within
		}
		c := cmp.Or(byDir[dir], &candidate{dir: dir, evidence: e})
		byDir[dir], c.evidence, c.files = c, min(c.evidence, e), append(c.files, file)
		return c
	}
	for _, k := range l.kustomizations {
		applied := artifact.Confine(k.String("spec.path"))
		for _, top := range l.tops(k.file) {
			// A path of "." is often another repository's root, so it counts only for bootstrap's own Kustomization.
			mayBeOwnPath := applied != "." || k.Name() == "flux-system"
			// A directory with no kustomization file takes in all that is below it.
			pathReachesFile := under(applied, top) && (top == applied || !l.kustomizeDirs[applied])
			switch {
			case mayBeOwnPath && pathReachesFile && !r.readsAnotherRepository(k.Object):
				c := add(applied, k.file, declared)
				c.isBootstrap = c.isBootstrap || k.Name() == "flux-system"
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
			add(dir, "", declared).isBootstrap = true
		}
	}
	return slices.SortedFunc(maps.Values(byDir), func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.evidence, b.evidence), cmp.Compare(strings.Count(a.dir, "/"), strings.Count(b.dir, "/")), cmp.Compare(a.dir, b.dir))
	})
}

// Clusters renders each entry point in the directory.
func (r *Repository) Clusters(ctx context.Context) ([]*Cluster, error) {
	r.workers.Warm()
	t := r.ownTree()
	if !isDir(t, r.dir) {
		return nil, r.err()
	}
	var clusters []*Cluster
	if candidates := r.candidates(t); len(candidates) > 0 {
		clusters = r.fluxClusters(ctx, t, candidates)
	} else {
		clusters = r.plainClusters(ctx, t, r.layout())
	}
	if r.isLibrary(clusters) {
		for _, dir := range r.spareOverlays(clusters) {
			clusters = append(clusters, r.render(ctx, t, dir))
		}
	}
	slices.SortFunc(clusters, func(a, b *Cluster) int { return cmp.Compare(a.Entry, b.Entry) })
	findStrayMarkers(clusters)
	return clusters, cmp.Or(ctx.Err(), r.err())
}

func (r *Repository) fluxClusters(ctx context.Context, t *tree, candidates []*candidate) (clusters []*Cluster) {
	reach := map[*Cluster]*reached{}
	for _, c := range candidates {
		if slices.ContainsFunc(clusters, func(other *Cluster) bool { return reach[other].rulesOut(c) || reach[other].switchedOff(c) }) {
			continue
		}
		if c.isRetiredAmong(candidates) {
			continue
		}
		cluster := r.render(ctx, t, c.dir)
		cluster.Whole, cluster.isSure = c.evidence < unlisted || r.dir == ".", c.evidence < unlisted
		isTheirBrokenParent := cluster.Units[0].Fault != nil && r.appliesAll(c, clusters)
		if c.evidence == unlisted && !isTheirBrokenParent && cluster.isStrayAmong(clusters) {
			continue
		}
		reach[cluster] = r.reachOf(cluster, c)
		// An earlier one may turn out to be a part of this one.
		clusters = append(slices.DeleteFunc(clusters, func(other *Cluster) bool { return reach[cluster].rulesOut(reach[other].from) }), cluster)
	}
	return clusters
}

// appliesAll reports whether a candidate's Kustomizations, as written, lead to all the entry points so far, and nothing
// declares those. It is then their cluster even if it does not build.
func (r *Repository) appliesAll(c *candidate, others []*Cluster) bool {
	for _, other := range others {
		appliesIt := func(k written) bool {
			return slices.Contains(c.files, k.file) && k.Has("spec.path") && artifact.Confine(k.String("spec.path")) == other.Entry
		}
		if other.isSure || !slices.ContainsFunc(r.layout().kustomizations, appliesIt) {
			return false
		}
	}
	return true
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
