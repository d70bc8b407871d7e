package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Cluster is one API server, reached with one set of credentials.
type Cluster struct {
	// Name tells clusters and credentials apart. It is empty for the one that Penstock runs on.
	Name string

	ctx      context.Context //nolint:containedctx // bounds the watches, which start on demand
	config   *rest.Config
	bus      *Bus
	rest     rest.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface

	resources   sync.Map // schema.GroupVersionKind to Resource
	discoveries singleflight.Group
	lastUsed    atomic.Int64

	mu      sync.Mutex // guards watches
	watches map[Kind]*Watch
}

// Connect gives a cluster whose watches publish on bus and run until ctx ends. It sends no request.
func Connect(ctx context.Context, config *rest.Config, bus *Bus) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// The server's own fairness queues are the limit; a second one here only adds delay.
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the API client: %w", err)
	}
	c := &Cluster{ctx: ctx, config: config, bus: bus, watches: map[Kind]*Watch{}}
	if c.rest, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), httpClient); err != nil {
		return nil, fmt.Errorf("setting up the API client: %w", err)
	}
	c.dynamic = dynamic.New(c.rest)
	if c.metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, fmt.Errorf("setting up the API client: %w", err)
	}
	return c, nil
}

// Resource is how a kind is served.
type Resource struct {
	schema.GroupVersionResource
	Namespaced bool
}

func groupPath(group string) string {
	if group == "" {
		return "/api"
	}
	return "/apis/" + group
}

// Resource finds how a kind is served. For a kind that is not, meta.IsNoMatchError holds.
func (c *Cluster) Resource(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	if resource, ok := c.knownResource(gvk); ok {
		return resource, nil
	}
	versions := []string{gvk.Version}
	if gvk.Version == "" {
		var err error
		if versions, err = c.versions(ctx, gvk.Group); err != nil {
			return Resource{}, err
		}
	}
	for _, version := range versions {
		versioned := gvk.GroupKind().WithVersion(version)
		if _, ok := c.knownResource(versioned); !ok {
			if err := c.discover(ctx, versioned.GroupVersion()); err != nil {
				return Resource{}, err
			}
		}
		if resource, ok := c.knownResource(versioned); ok {
			c.resources.Store(gvk, resource)
			return resource, nil
		}
	}
	return Resource{}, &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: versions}
}

func (c *Cluster) knownResource(gvk schema.GroupVersionKind) (Resource, bool) {
	value, _ := c.resources.Load(gvk)
	resource, ok := value.(Resource)
	return resource, ok
}

// Forget drops what is known of a kind, after a sign that its CRD changed.
func (c *Cluster) Forget(gvk schema.GroupVersionKind) {
	c.resources.Delete(gvk)
	c.resources.Delete(gvk.GroupKind().WithVersion(""))
}

func (c *Cluster) versions(ctx context.Context, group string) ([]string, error) {
	if group == "" {
		return []string{"v1"}, nil
	}
	var info metav1.APIGroup
	if err := c.getDiscovery(ctx, groupPath(group), &info); err != nil {
		return nil, err
	}
	var versions []string
	for _, version := range slices.Insert(info.Versions, 0, info.PreferredVersion) {
		if version.Version != "" && !slices.Contains(versions, version.Version) {
			versions = append(versions, version.Version)
		}
	}
	return versions, nil
}

// discover reads one group version. Callers share a request, but each keeps its own deadline.
func (c *Cluster) discover(ctx context.Context, gv schema.GroupVersion) error {
	done := c.discoveries.DoChan(gv.String(), func() (any, error) {
		ctx, cancel := context.WithTimeout(c.ctx, sharedRequestTimeout)
		defer cancel()
		var list metav1.APIResourceList
		err := c.getDiscovery(ctx, path.Join(groupPath(gv.Group), gv.Version), &list)
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") {
				c.resources.Store(gv.WithKind(r.Kind), Resource{gv.WithResource(r.Name), r.Namespaced})
			}
		}
		return nil, err
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return fmt.Errorf("discovering %s: %w", gv, ctx.Err())
	}
}

// getDiscovery leaves into empty for a group or version that is not served.
func (c *Cluster) getDiscovery(ctx context.Context, at string, into any) error {
	if strings.Contains(at, "..") {
		return nil
	}
	data, err := c.rest.Get().AbsPath(at).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("discovering %s: %w", at, err)
	}
	return json.Unmarshal(data, into)
}
