package clusters

import (
	"path"
	"regexp"
	"slices"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/validation"
)

// reached is what a cluster makes of the checkout.
type reached struct {
	from *candidate
	// files are those that were read, as shown.
	files map[string]bool
	shown func(string) string
	// dirs are those that are applied, and broken those of them that did not render.
	dirs, broken []string
	// behindFailures are the files and directories that its failed builds lead to.
	behindFailures []string
	// kustomizations are the files that it reads, and that hold Flux Kustomizations.
	kustomizations []string
}

func (r *Repository) reachOf(cluster *Cluster, from *candidate) *reached {
	reach := &reached{from: from, files: map[string]bool{}, shown: r.files.Shown, behindFailures: cluster.behindFailures}
	for _, u := range cluster.Units {
		dir := cluster.Entry
		if u.Owner != nil {
			dir = artifact.Confine(u.Owner.String("spec.path"))
		}
		if u.ReadsCheckout() {
			for _, name := range u.read {
				reach.files[u.tree.shown(name)] = true
			}
		}
		// A source that was not rendered may still be this repository, under another name.
		if !u.FromChart() && dir != "." && isDir(r.files, dir) {
			reach.dirs = append(reach.dirs, dir)
			if !u.Rendered {
				reach.broken = append(reach.broken, dir)
			}
		}
	}
	for _, k := range r.layout().kustomizations {
		if reach.files[r.files.Shown(k.file)] {
			reach.kustomizations = append(reach.kustomizations, k.file)
		}
	}
	return reach
}

// switchedOff reports whether a candidate lies among this cluster's own apps, so is one that it leaves out, and no cluster itself.
func (r *reached) switchedOff(c *candidate) bool {
	if c.evidence != unlisted {
		return false
	}
	for dir := path.Dir(c.dir); !under(dir, r.from.dir); dir = path.Dir(dir) {
		if slices.ContainsFunc(r.kustomizations, func(file string) bool { return under(dir, file) }) {
			return true
		}
	}
	return false
}

func (r *reached) covers(shown, name string) bool {
	return r.files[shown] || slices.ContainsFunc(r.broken, func(dir string) bool { return under(dir, name) })
}

// rulesOut reports whether a candidate is a part of this cluster, was left out of it, or holds it.
func (r *reached) rulesOut(c *candidate) bool {
	if c.isBootstrap { // a team that moves to the Flux Operator may declare a directory inside its old entry point
		isNested := c.dir != r.from.dir && under(r.from.dir, c.dir) && r.files[r.shown(path.Join(c.dir, "kustomization.yaml"))]
		// A cluster that began as a copy of the one beside it may still name that one's path.
		isBeside := c.dir != r.from.dir && path.Dir(c.dir) == path.Dir(r.from.dir)
		return isNested || (!isBeside && slices.Contains(r.dirs, c.dir))
	}
	isBehindAFailure := slices.ContainsFunc(r.behindFailures, func(dir string) bool { return dir != anywhere && under(dir, c.dir) })
	if isBehindAFailure {
		return true
	}
	if c.evidence == declared {
		return slices.Contains(r.dirs, c.dir)
	}
	// Clusters may share files, so it takes the candidate's own kustomization, or all of a plain directory.
	isPart := r.files[r.shown(path.Join(c.dir, "kustomization.yaml"))] ||
		!slices.ContainsFunc(c.files, func(name string) bool { return !r.files[r.shown(name)] || !under(c.dir, name) })
	holdsThisCluster := r.from.evidence == declared && under(c.dir, r.from.dir)
	inAppliedDir := slices.ContainsFunc(r.dirs, func(dir string) bool { return under(dir, c.dir) })
	return isPart || holdsThisCluster || inAppliedDir
}

// retiredDir matches where teams keep what they no longer apply, or not yet.
var retiredDir = regexp.MustCompile(`(?i)(^|/)(\.[^/]+|_?(archived?|attic|deprecated|disabled|graveyard|retired|unused))(/|$)`)

// templateDir matches where teams keep what a cluster's files are generated from.
var templateDir = regexp.MustCompile(`^(tmpl|templates?)(/|$)`)

// isRetiredAmong reports whether a directory that is only named like a cluster lies in an archive, while a cluster lies outside.
func (c *candidate) isRetiredAmong(all []*candidate) bool {
	isLive := func(other *candidate) bool { return other.evidence < unlisted && !retiredDir.MatchString(other.dir) }
	return c.evidence == conventional && retiredDir.MatchString(c.dir) && slices.ContainsFunc(all, isLive)
}

// isStrayAmong reports whether an entry point that nothing declares is a left-over part of other clusters, and none itself.
func (c *Cluster) isStrayAmong(others []*Cluster) bool {
	if slices.ContainsFunc(others, c.leansOn) {
		return true
	}
	if len(others) > 0 && templateDir.MatchString(c.Entry) {
		return true
	}
	if !slices.ContainsFunc(others, func(other *Cluster) bool { return other.isSure }) {
		return false
	}
	leadsOn := func(u *Unit) bool { return u.Owner != nil && !u.FromChart() && (u.Rendered || len(u.read) > 0) }
	// A cluster whose entry point fails shows none of its parts, so each of them looks like a cluster.
	hidesItsParts := func(other *Cluster) bool { return other.isSure && other.Units[0].Fault != nil }
	return retiredDir.MatchString(c.Entry) || !slices.ContainsFunc(c.Units, leadsOn) || slices.ContainsFunc(others, hidesItsParts)
}

// leansOn reports whether the entry's own Kustomizations need a dependency or source that only another cluster has. It is then a stray part.
func (c *Cluster) leansOn(other *Cluster) bool {
	defines := func(cluster *Cluster, ref validation.Ref) bool {
		return slices.ContainsFunc(cluster.Objects(), func(o *Rendered) bool { return o.Ref() == ref })
	}
	for _, o := range c.Units[0].Objects {
		if o.Kind() != validation.Kustomization {
			continue
		}
		if o.Namespace() == "" || !o.Has("spec.sourceRef") {
			return true
		}
		needs := append(flux.AllDependencies(o.Object), flux.Source(o.Object))
		if slices.ContainsFunc(needs, func(ref validation.Ref) bool { return !defines(c, ref) && defines(other, ref) }) {
			return true
		}
	}
	return !c.Units[0].Rendered
}
