// Package repo sees a checkout as clusters: it finds their entry points, and
// renders all that each would apply, with the reconcilers' own renderers.
package repo

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/penstock-dev/penstock/internal/checkout"
	"github.com/penstock-dev/penstock/internal/manifest"
	"github.com/penstock-dev/penstock/internal/render"
	"github.com/penstock-dev/penstock/internal/worker"
	"github.com/penstock-dev/penstock/validation"
)

// Options say where a repository's sources are.
type Options struct {
	// SourceRoot is the directory that spec.path starts from. If empty, it is worked out.
	SourceRoot string
	// Sources maps NAMESPACE/NAME of other sources to directories.
	Sources map[string]string
	// Fetch allows the network.
	Fetch bool
	// CacheDir keeps fetched charts.
	CacheDir string
}

// Cluster is all that one entry point leads to.
type Cluster struct {
	// Entry is the entry point's directory in the source.
	Entry string
	// Whole is set if the entry point is a cluster's own, and not some part of one.
	Whole bool
	// Units come parents first.
	Units []*Unit
	// Assumed are the sources that nothing defines, and that are taken to be this repository.
	Assumed []validation.Ref
}

// Unit is the render of one Kustomization or HelmRelease, or of an entry point that none applies.
type Unit struct {
	// Owner is nil for an entry point.
	Owner   *Object
	Objects []*Object
	// Rendered is set if Objects is all that there is.
	Rendered bool
	// Fault is why the render failed, if that is the repository's fault.
	Fault *Fault
	// Unchecked says what could not be rendered, and why.
	Unchecked []string
	// Remotes are the URLs of remote bases.
	Remotes []string
	// Sensitive are the values from Secrets that went into it.
	Sensitive []string

	tree *tree
	read []string
	// chartDir is where in tree a HelmRelease has its chart.
	chartDir string
	// inputs identifies all that the render depends on.
	inputs string
}

// Fault is a failed render.
type Fault struct {
	validation.Finding

	// At is where the cause lies. If it is zero, that is Field of the unit's owner.
	At Place
}

// Object is one rendered object.
type Object struct {
	validation.Object
	render.Trace

	Unit *Unit
	// Marks are its labels and annotations under kustomize.toolkit.fluxcd.io.
	Marks map[string]string
	// Target is empty for the cluster itself, and else tells apart the remote ones.
	Target string
	// Hook is set for a chart's hook.
	Hook bool

	sum [sha256.Size]byte
}

// Objects gives every object of the cluster, parents first.
func (c *Cluster) Objects() []*Object {
	var all []*Object
	for _, u := range c.Units {
		all = append(all, u.Objects...)
	}
	return all
}

// Faults says why the unit, or some of its objects, could not be applied as rendered.
func (u *Unit) Faults() []string {
	var faults []string
	if f := u.Fault; f != nil && f.At.File != "" {
		faults = append(faults, fmt.Sprintf("%s:%d: %s", f.At.File, f.At.Line, f.Message))
	} else if f != nil {
		faults = append(faults, f.Message)
	}
	for _, o := range u.Objects {
		for _, name := range o.Undefined {
			faults = append(faults, fmt.Sprintf("%s: ${%s} has no value and no default", o.Ref(), name))
		}
		if o.Fault != "" {
			faults = append(faults, fmt.Sprintf("%s: %s", o.Ref(), o.Fault))
		}
	}
	return faults
}

// FromChart reports whether a HelmRelease renders the unit.
func (u *Unit) FromChart() bool { return u.Owner != nil && u.Owner.Kind() == validation.HelmRelease }

// Repository is a checkout, and the means to render it.
type Repository struct {
	files *checkout.Checkout
	// dir is the directory that was named, within files.
	dir     string
	remotes []string
	branch  string
	mapped  map[string]*checkout.Checkout
	workers *worker.Pool
	fetcher *fetcher

	// trees holds a func() *tree for each checkout and set of ignore rules.
	trees sync.Map
}

// Open prepares to render a directory: a repository, or a part of one.
func Open(dir string, o Options, workers *worker.Pool) (*Repository, error) {
	named, err := checkout.Open(dir)
	if err != nil {
		return nil, err
	}
	r := &Repository{files: named, workers: workers, fetcher: newFetcher(o, workers), mapped: map[string]*checkout.Checkout{}}
	root := o.SourceRoot
	if root == "" {
		root = findRoot(named)
	}
	if root != named.Root {
		if r.files, err = checkout.Open(root); err != nil {
			return nil, fmt.Errorf("--source-root: %w", err)
		}
	}
	within, err := filepath.Rel(r.files.Root, named.Root)
	if err != nil || !filepath.IsLocal(within) {
		return nil, fmt.Errorf("%s is not inside --source-root %s", dir, root)
	}
	r.dir = filepath.ToSlash(within)
	r.remotes, r.branch = r.files.Origin()
	for name, dir := range o.Sources {
		if strings.Count(name, "/") != 1 {
			return nil, fmt.Errorf("--source %s=%s: write NAMESPACE/NAME=DIR", name, dir)
		}
		if r.mapped[name], err = checkout.Open(dir); err != nil {
			return nil, fmt.Errorf("--source %s: %w", name, err)
		}
	}
	return r, nil
}

// At gives the repository as a commit has it.
func (r *Repository) At(revision string) (*Repository, error) {
	files, err := r.files.At(revision)
	return &Repository{files: files, dir: r.dir, remotes: r.remotes, branch: r.branch, mapped: r.mapped, workers: r.workers, fetcher: r.fetcher}, err
}

// findRoot gives the directory, at or above the named one, from which most spec.paths exist.
// Where they do not tell, it is the top of the Git work tree, or else as high as the kustomizations reach.
func findRoot(named *checkout.Checkout) string {
	top := checkout.GitRoot(named.Root)
	if top == named.Root {
		return top
	}
	found := survey(&tree{Files: named}, ".")
	best := cmp.Or(top, highestReach(named.Root, found.outside, map[string]bool{}))
	score := func(root string) (n int) {
		for _, name := range found.rooted {
			if _, err := os.Stat(filepath.Join(root, name)); err == nil {
				n++
			}
		}
		return n
	}
	most := score(best)
	for dir := named.Root; dir != top && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if n := score(dir); n > most {
			best, most = dir, n
		}
	}
	return best
}

// highestReach follows references that leave a directory, and gives the lowest directory that holds them all.
func highestReach(root string, references []string, seen map[string]bool) string {
	from := root
	for _, reference := range references {
		target := filepath.Join(from, reference)
		if _, err := os.Stat(target); err != nil || seen[target] {
			continue
		}
		seen[target] = true
		content, _ := checkout.ReadFile(filepath.Join(target, "kustomization.yaml"))
		if documents, _ := manifest.Parse(content); len(documents) > 0 {
			resources, patches := listedIn(documents[0].Object)
			target = highestReach(target, append(resources, patches...), seen)
		}
		for !checkout.Within(root, target) {
			root = filepath.Dir(root)
		}
	}
	return root
}

func (r *Repository) err() error {
	err := r.files.Err()
	for _, other := range r.mapped {
		err = cmp.Or(err, other.Err())
	}
	return err
}
