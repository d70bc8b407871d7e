package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/penstock-dev/penstock/validation"
)

// sharedRequestTimeout bounds a request that several callers wait for.
const sharedRequestTimeout = time.Minute

const acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// Client sends requests to a cluster under one identity.
type Client struct {
	*Cluster
	// User is who is impersonated, or empty for the cluster's own credentials.
	User string
}

// Client gives a client with the cluster's own credentials.
func (c *Cluster) Client() Client { return Client{Cluster: c} }

// As gives a client that impersonates a service account, unless name is empty.
func (c *Cluster) As(namespace, name string) Client {
	if name == "" {
		return c.Client()
	}
	return Client{c, "system:serviceaccount:" + namespace + ":" + name}
}

// Identity tells apart every pair of cluster and user. It belongs in each cache key.
func (c Client) Identity() string { return c.Name + "\x00" + c.User }

// Config gives a REST configuration with this identity, for libraries that make their own clients.
func (c Client) Config() *rest.Config {
	config := rest.CopyConfig(c.config)
	if c.User != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: c.User}
	}
	return config
}

// Gone reports whether an error says that the object, or its whole kind, does not exist.
func Gone(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// Response is an object as the server returned it.
type Response struct {
	metav1.ObjectMeta `json:"metadata"`

	JSON    []byte `json:"-"`
	Created bool   `json:"-"`
}

// do sends one request for an object, or for its collection if ref has no name.
func (c Client) do(ctx context.Context, verb string, ref Ref, build func(*rest.Request)) ([]byte, int, error) {
	c.lastUsed.Store(time.Now().Unix())
	resource, err := c.Resource(ctx, ref.GVK())
	if err != nil {
		return nil, 0, err
	}
	request := c.rest.Verb(verb).AbsPath(groupPath(resource.Group), resource.Version).
		NamespaceIfScoped(ref.Namespace, resource.Namespaced && ref.Namespace != "").Resource(resource.Resource)
	if ref.Name != "" {
		request.Name(ref.Name)
	}
	if c.User != "" {
		request.SetHeader(transport.ImpersonateUserHeader, c.User)
	}
	build(request)
	var code int
	result := request.Do(ctx).StatusCode(&code)
	data, _ := result.Raw()
	err = result.Error()
	// A 404 that is not a Status comes from a path that is no longer served.
	if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
		c.Forget(ref.GVK())
	}
	return data, code, err
}

func (c Client) respond(ctx context.Context, verb string, ref Ref, build func(*rest.Request)) (*Response, error) {
	data, code, err := c.do(ctx, verb, ref, build)
	if err != nil {
		return nil, err
	}
	response := &Response{JSON: data, Created: code == http.StatusCreated}
	if err := json.Unmarshal(data, response); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", ref, err)
	}
	return response, nil
}

// Get reads an object from the server.
func (c Client) Get(ctx context.Context, ref Ref) (validation.Object, error) {
	if ref.Name == "" {
		return nil, fmt.Errorf("a reference to a %s has no name", ref.Kind.Name)
	}
	data, _, err := c.do(ctx, http.MethodGet, ref, func(*rest.Request) {})
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// GetMetadata reads only an object's metadata.
func (c Client) GetMetadata(ctx context.Context, ref Ref) (*Response, error) {
	return c.respond(ctx, http.MethodGet, ref, func(r *rest.Request) { r.SetHeader("Accept", acceptMetadata) })
}

// List reads the objects of a kind in a namespace, or in all for "", that match a label selector.
func (c Client) List(ctx context.Context, kind Kind, namespace, selector string) ([]validation.Object, error) {
	data, _, err := c.do(ctx, http.MethodGet, Ref{ID: ID{Kind: kind, Namespace: namespace}}, func(r *rest.Request) {
		if selector != "" {
			r.Param("labelSelector", selector)
		}
	})
	if err != nil {
		return nil, err
	}
	list, err := Decode(data)
	items := list.Maps("items")
	for _, item := range items { // lists of built-in kinds leave these out
		item["apiVersion"], item["kind"] = list["apiVersion"], kind.Name
	}
	return items, err
}

// Write says how to write.
type Write struct {
	Manager     string
	Subresource string
	// DryRun runs admission and stores nothing. The response is then only metadata.
	DryRun bool
}

func (w Write) apply(r *rest.Request) {
	if w.Manager != "" {
		r.Param("fieldManager", w.Manager)
	}
	if w.Subresource != "" {
		r.SubResource(w.Subresource)
	}
	if w.DryRun {
		r.Param("dryRun", metav1.DryRunAll).SetHeader("Accept", acceptMetadata)
	}
}

// Apply is a server-side apply that takes over conflicting fields.
func (c Client) Apply(ctx context.Context, m Manifest, w Write) (*Response, error) {
	return c.respond(ctx, http.MethodPatch, m.Ref, func(r *rest.Request) {
		w.apply(r.SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Param("force", "true").Body(m.JSON))
	})
}

// Create makes a new object.
func (c Client) Create(ctx context.Context, m Manifest, w Write) (*Response, error) {
	collection := m.Ref
	collection.Name = ""
	return c.respond(ctx, http.MethodPost, collection, func(r *rest.Request) {
		w.apply(r.SetHeader("Content-Type", "application/json").Body(m.JSON))
	})
}

// Op is one operation of a JSON patch.
type Op struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// Unchanged makes a patch fail with a conflict if the object has moved on from a resource version.
func Unchanged(resourceVersion string) Op {
	return Op{"replace", "/metadata/resourceVersion", resourceVersion}
}

// Patch sends a JSON patch.
func (c Client) Patch(ctx context.Context, ref Ref, w Write, ops ...Op) (*Response, error) {
	body, err := json.Marshal(ops)
	if err != nil {
		return nil, fmt.Errorf("encoding a patch for %s: %w", ref, err)
	}
	return c.respond(ctx, http.MethodPatch, ref, func(r *rest.Request) {
		w.apply(r.SetHeader("Content-Type", string(types.JSONPatchType)).Body(body))
	})
}

// Delete deletes an object, by default with its dependents in the background.
func (c Client) Delete(ctx context.Context, ref Ref, options metav1.DeleteOptions) error {
	if ref.Name == "" { // the server would take it for the whole collection
		return fmt.Errorf("a reference to a %s has no name", ref.Kind.Name)
	}
	if options.PropagationPolicy == nil {
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	}
	body, err := json.Marshal(options)
	if err == nil {
		_, _, err = c.do(ctx, http.MethodDelete, ref, func(r *rest.Request) { r.SetHeader("Content-Type", "application/json").Body(body) })
	}
	return err
}
