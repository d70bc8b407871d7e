package repo

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-dev/penstock/internal/artifact"
	"github.com/penstock-dev/penstock/internal/checkout"
	"github.com/penstock-dev/penstock/internal/manifest"
	"github.com/penstock-dev/penstock/validation"
)

// tree is the files of a source, and where a person finds each.
type tree struct {
	artifact.Files

	// whole has what the ignore rules hide too. It is nil if they hide nothing.
	whole artifact.Files
	// shown gives a file's path on disk, or "" if it has none. It is nil for a fetched source.
	shown func(name string) string
	// pinned is set if the cluster gets another commit than the work tree.
	pinned bool
	// parsed holds the []manifest.Document of each file that was parsed.
	parsed sync.Map
}

func (t *tree) documents(name string) []manifest.Document {
	if known, ok := t.parsed.Load(name); ok {
		return known.([]manifest.Document)
	}
	content, _ := t.File(name)
	documents, _ := manifest.Parse(content) // the render reports what does not parse
	t.parsed.Store(name, documents)
	return documents
}

// treeOf gives a checkout as the artifact of a source, which may be nil.
func (r *Repository) treeOf(files *checkout.Checkout, source validation.Object) *tree {
	sparse := source.Strings("spec.sparseCheckout")
	pinned := files == r.files && (source.Has("spec.ref.commit") || source.Has("spec.ref.tag") || source.Has("spec.ref.semver"))
	key := fmt.Sprintf("%p %q %q %t", files, source.String("spec.ignore"), sparse, pinned)
	once, _ := r.trees.LoadOrStore(key, sync.OnceValue(func() *tree {
		return &tree{Files: &ignoring{Files: files, ignore: artifact.NewIgnore(files, ignoreOf(source)), sparse: sparse}, whole: files, shown: files.Shown, pinned: pinned}
	}))
	return once.(func() *tree)()
}

func ignoreOf(source validation.Object) *string {
	if !source.Has("spec.ignore") {
		return nil
	}
	return new(source.String("spec.ignore"))
}

// ignoring hides what a source leaves out of its artifact.
type ignoring struct {
	artifact.Files

	ignore artifact.Ignore
	sparse []string
	// dirs holds the []artifact.Entry of each directory that was listed.
	dirs sync.Map
	// hidden holds the answer of hides for each artifact.Entry, named by its whole path.
	hidden sync.Map
}

func (i *ignoring) hides(name string, isDir bool) bool {
	entry := artifact.Entry{Name: name, IsDir: isDir}
	if known, ok := i.hidden.Load(entry); ok {
		return known.(bool)
	}
	hidden := i.ignore.Match(name, isDir) || len(i.sparse) > 0 && !slices.ContainsFunc(i.sparse, func(dir string) bool { return under(artifact.Confine(dir), name) })
	i.hidden.Store(entry, hidden)
	return hidden
}

func (i *ignoring) File(name string) ([]byte, bool) {
	if i.hides(name, false) {
		return nil, false
	}
	return i.Files.File(name)
}

// Dir keeps an ignored directory if a later pattern lets something in it back in.
func (i *ignoring) Dir(name string) ([]artifact.Entry, bool) {
	all, exists := i.Files.Dir(name)
	if !exists {
		return nil, false
	}
	known, listed := i.dirs.Load(name)
	if !listed {
		known = slices.DeleteFunc(slices.Clone(all), func(entry artifact.Entry) bool {
			child := path.Join(name, entry.Name)
			if !i.hides(child, entry.IsDir) {
				return false
			}
			_, kept := i.Dir(child)
			return !kept
		})
		i.dirs.Store(name, known)
	}
	entries := known.([]artifact.Entry)
	return entries, name == "." || len(entries) > 0 || !i.hides(name, true)
}

// under reports whether name is dir or lies below it.
func under(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func isDir(files artifact.Files, name string) bool {
	_, ok := files.Dir(name)
	return ok
}

func exists(files artifact.Files, name string) bool {
	_, isFile := files.File(name)
	return isFile || isDir(files, name)
}
