package clusters

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/fetch/chartrepo"
	"github.com/penstock-dev/penstock/internal/fetch/git"
	"github.com/penstock-dev/penstock/internal/fetch/network"
	"github.com/penstock-dev/penstock/internal/fetch/oci"
	"github.com/penstock-dev/penstock/internal/lib/giturl"
	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// fetchTimeout bounds each download.
const fetchTimeout = 2 * time.Minute

// errOffline is a chart that only the network has.
var errOffline = errors.New("its chart is not in the checkout or the cache; pass --fetch")

// fetcher gets what is not in the checkout.
type fetcher struct {
	Options

	hosts   *network.Hosts
	charts  *chartrepo.Client
	remotes *kustomize.RemoteCache
	// done holds a function that gives the result of each download.
	done sync.Map
}

func newFetcher(o Options, workers *worker.Pool) *fetcher {
	hosts := network.NewHosts(network.DefaultPerHost)
	return &fetcher{
		Options: o, hosts: hosts,
		charts: chartrepo.NewClient(workers, hosts, artifact.DefaultLimits()), remotes: kustomize.NewRemoteCache(hosts, artifact.DefaultLimits()),
	}
}

func (f *fetcher) bases() kustomize.Remotes {
	if !f.Fetch {
		return nil
	}
	return f.remotes.Via(network.Network{})
}

// schema gives a document that a chart's values schema refers to.
func (f *fetcher) schema(ctx context.Context, address string) ([]byte, error) {
	return once(ctx, f, "schema "+address, func(ctx context.Context) ([]byte, error) {
		if !f.Fetch {
			return nil, errors.New("it is fetched only with --fetch")
		}
		return f.bases().File(ctx, address)
	})
}

// once gives every caller with the same key the result of one download.
func once[T any](ctx context.Context, f *fetcher, key string, get func(context.Context) (T, error)) (T, error) {
	result, _ := f.done.LoadOrStore(fmt.Sprintf("%T %s", get, key), sync.OnceValues(func() (T, error) {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		return get(ctx)
	}))
	return result.(func() (T, error))()
}

// identity is the part of a source's spec that decides its content.
func identity(o validation.Object) string {
	return fmt.Sprint(o.String("spec.url"), o.Map("spec.ref"), o.Map("spec.layerSelector"), o.String("spec.ignore"))
}

// canFetch reports whether a source's files can be had with no controller. SSH always needs a key.
func (f *fetcher) canFetch(o validation.Object) bool {
	lacksKey := !f.Credentials && strings.HasPrefix(o.String("spec.url"), "ssh://")
	return (o.Kind() == validation.GitRepository || o.Kind() == validation.OCIRepository) && !lacksKey
}

// source gives another repository's files.
func (f *fetcher) source(ctx context.Context, o validation.Object) (*tree, error) {
	return once(ctx, f, identity(o), func(ctx context.Context) (*tree, error) {
		if o.Kind() == validation.GitRepository {
			files, err := f.clone(ctx, o)
			if err != nil {
				return nil, err
			}
			return &tree{Files: &ignoring{Files: files, ignore: artifact.NewIgnore(files, ignoreOf(o))}, whole: files}, nil
		}
		layer, err := f.pull(ctx, o)
		if err != nil {
			return nil, err
		}
		files, err := artifact.Unpack(ctx, layer.Content, artifact.DefaultLimits(), ignoreOf(o))
		return &tree{Files: files}, err
	})
}

func (f *fetcher) clone(ctx context.Context, o validation.Object) (artifact.Files, error) {
	var ref sourcev1.GitRepositoryRef
	address, err := giturl.Parse(o.String("spec.url"))
	err = cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Map("spec.ref"), &ref))
	if err != nil {
		return nil, err
	}
	session, err := git.Remote{URL: address, Credentials: f.gitLogin(ctx, address), Hosts: f.hosts, Limits: artifact.DefaultLimits()}.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	target, err := session.Resolve(&ref)
	if err != nil {
		return nil, err
	}
	fetched, err := session.Fetch(target)
	if err != nil {
		return nil, err
	}
	return fetched.Files(ctx, git.Selection{Submodules: o.Bool("spec.recurseSubmodules")})
}

func (f *fetcher) pull(ctx context.Context, o validation.Object) (oci.Layer, error) {
	var ref sourcev1.OCIRepositoryRef
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Map("spec.ref"), &ref); err != nil {
		return oci.Layer{}, err
	}
	session, err := oci.Remote{
		URL: o.String("spec.url"), Insecure: o.Bool("spec.insecure"), Logins: f.registryLogins(o.String("spec.url")),
		Hosts: f.hosts, Limits: artifact.DefaultLimits(),
	}.Open(ctx)
	if err != nil {
		return oci.Layer{}, err
	}
	defer session.Close()
	target, err := session.Resolve(&ref)
	if err != nil {
		return oci.Layer{}, err
	}
	return session.Pull(target, o.String("spec.layerSelector.mediaType"))
}

// chart gives a chart of a Helm repository.
func (f *fetcher) chart(ctx context.Context, from chartrepo.Repository, name, versions string) ([]byte, error) {
	_, inexact := semver.StrictNewVersion(strings.TrimPrefix(versions, "v"))
	return f.cached(ctx, fmt.Sprintf("%q %q %q", from.URL, name, versions), inexact == nil, func(ctx context.Context) ([]byte, error) {
		from.Secret = f.chartLogin(from)
		return f.charts.Fetch(ctx, from, name, versions)
	})
}

// ociChart gives the chart that an OCIRepository selects.
func (f *fetcher) ociChart(ctx context.Context, o validation.Object) ([]byte, error) {
	return f.cached(ctx, identity(o), o.Has("spec.ref.digest"), func(ctx context.Context) ([]byte, error) {
		layer, err := f.pull(ctx, o)
		if err != nil {
			return nil, err
		}
		return layer.Bytes()
	})
}

// cached keeps downloads on disk. With the network allowed, only a pinned one is taken from there.
func (f *fetcher) cached(ctx context.Context, key string, pinned bool, download func(context.Context) ([]byte, error)) ([]byte, error) {
	return once(ctx, f, key, func(ctx context.Context) ([]byte, error) {
		name := filepath.Join(f.CacheDir, "charts", fmt.Sprintf("%x.tgz", sha256.Sum256([]byte(key))))
		if archive, err := checkout.ReadFile(name); err == nil && f.CacheDir != "" && (pinned || !f.Fetch) {
			return archive, nil
		} else if !f.Fetch {
			return nil, errOffline
		}
		archive, err := download(ctx)
		if err != nil {
			return nil, fmt.Errorf("its chart could not be fetched: %w", f.adviseLogin(err))
		}
		if f.CacheDir != "" {
			_ = checkout.WriteWhole(name, archive) // a cache that cannot be written only costs the next run a download
		}
		return archive, nil
	})
}
