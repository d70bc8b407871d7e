package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/penstock-dev/penstock/internal/lib/giturl"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/internal/render/sops"
)

// buildFS is the read-only file system that kustomize sees in the worker. Each
// file is made safe, and decrypted if it should be, on its way in.
type buildFS struct {
	link      *worker.Link
	decrypter *sops.Decrypter // nil if nothing is decrypted
	nodes     map[string]node
	// encrypted are the files that kustomizations use in a place where SOPS applies.
	encrypted map[string]sops.Format
	// opaque are the files and URLs that generators take as they are, YAML or not.
	opaque map[string]bool
	// customSchema is set once a kustomization has used openapi.
	customSchema bool
	// fault is the first refusal. kustomize would bury it under its other attempts.
	fault error
	// inspection is nil unless the render is for a reader.
	inspection *Inspection
	// offline is set if that reader allows no downloads.
	offline bool
	// listed are the resources of the kustomizations, and generated what their generators make.
	listed    map[listing]bool
	generated []declaration
	// renames is set if a kustomization adds to names, so that they no longer tell an object's file.
	renames bool
	// origins gives each object's file, unless kustomize has put that on the objects.
	origins map[*resource.Resource]string
}

var errReadOnly = errors.New("the source is read-only")

func (b *buildFS) refuse(name string, err error) error {
	err = fmt.Errorf("%s: %w", strings.TrimPrefix(name, sourceRoot+"/"), err)
	if b.fault == nil {
		b.fault = err
	}
	return err
}

// node takes a clean, absolute path with slashes.
func (b *buildFS) node(name string) node {
	n, known := b.nodes[name]
	if !known {
		n, _ = lookUp.Call(b.link, name) // it fails only with the pipe, and then so does the job
		b.nodes[name] = n
	}
	return n
}

func (b *buildFS) ReadFile(name string) ([]byte, error) {
	name = absolute(name)
	n := b.node(name)
	if !n.Exists {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	} else if n.IsDir {
		return nil, fmt.Errorf("'%s' is a directory", name)
	}
	content := n.Content
	b.noteRead(name)
	if !b.opaque[name] {
		content = manifest.Text(content)
	}
	format, mayBeEncrypted := b.encrypted[name]
	encrypted := mayBeEncrypted && format.Encrypted(content)
	if willBeParsed := !b.opaque[name] || encrypted; willBeParsed {
		if _, err := convert(b.inspection != nil, "guard", content, guard); err != nil {
			return nil, b.refuse(name, err)
		}
	}
	var err error
	if encrypted && b.decrypter != nil {
		content, err = b.decrypter.Decrypt(content, format, format)
	} else if IsKustomizationFile(name) {
		content, err = b.prepare(name, content)
	}
	if err != nil {
		return nil, b.refuse(name, err)
	}
	return content, nil
}

func (b *buildFS) Exists(name string) bool { return b.node(absolute(name)).Exists }
func (b *buildFS) IsDir(name string) bool  { return b.node(absolute(name)).IsDir }

func (b *buildFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = absolute(name)
	n := b.node(name)
	name = cmp.Or(n.Target, name)
	switch {
	case n.IsDir:
		return confirmed(name), "", nil
	case n.Exists:
		return confirmed(path.Dir(name)), path.Base(name), nil
	case !strings.HasPrefix(name, sourceRoot+"/") && !strings.HasPrefix(name, remoteRoot+"/"):
		return "", "", fmt.Errorf("'%s' is outside the source", name)
	}
	return "", "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// A build uses none of these.
func (*buildFS) Create(string) (filesys.File, error)  { return nil, errReadOnly }
func (*buildFS) Mkdir(string) error                   { return errReadOnly }
func (*buildFS) MkdirAll(string) error                { return errReadOnly }
func (*buildFS) RemoveAll(string) error               { return errReadOnly }
func (*buildFS) WriteFile(string, []byte) error       { return errReadOnly }
func (*buildFS) Open(string) (filesys.File, error)    { return nil, errors.ErrUnsupported }
func (*buildFS) ReadDir(string) ([]string, error)     { return nil, errors.ErrUnsupported }
func (*buildFS) Glob(string) ([]string, error)        { return nil, errors.ErrUnsupported }
func (*buildFS) Walk(string, filepath.WalkFunc) error { return errors.ErrUnsupported }

// RoundTrip serves the URLs that kustomize loads in any field, through the parent.
func (b *buildFS) RoundTrip(request *http.Request) (*http.Response, error) {
	address := request.URL.String()
	b.noteRemote(address)
	if b.offline {
		b.noteFetch(errNoRemotes)
		return nil, b.refuse("remote file "+giturl.Redact(address), errNoRemotes)
	}
	content, err := download.Call(b.link, address)
	b.noteFetch(err)
	if !b.opaque[address] {
		content = manifest.Text(content)
	}
	if err == nil {
		err = manifest.Guard(content)
	}
	if err != nil {
		return nil, b.refuse("remote base "+giturl.Redact(address), err)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(content)), Request: request}, nil
}
