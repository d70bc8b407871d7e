package clusters

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// Unreached is the part of the directory that no cluster applies.
type Unreached struct {
	// Files counts the manifests, and Kustomizations names those that hold a Flux Kustomization.
	Files          int
	Kustomizations []string
	// Faults are the overlays that do not build, and the files that are not YAML.
	Faults []Fault
}

// reachOfAll gives a test of whether any cluster reads a file, or would if it could be built.
func (r *Repository) reachOfAll(clusters []*Cluster) func(name string) bool {
	all := &reached{files: map[string]bool{}}
	for _, c := range clusters {
		one := r.reachOf(c, nil)
		maps.Copy(all.files, one.files)
		all.broken = append(all.broken, one.broken...)
	}
	all.broken = slices.Compact(slices.Sorted(slices.Values(all.broken)))
	return func(name string) bool { return all.covers(r.files.Shown(name), name) }
}

// isLibrary reports whether the directory holds overlays for clusters that are described elsewhere:
// it has no sure entry point, and no Kustomization in it applies another part of it.
func (r *Repository) isLibrary(clusters []*Cluster) bool {
	if _, isOneOverlay := r.layout().kustomizeDirs[r.dir]; isOneOverlay {
		return false
	}
	appliesAPart := func(u *Unit) bool { return u.Owner != nil && !u.FromChart() && u.ReadsCheckout() }
	return !slices.ContainsFunc(clusters, func(c *Cluster) bool {
		return c.isSure || slices.ContainsFunc(c.Units, appliesAPart) || r.failsToApplyAPart(c)
	})
}

// failsToApplyAPart reports whether an entry point does not build, and has a Kustomization for another directory that is here.
func (r *Repository) failsToApplyAPart(c *Cluster) bool {
	return c.Units[0].Fault != nil && slices.ContainsFunc(r.layout().kustomizations, func(k written) bool {
		dir := artifact.Confine(k.String("spec.path"))
		return c.Entry != r.dir && under(c.Entry, k.file) && dir != "." && isDir(r.files, dir)
	})
}

// spareOverlays gives the directories that can be built alone, that no other lists, and that no cluster reads.
func (r *Repository) spareOverlays(clusters []*Cluster) (dirs []string) {
	l, isReached := r.layout(), r.reachOfAll(clusters)
	for _, name := range l.manifests {
		dir := path.Dir(name)
		if kustomize.IsKustomizationFile(name) && l.kustomizeDirs[dir] && len(l.listedBy[dir]) == 0 && !isReached(name) {
			dirs = append(dirs, dir)
		}
	}
	return slices.Compact(dirs)
}

// Unreached builds the overlays that no cluster applies, and reads the other files. What is broken there is a warning.
func (r *Repository) Unreached(ctx context.Context, clusters []*Cluster) (Unreached, error) {
	t, l, isReached := r.ownTree(), r.layout(), r.reachOfAll(clusters)
	var rest Unreached
	for _, k := range l.kustomizations {
		if !l.patches[k.file] && !isReached(k.file) {
			rest.Kustomizations = append(rest.Kustomizations, r.files.Shown(k.file))
		}
	}
	rest.Kustomizations = slices.Compact(rest.Kustomizations)
	faulted := map[string]bool{}
	for _, u := range r.buildEach(ctx, t, r.spareOverlays(clusters)) {
		// One that needs a plugin is built by another tool than Flux.
		if u.Fault != nil && u.Fault.At.File != "" && !strings.Contains(u.Fault.Message, "must specify --enable") {
			rest.Faults, faulted[u.Fault.At.File] = append(rest.Faults, *u.Fault), true
		}
	}
	for _, name := range l.manifests {
		if isReached(name) {
			continue
		}
		rest.Files++
		if f, isBroken := t.syntaxFault(name); isBroken && !faulted[f.At.File] {
			rest.Faults = append(rest.Faults, f)
		}
	}
	for i := range rest.Faults {
		f := &rest.Faults[i]
		f.Severity, f.Field, f.Message = validation.Warning, "", "no cluster reaches this, and it is broken: "+f.Message
	}
	return rest, cmp.Or(ctx.Err(), r.err())
}

func (r *Repository) buildEach(ctx context.Context, t *tree, dirs []string) []*Unit {
	units := make([]*Unit, len(dirs))
	var group errgroup.Group
	group.SetLimit(parallelRenders())
	for i, dir := range dirs {
		group.Go(func() error {
			units[i] = r.buildEntry(ctx, t, dir)
			return nil
		})
	}
	_ = group.Wait() // a failure is part of its unit
	return units
}

// templateSyntax matches that of Go, Jinja, Terraform and ERB, and a line that envsubst fills.
var templateSyntax = regexp.MustCompile(`(?m)\{\{|\{%|%\{|<%|^\s*\$\{`)

// syntaxFault passes over a file that may be a template.
func (t *tree) syntaxFault(name string) (f Fault, isBroken bool) {
	content, _ := t.File(name)
	if templateSyntax.Match(content) {
		return f, false
	}
	_, err := manifest.Parse(content)
	bad, isBroken := errors.AsType[*manifest.Error](err)
	if !isBroken {
		return f, false
	}
	return Fault{validation.Finding{Rule: ruleid.BuildFailed, Message: bad.Message, Fix: "correct the YAML"}, t.place(name, bad.Line)}, true
}

// manualDir matches where files are for people to read, and may leave things out.
var manualDir = regexp.MustCompile(`(?i)(^|/)(docs?|examples?|samples?)(/|$)`)

// IsNewlyUnreadable reports whether a file, named as in a finding, is not YAML although it was in another revision.
// One in an archive or a manual does not count.
func (r *Repository) IsNewlyUnreadable(file string, base *Repository) bool {
	parses := func(lines []string) bool {
		_, err := manifest.Parse([]byte(strings.Join(lines, "\n")))
		return err == nil
	}
	was := base.Lines(file)
	dir := strings.TrimLeft(strings.ReplaceAll(path.Dir(file), "../", ""), "/")
	mayBeApplied := !retiredDir.MatchString(dir) && !manualDir.MatchString(dir)
	return mayBeApplied && len(was) > 0 && parses(was) && !parses(r.Lines(file))
}

// LeftOut gives the objects of the files that lie in the directories of a cluster's kustomizations, and that it does not read.
func (c *Cluster) LeftOut() (all []LeftOut) {
	type file struct {
		*tree
		name string
	}
	read := map[file]bool{}
	for _, u := range c.Units {
		for _, name := range u.read {
			read[file{u.tree, name}] = true
		}
	}
	for _, u := range c.Units {
		for _, listing := range u.read {
			if !kustomize.IsKustomizationFile(listing) || !u.Rendered {
				continue
			}
			entries, _ := u.tree.Dir(path.Dir(listing))
			for _, entry := range entries {
				name := path.Join(path.Dir(listing), entry.Name)
				if entry.IsDir || !isYAML(name) || read[file{u.tree, name}] {
					continue
				}
				for _, document := range u.tree.documents(name) {
					all = append(all, LeftOut{document.Object, u, name})
				}
			}
		}
	}
	return all
}

// LeftOut is an object whose file lies beside a kustomization that does not list it.
type LeftOut struct {
	validation.Object
	// Unit is the render that reads the kustomization.
	Unit *Unit
	File string
}
