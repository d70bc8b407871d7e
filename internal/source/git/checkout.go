package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/penstock-dev/penstock/internal/artifact"
	"github.com/penstock-dev/penstock/internal/giturl"
	"github.com/penstock-dev/penstock/internal/source"
)

// maxSubmoduleDepth is how deep submodules may nest.
const maxSubmoduleDepth = 5

// Checkout is a fetched commit.
type Checkout struct {
	Target
	remote  Remote
	objects *memory.Storage
	commit  *object.Commit
}

// Fetch downloads a target and ends the session.
func (s *Session) Fetch(target Target) (*Checkout, error) {
	defer s.Close()
	wants, shallow := s.plan(target)
	objects, err := s.fetch(wants, shallow)
	if err != nil {
		if strings.Contains(s.server.explain(err).Error()+err.Error(), "not our ref") {
			err = fmt.Errorf("there is no commit %s; check spec.ref.commit", target.Commit)
			return nil, fmt.Errorf("%s: %w", s.remote.URL, err)
		}
		return nil, s.failure(err)
	}
	commit, err := object.GetCommit(objects, target.Commit)
	if err != nil {
		return nil, fmt.Errorf("%s has no commit %s; check spec.ref", s.remote.URL, target.Revision)
	}
	return &Checkout{target, s.remote, objects, commit}, nil
}

// plan asks for the one commit where the server allows it, and else for the history that may hold it.
func (s *Session) plan(target Target) (wants []plumbing.Hash, shallow bool) {
	want := cmp.Or(target.Tag, target.Commit)
	if s.refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) || s.refs.Head != nil && *s.refs.Head == want ||
		slices.Contains(slices.Collect(maps.Values(s.refs.References)), want) {
		return []plumbing.Hash{want}, true
	}
	if tip, ok := s.refs.References["refs/heads/"+target.branch]; ok {
		return []plumbing.Hash{tip}, false
	}
	for name, hash := range s.refs.References {
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			wants = append(wants, hash)
		}
	}
	return wants, false
}

// Subject gives the first line of the commit's message.
func (c *Checkout) Subject() string {
	subject, _, _ := strings.Cut(c.commit.Message, "\n")
	return source.Excerpt(strings.NewReader(subject))
}

// Selection says which of a commit's files are wanted.
type Selection struct {
	// Directories, if any, are the only ones taken.
	Directories []string
	Submodules  bool
}

// Files gives the commit's regular files. Symbolic links are left out, as in Flux.
func (c *Checkout) Files(ctx context.Context, selection Selection) (*artifact.Tree, error) {
	tree := artifact.NewTree(c.remote.Limits)
	w := walk{selection: Selection{Submodules: selection.Submodules}, into: tree}
	for _, dir := range selection.Directories {
		w.selection.Directories = append(w.selection.Directories, artifact.Confine(dir))
	}
	if err := w.repository(ctx, c, ".", 0); err != nil {
		return nil, err
	}
	for _, dir := range w.selection.Directories {
		_, isDir := tree.Dir(dir)
		if _, isFile := tree.File(dir); !isDir && !isFile {
			return nil, fmt.Errorf("spec.sparseCheckout names %q, which is not in revision %s", dir, c.Revision)
		}
	}
	return tree, nil
}

type walk struct {
	selection Selection
	into      *artifact.Tree
}

// wants reports whether a path lies in, or on the way to, a selected directory.
func (w walk) wants(name string) bool {
	return len(w.selection.Directories) == 0 || slices.ContainsFunc(w.selection.Directories, func(dir string) bool {
		return dir == "." || strings.HasPrefix(name+"/", dir+"/") || strings.HasPrefix(dir, name+"/")
	})
}

func (w walk) repository(ctx context.Context, c *Checkout, root string, depth int) error {
	var visit func(hash plumbing.Hash, dir string) error
	visit = func(hash plumbing.Hash, dir string) error {
		tree, err := object.GetTree(c.objects, hash)
		if err != nil {
			return fmt.Errorf("reading the directory %q: %w", dir, err)
		}
		for _, entry := range tree.Entries {
			if entry.Name == "." || entry.Name == ".." || entry.Name == "" || strings.Contains(entry.Name, "/") {
				return fmt.Errorf("the directory %q has an entry named %q, which would leave it; remove it from the repository", dir, entry.Name)
			}
			inRepo := path.Join(dir, entry.Name)
			name := path.Join(root, inRepo)
			if err = ctx.Err(); err != nil || !w.wants(name) {
				continue
			}
			switch entry.Mode {
			case filemode.Dir:
				if err = w.into.AddDir(name); err == nil {
					err = visit(entry.Hash, inRepo)
				}
			case filemode.Submodule:
				if err = w.into.AddDir(name); err == nil && w.selection.Submodules {
					err = w.submodule(ctx, c, inRepo, name, entry.Hash, depth+1)
				}
			case filemode.Regular, filemode.Deprecated, filemode.Executable:
				var content []byte
				if content, err = readObject(c.objects, plumbing.BlobObject, entry.Hash); err == nil {
					err = w.into.Add(name, content, entry.Mode == filemode.Executable)
				}
			}
			if err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	return visit(c.commit.TreeHash, ".")
}

func (w walk) submodule(ctx context.Context, parent *Checkout, inRepo, name string, commit plumbing.Hash, depth int) error {
	if depth > maxSubmoduleDepth {
		return fmt.Errorf("submodule %q is nested over %d deep", name, maxSubmoduleDepth)
	}
	remote, err := parent.submoduleRemote(inRepo)
	if errors.Is(err, errUndeclared) {
		return nil
	}
	var session *Session
	if err == nil {
		session, err = remote.Open(ctx)
	}
	var checkout *Checkout
	if err == nil {
		checkout, err = session.Fetch(Target{Revision: revision("", commit), Commit: commit})
	}
	if err != nil {
		return fmt.Errorf("submodule %q: %w", name, err)
	}
	return w.repository(ctx, checkout, name, depth)
}

var errUndeclared = errors.New("not in .gitmodules")

// submoduleRemote gives the parent's credentials only to the parent's own host.
func (c *Checkout) submoduleRemote(dir string) (Remote, error) {
	file, err := c.commit.File(".gitmodules")
	if err != nil {
		return Remote{}, errUndeclared
	}
	content, err := file.Contents()
	modules := config.NewModules()
	if err := errors.Join(err, modules.Unmarshal([]byte(content))); err != nil {
		return Remote{}, fmt.Errorf("reading .gitmodules: %w", err)
	}
	for _, module := range modules.Submodules {
		if path.Clean(module.Path) != dir {
			continue
		}
		remote := c.remote
		if strings.HasPrefix(module.URL, "./") || strings.HasPrefix(module.URL, "../") {
			remote.URL = giturl.URL{URL: c.remote.URL.JoinPath(module.URL)}
			return remote, nil
		}
		if remote.URL, err = giturl.Parse(FromSCP(module.URL)); err != nil {
			return Remote{}, err
		}
		if !source.SameOrigin(remote.URL.URL, c.remote.URL.URL) {
			remote.Credentials = Credentials{}
			if remote.Network.TLS = remote.Network.TLS.Clone(); remote.Network.TLS != nil {
				remote.Network.TLS.Certificates = nil
			}
		}
		return remote, nil
	}
	return Remote{}, errUndeclared
}

// FromSCP turns git@host:team/app into an ssh:// URL, and leaves a URL as it is.
func FromSCP(address string) string {
	host, repository, ok := strings.Cut(address, ":")
	if !ok || strings.Contains(address, "://") {
		return address
	}
	return "ssh://" + host + (&url.URL{Path: "/" + strings.TrimPrefix(repository, "/")}).EscapedPath()
}
