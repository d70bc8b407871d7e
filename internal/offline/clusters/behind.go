package clusters

import (
	"bytes"
	"path"
	"slices"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
)

// anywhere stands for the whole checkout, where it cannot be told what a failed build leads to.
const anywhere = "."

// behindFailuresOf gives the files and directories that a cluster's failed builds lead to, as far as can be told without building.
func (r *Repository) behindFailuresOf(cluster *Cluster) (behind []string) {
	var queue []string
	for _, u := range cluster.Units {
		if u.Fault == nil || u.FromChart() {
			continue
		}
		if u.IsSalvaged() { // a part that does not exist leads nowhere
			queue = append(queue, slices.DeleteFunc(slices.Clone(u.Omitted), func(part string) bool { return !exists(u.tree, part) })...)
			continue
		}
		if u.Owner == nil {
			queue = append(queue, cluster.Entry)
		} else {
			queue = append(queue, written{Object: u.Owner.Object}.paths()...)
		}
		// The survey knows only the directory that was named, and the kustomizations that parse.
		isUnreadable := func(name string) bool { return kustomize.IsKustomizationFile(name) && len(u.tree.documents(name)) == 0 }
		if r.dir != "." || slices.ContainsFunc(u.read, isUnreadable) {
			queue = append(queue, anywhere)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if !exists(r.files, name) { // nothing says what was meant
			name = anywhere
		}
		if !slices.Contains(behind, name) {
			behind, queue = append(behind, name), append(queue, r.layout().leadsOutOf(name)...)
		}
	}
	return behind
}

// leadsOutOf gives what the kustomizations in a directory, Flux's too, name outside it.
func (l *layout) leadsOutOf(dir string) (names []string) {
	isInside := func(name string) bool { return under(dir, name) }
	for target, listers := range l.listedBy {
		if slices.ContainsFunc(listers, isInside) {
			names = append(names, target)
		}
	}
	for _, k := range l.kustomizations {
		if isInside(k.file) {
			names = append(names, k.paths()...)
		}
	}
	return slices.DeleteFunc(names, isInside)
}

// paths gives the directories that a Flux Kustomization builds.
func (k written) paths() []string {
	dir := artifact.Confine(k.String("spec.path"))
	dirs := []string{dir}
	for _, component := range k.Strings("spec.components") {
		dirs = append(dirs, path.Join(dir, component))
	}
	return dirs
}

// FailedPartMentions reports whether some text is in a manifest that a failed build may lead to.
func (c *Cluster) FailedPartMentions(text string) (found bool) {
	rendered := map[string]bool{}
	for _, u := range c.Units {
		if hasObjects := u.Fault == nil || u.IsSalvaged(); hasObjects && u.ReadsCheckout() {
			for _, name := range u.read {
				rendered[u.tree.shown(name)] = true
			}
		}
	}
	checkout.Walk(c.files, ".", func(name string) {
		if found || !isYAML(name) || !slices.ContainsFunc(c.behindFailures, func(dir string) bool { return under(dir, name) }) {
			return
		}
		content, _ := c.files.File(name)
		found = bytes.Contains(manifest.Text(content), []byte(text)) && !rendered[c.files.shown(name)]
	})
	return found
}
