// Package clusters sees a checkout as clusters: it finds their entry points, and
// renders all that each would apply, with the reconcilers' own renderers.
package clusters

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/memo"
	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
	"github.com/penstock-dev/penstock/internal/offline/schema"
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
	// Credentials lets fetches use the user's own Docker, Helm and Git logins.
	Credentials bool
	// Kubernetes is the version that the clusters run.
	Kubernetes schema.Version
	// Steady masks the values that a chart makes anew at each render, so that two renders can be compared.
	Steady bool
}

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

	// trees holds one for each checkout and set of ignore rules.
	trees memo.Map[string, *tree]
	// renders is shared with the repository's other revisions.
	renders *renders
	layout  func() *layout
	// salvages is set by SalvagedClusters.
	salvages bool
}

// Open prepares to render a directory: a repository, or a part of one.
func Open(ctx context.Context, dir string, o Options, workers *worker.Pool) (*Repository, error) {
	named, err := checkout.Open(dir)
	if err != nil {
		return nil, err
	}
	r := &Repository{files: named, workers: workers, fetcher: newFetcher(o, workers), mapped: map[string]*checkout.Checkout{}, renders: &renders{}}
	root := o.SourceRoot
	if root == "" {
		root = findRoot(named)
	}
	if root != named.Root {
		r.files, err = checkout.Open(root)
		if err != nil {
			return nil, fmt.Errorf("--source-root: %w", err)
		}
	}
	within, err := filepath.Rel(r.files.Root, named.Root)
	if err != nil || !filepath.IsLocal(within) {
		return nil, fmt.Errorf("%s is not inside --source-root %s", dir, root)
	}
	// A file system that ignores case opens a directory that the source does not list. Nothing would be checked.
	r.dir = filepath.ToSlash(within)
	if !isDir(r.files, r.dir) {
		return nil, cmp.Or(r.files.Err(), fmt.Errorf("%s is not a part of the source in %s; name a directory of manifests, in the case that it has on disk", dir, r.files.Root))
	}
	r.remotes, r.branch = r.files.Origin(ctx)
	for name, dir := range o.Sources {
		if strings.Count(name, "/") != 1 {
			return nil, fmt.Errorf("--source %s=%s: write NAMESPACE/NAME=DIR", name, dir)
		}
		r.mapped[name], err = checkout.Open(dir)
		if err != nil {
			return nil, fmt.Errorf("--source %s: %w", name, err)
		}
	}
	r.layout = sync.OnceValue(r.survey)
	if o.SourceRoot == "" && r.dir == "." {
		workers.Warm()
		return r, r.descendToArtifactRoot()
	}
	return r, nil
}

// At gives the repository as a commit has it.
func (r *Repository) At(ctx context.Context, revision string) (*Repository, error) {
	files, err := r.files.At(ctx, revision)
	other := &Repository{
		files: files, dir: r.dir, remotes: r.remotes, branch: r.branch, mapped: r.mapped, workers: r.workers, fetcher: r.fetcher, renders: r.renders,
	}
	other.layout = sync.OnceValue(other.survey)
	return other, err
}

// ownTree gives the checkout as the source that we suppose it to be.
func (r *Repository) ownTree() *tree {
	t := r.treeOf(r.files, nil)
	return r.trees.Get(fmt.Sprintf("own %p %s", r.files, r.dir), func() *tree {
		// The usual ignore rules do not count for a directory that is named outright, nor if the source has others.
		if !isDir(t, r.dir) || r.hidesItsOwnSource(t) {
			return &tree{Files: r.files, shown: r.files.Shown}
		}
		return t
	})
}

// hidesItsOwnSource reports whether .sourceignore hides the file of a GitRepository whose own spec.ignore lets that back in.
func (r *Repository) hidesItsOwnSource(usual *tree) (hides bool) {
	if _, hasRules := r.files.File(".sourceignore"); !hasRules {
		return false
	}
	checkout.Walk(r.files, r.dir, func(name string) {
		if hides || !isYAML(name) || exists(usual, name) {
			return
		}
		content, _ := r.files.File(name)
		if !bytes.Contains(content, []byte(validation.GitRepository.Name)) {
			return
		}
		documents, _ := manifest.Parse(content) // what does not parse defines no source
		hides = slices.ContainsFunc(documents, func(document manifest.Document) bool {
			source := validation.Object(document.Object)
			letsIn := source.Kind() == validation.GitRepository && strings.Contains(source.String("spec.ignore"), "!")
			return letsIn && exists(&ignoring{Files: r.files, ignore: artifact.NewIgnore(r.files, ignoreOf(source))}, name)
		})
	})
	return hides
}

func (r *Repository) survey() *layout { return survey(r.ownTree(), r.dir) }

// Lines gives the lines of a file, which is named as in a finding. It gives none for one that is not in the checkout.
func (r *Repository) Lines(shown string) []string {
	name, err := filepath.Rel(filepath.FromSlash(r.files.Shown(".")), filepath.FromSlash(shown))
	if err != nil {
		return nil
	}
	content, exists := r.files.File(filepath.ToSlash(name))
	if !exists {
		return nil
	}
	return manifest.Lines(content)
}

func (r *Repository) err() error {
	err := r.files.Err()
	for _, other := range r.mapped {
		err = cmp.Or(err, other.Err())
	}
	return err
}
