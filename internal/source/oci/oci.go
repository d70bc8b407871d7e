// Package oci reads artifacts from OCI registries.
package oci

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/penstock-dev/penstock/internal/artifact"
	"github.com/penstock-dev/penstock/internal/giturl"
	"github.com/penstock-dev/penstock/internal/source"
)

// Remote is one repository of a registry.
type Remote struct {
	// URL is oci://host/repository.
	URL string
	// Insecure allows plain HTTP.
	Insecure bool
	Logins   Logins
	Network  source.Network
	Hosts    *source.Hosts
	Limits   artifact.Limits
}

// Session is a turn at the registry. It ends with its context, or Close.
type Session struct {
	ctx        context.Context //nolint:containedctx // a session is one operation
	repository name.Repository
	options    []remote.Option
	limits     artifact.Limits
	// Close ends the session and its connections.
	Close func()
}

// Open waits for a turn at the host. It sends no request.
func (r Remote) Open(ctx context.Context) (*Session, error) {
	parsed, err := giturl.ParseAs(r.URL, "oci")
	if err != nil {
		return nil, err
	}
	var naming []name.Option
	if r.Insecure {
		naming = append(naming, name.Insecure)
	}
	repository, err := name.NewRepository(parsed.Host+strings.TrimSuffix(parsed.Path, "/"), naming...)
	if err != nil {
		return nil, fmt.Errorf("%q is not a repository: %w; write it as oci://host/name, with no tag or digest", giturl.Redact(r.URL), err)
	}
	if err := r.Network.Check(parsed); err != nil {
		return nil, err
	}
	release, err := r.Hosts.Acquire(ctx, repository.RegistryStr())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	network := r.Network
	network.Allow = func(u *url.URL) error {
		// The library tries plain HTTP on any private address by itself.
		if host := u.Hostname(); u.Scheme != "https" && !r.Insecure && host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return errors.New("plain HTTP is not allowed; set spec.insecure if the registry has no TLS")
		}
		if u.Host == repository.RegistryStr() { // allowed above, by the name that the user wrote
			return nil
		}
		return r.Network.Check(u)
	}
	s := &Session{ctx: ctx, repository: repository, limits: r.Limits, Close: func() { cancel(); release() }}
	s.options = []remote.Option{
		remote.WithContext(ctx), remote.WithTransport(&noDowngrade{next: network.Guarded(ctx, r.Limits.Download)}), remote.WithUserAgent("penstock"),
		remote.WithAuth(authn.FromConfig(r.Logins.find(repository))), remote.WithRetryBackoff(remote.Backoff{Duration: 200 * time.Millisecond, Factor: 3, Steps: 3}),
	}
	puller, err := remote.NewPuller(s.options...) // so that the session logs in once
	if err != nil {
		s.Close()
		return nil, err
	}
	s.options = append(s.options, remote.Reuse(puller))
	return s, nil
}

// noDowngrade keeps a certificate that is not trusted from leading to plain HTTP, whose error would hide the cause.
type noDowngrade struct {
	next      http.RoundTripper
	untrusted atomic.Pointer[tls.CertificateVerificationError]
}

func (n *noDowngrade) RoundTrip(request *http.Request) (*http.Response, error) {
	if n.untrusted.Load() == nil {
		response, err := n.next.RoundTrip(request)
		refusal := new(tls.CertificateVerificationError)
		if !errors.As(err, &refusal) {
			return response, err
		}
		n.untrusted.Store(refusal)
	}
	return nil, n.untrusted.Load()
}

// ErrNotFound is a tag or digest that the registry does not have.
var ErrNotFound = errors.New("not found; push it, or correct the reference")

func (s *Session) explain(step string, err error) error {
	if refusal := new(transport.Error); errors.As(err, &refusal) {
		switch said := errors.New(source.Excerpt(strings.NewReader(refusal.Error()))); refusal.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			err = &source.AuthError{Err: fmt.Errorf("%w; check that the Secret has a valid login for %s", said, s.repository.RegistryStr())}
		case http.StatusNotFound:
			err = ErrNotFound
		default:
			err = said
		}
	}
	return source.During(s.ctx, step, source.Advise(err, "spec.certSecretRef"))
}

// Target is a manifest, and the tag that led to it, if one did.
type Target struct{ Tag, Digest string }

// Revision gives the target as Flux writes it.
func (t Target) Revision() string { return strings.TrimPrefix(t.Tag+"@"+t.Digest, "@") }

// Resolve finds what a reference selects: by digest, else semver, else tag, else "latest".
func (s *Session) Resolve(ref *sourcev1.OCIRepositoryRef) (Target, error) {
	ref = cmp.Or(ref, &sourcev1.OCIRepositoryRef{})
	if ref.Digest != "" {
		if _, err := v1.NewHash(ref.Digest); err != nil {
			return Target{}, fmt.Errorf("%q is not a digest; write it as sha256: and 64 hex digits", ref.Digest)
		}
		return Target{Digest: ref.Digest}, nil
	}
	tag := cmp.Or(ref.Tag, name.DefaultTag)
	if ref.SemVer != "" {
		var err error
		if tag, err = s.newest(ref.SemVer, ref.SemverFilter); err != nil {
			return Target{}, err
		}
	}
	tagged, err := name.NewTag("registry.invalid/any:" + tag)
	if err != nil || tagged.TagStr() != tag {
		return Target{}, fmt.Errorf("%q is not a tag; use letters, digits and _ . - only", tag)
	}
	head, err := remote.Head(s.repository.Tag(tag), s.options...)
	if err == nil {
		return Target{tag, head.Digest.String()}, nil
	}
	// Some registries do not answer HEAD, and none explains a refusal in it.
	whole, err := remote.Get(s.repository.Tag(tag), s.options...)
	if err != nil {
		return Target{}, s.explain("resolving "+s.repository.Tag(tag).String(), err)
	}
	return Target{tag, whole.Digest.String()}, nil
}

func (s *Session) newest(versions, filter string) (string, error) {
	constraint, err := semver.NewConstraint(versions)
	if err != nil {
		return "", fmt.Errorf("%q is not a version or range; write one such as 1.2.3, 1.x or *", versions)
	}
	pattern, err := regexp.Compile(filter)
	if err != nil {
		return "", fmt.Errorf("spec.ref.semverFilter: %w; write a regular expression", err)
	}
	tags, err := remote.List(s.repository, s.options...)
	if err != nil {
		return "", s.explain("listing the tags of "+s.repository.String(), err)
	}
	slices.Sort(tags) // so that equal versions resolve alike each time
	var best *semver.Version
	var bestTag string
	for _, tag := range tags {
		// A tag cannot hold "+", so Helm writes "_". A tag such as 20260101 is not a version.
		text := strings.ReplaceAll(tag, "_", "+")
		version, err := semver.NewVersion(text)
		if err == nil && strings.Count(text, ".") >= 2 && pattern.MatchString(tag) && constraint.Check(version) && (best == nil || !version.LessThan(best)) {
			best, bestTag = version, tag
		}
	}
	if best == nil {
		return "", fmt.Errorf("none of the %d tags of %s matches %q; push one, or widen the range", len(tags), s.repository, versions)
	}
	return bestTag, nil
}

// Manifest reads a manifest, checked against its digest. Of an index it reads the linux/amd64 entry.
func (s *Session) Manifest(digest string) (*v1.Manifest, error) {
	image, err := remote.Image(s.repository.Digest(digest), s.options...)
	var manifest *v1.Manifest
	if err == nil {
		manifest, err = image.Manifest()
	}
	return manifest, s.explain("reading the manifest "+s.repository.Digest(digest).String(), err)
}

// Blob reads a layer, checked against its digest.
func (s *Session) Blob(layer v1.Descriptor) (data []byte, err error) {
	defer func() { err = s.explain("reading the layer "+layer.Digest.String(), err) }()
	if layer.Size > s.limits.Download {
		return nil, fmt.Errorf("it has %d MiB; make it smaller, or raise --max-download-size", layer.Size>>20)
	}
	blob, err := remote.Layer(s.repository.Digest(layer.Digest.String()), s.options...)
	if err != nil {
		return nil, err
	}
	body, err := blob.Compressed()
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return artifact.ReadAll(body, s.limits)
}

// Referrers lists the manifests that name a digest as their subject.
func (s *Session) Referrers(digest string) ([]v1.Descriptor, error) {
	index, err := remote.Referrers(s.repository.Digest(digest), s.options...)
	var list *v1.IndexManifest
	if err == nil {
		list, err = index.IndexManifest()
	}
	if err != nil {
		return nil, s.explain("listing the referrers of "+digest, err)
	}
	return list.Manifests, nil
}

// Layer is the content of an artifact.
type Layer struct {
	Data []byte
	// Annotations are the manifest's.
	Annotations map[string]string
}

// Pull reads the first layer that has one of the media types, or the very first if none is given.
func (s *Session) Pull(target Target, mediaTypes ...string) (Layer, error) {
	manifest, err := s.Manifest(target.Digest)
	if err != nil {
		return Layer{}, err
	}
	mediaTypes = slices.DeleteFunc(mediaTypes, func(t string) bool { return t == "" })
	var found []string
	for _, layer := range manifest.Layers {
		if len(mediaTypes) == 0 || slices.Contains(mediaTypes, string(layer.MediaType)) {
			data, err := s.Blob(layer)
			return Layer{data, manifest.Annotations}, err
		}
		found = append(found, string(layer.MediaType))
	}
	return Layer{}, fmt.Errorf("%s has no layer of media type %q, only %.5q; correct the reference or spec.layerSelector", target.Revision(), mediaTypes, found)
}

// Files unpacks the layer, less what the ignore rules leave out.
func (l Layer) Files(limits artifact.Limits, ignore *string) (*artifact.Tree, error) {
	tree, err := artifact.Extract(l.Data, limits)
	if err != nil {
		return nil, err
	}
	return tree.Without(artifact.NewIgnore(tree, ignore))
}
