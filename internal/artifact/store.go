package artifact

import (
	"context"
	_ "crypto/sha512" // a digest may use it
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrMissing is an artifact that is not on this replica's disk, or is damaged there.
var ErrMissing = errors.New("the artifact is not in storage")

// Owner is the source that an artifact belongs to. Artifacts are looked up
// under their owner, so knowing another tenant's digest opens nothing.
type Owner struct{ Kind, Namespace, Name string }

func (o Owner) dir() string { return path.Join(strings.ToLower(o.Kind), o.Namespace, o.Name) }

// Store keeps artifacts on disk under their digest. The disk is only a cache:
// whatever is lost is fetched again.
type Store struct {
	root, baseURL string
	limits        Limits
	trees         treeCache
	loads         singleflight.Group
}

// NewStore makes the directory if needed. baseURL is where others reach ServeHTTP.
func NewStore(root, baseURL string, limits Limits) (*Store, error) {
	if err := os.MkdirAll(root, 0o750); err != nil {
		return nil, fmt.Errorf("making the storage directory: %w", err)
	}
	return &Store{root: root, baseURL: baseURL, limits: limits}, nil
}

// Limits gives the limits on one artifact.
func (s *Store) Limits() Limits { return s.limits }

// file gives where an artifact lies. Neither its recorded path nor its URL is trusted.
func (s *Store) file(owner Owner, a *meta.Artifact) string {
	_, hex, _ := strings.Cut(a.Digest, ":")
	return filepath.Join(s.root, filepath.FromSlash(owner.dir()), path.Base(Confine(hex)))
}

// PutTree archives and stores a tree.
func (s *Store) PutTree(owner Owner, revision string, tree *Tree) (*meta.Artifact, error) {
	data, err := tree.Archive()
	if err != nil {
		return nil, err
	}
	a, err := s.Put(owner, revision, ".tar.gz", data)
	if err == nil {
		s.trees.add(s.file(owner, a), tree)
	}
	return a, err
}

// Put stores bytes as they are. The extension is for the URL.
func (s *Store) Put(owner Owner, revision, extension string, data []byte) (*meta.Artifact, error) {
	sum := digest.FromBytes(data)
	name := path.Join(owner.dir(), sum.Encoded()+extension)
	a := &meta.Artifact{
		Digest: sum.String(), Path: name, URL: s.baseURL + "/" + name, Revision: revision,
		LastUpdateTime: metav1.NewTime(time.Now().Truncate(time.Second)), Size: new(int64(len(data))),
	}
	return a, s.write(s.file(owner, a), data)
}

func (s *Store) write(name string, data []byte) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("storing the artifact (is the disk of --storage-path full?): %w", err)
		}
	}()
	dir := filepath.Dir(name)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	s.trim(dir)
	temp, err := os.CreateTemp(dir, ".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}

// trim leaves an owner's two newest artifacts: a consumer may be about to read either.
func (s *Store) trim(dir string) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range files[min(2, len(files)):] {
		_ = os.Remove(filepath.Join(dir, old.Name()))
		s.trees.remove(filepath.Join(dir, old.Name()))
	}
}

// Has reports whether the artifact is on disk at its recorded size.
func (s *Store) Has(owner Owner, a *meta.Artifact) bool {
	if a == nil {
		return false
	}
	info, err := os.Stat(s.file(owner, a))
	return err == nil && (a.Size == nil || *a.Size == info.Size())
}

// Serves reports whether the artifact is on disk and its URL leads to this store.
func (s *Store) Serves(owner Owner, a *meta.Artifact) bool {
	return s.Has(owner, a) && strings.HasPrefix(a.URL, s.baseURL+"/"+owner.dir()+"/"+filepath.Base(s.file(owner, a)))
}

// Read gives an artifact's bytes, checked against its digest, or ErrMissing.
func (s *Store) Read(owner Owner, a *meta.Artifact) ([]byte, error) {
	name := s.file(owner, a)
	data, err := os.ReadFile(name) //nolint:gosec // file confines the name
	if err == nil && verify(a, data) == nil {
		return data, nil
	}
	_ = os.Remove(name)
	return nil, fmt.Errorf("revision %s: %w", a.Revision, ErrMissing)
}

func verify(a *meta.Artifact, data []byte) error {
	want, err := digest.Parse(a.Digest)
	if err != nil {
		return fmt.Errorf("the artifact's digest %q is not usable: %w", a.Digest, err)
	}
	if got := want.Algorithm().FromBytes(data); got != want {
		return fmt.Errorf("the artifact's digest is %s, but its source says %s", got, want)
	}
	return nil
}

// Open gives an artifact's files, or ErrMissing.
func (s *Store) Open(owner Owner, a *meta.Artifact) (*Tree, error) {
	name := s.file(owner, a)
	if tree := s.trees.get(name); tree != nil {
		return tree, nil
	}
	loaded, err, _ := s.loads.Do(name, func() (any, error) {
		data, err := s.Read(owner, a)
		if err != nil {
			return nil, err
		}
		tree, err := Extract(data, s.limits)
		if err == nil {
			s.trees.add(name, tree)
		}
		return tree, err
	})
	tree, _ := loaded.(*Tree)
	return tree, err
}

// inCluster reaches other artifact servers directly: a proxy is for the outside.
var inCluster = &http.Client{Transport: &http.Transport{IdleConnTimeout: time.Minute}}

// Download copies an artifact from another server, checked against its digest.
func (s *Store) Download(ctx context.Context, owner Owner, a *meta.Artifact, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return fmt.Errorf("downloading the artifact: %w", err)
	}
	response, err := inCluster.Do(request)
	if err != nil {
		return fmt.Errorf("downloading the artifact: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("downloading %s: %s", url, response.Status)
	}
	data, err := ReadAll(response.Body, s.limits)
	if err != nil {
		return fmt.Errorf("downloading %s: %w", url, err)
	}
	if err := verify(a, data); err != nil {
		return err
	}
	return s.write(s.file(owner, a), data)
}

// ReadAll reads a download, within the limit.
func ReadAll(r io.Reader, limits Limits) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limits.Download+1))
	if int64(len(data)) > limits.Download {
		return nil, fmt.Errorf("the download is over %d MiB; make it smaller, or raise --max-download-size", limits.Download>>20)
	}
	return data, err
}

// Remove deletes all of an owner's artifacts.
func (s *Store) Remove(owner Owner) error {
	return os.RemoveAll(filepath.Join(s.root, filepath.FromSlash(owner.dir())))
}

// ServeHTTP serves /KIND/NAMESPACE/NAME/DIGEST.EXTENSION. It lists no directory.
func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dir, base := path.Split(Confine(r.URL.Path))
	hex, _, _ := strings.Cut(base, ".")
	file, err := os.OpenInRoot(s.root, filepath.FromSlash(dir+hex))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, base, info.ModTime(), file)
}
