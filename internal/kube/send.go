package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Body is a write in any of the API's forms.
type Body struct {
	// Verb is POST, PUT or PATCH, and Patch says which kind of patch.
	Verb  string
	Patch types.PatchType
	Data  []byte
	// Strict refuses an unknown field, where the server would drop it.
	Strict bool
	// Whole asks for the whole object in answer to a dry run. Brief asks for only its metadata.
	Whole, Brief bool
}

// Send writes an object. An apply takes over conflicting fields.
func (c Client) Send(ctx context.Context, ref Ref, body Body, w Write) (*Response, error) {
	if body.Verb == http.MethodPost {
		ref.Name = ""
	}
	return c.respond(ctx, body.Verb, ref, func(r *rest.Request) {
		w.apply(r.SetHeader("Content-Type", "application/json").Body(body.Data))
		if body.Patch != "" {
			r.SetHeader("Content-Type", string(body.Patch))
		}
		if body.Patch == types.ApplyYAMLPatchType {
			r.Param("force", "true")
		}
		if body.Strict {
			r.Param("fieldValidation", metav1.FieldValidationStrict)
		}
		if body.Whole {
			r.SetHeader("Accept", "application/json")
		} else if body.Brief {
			r.SetHeader("Accept", acceptMetadata)
		}
	})
}

// ListMetadata reads the metadata of the objects in a namespace that match a label selector.
func (c Client) ListMetadata(ctx context.Context, collection Ref, selector string) ([]metav1.PartialObjectMetadata, error) {
	data, _, err := c.do(ctx, http.MethodGet, collection, func(r *rest.Request) {
		r.Param("labelSelector", selector).SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	})
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("decoding a list of %s: %w", collection.Kind.Name, err)
	}
	return list.Items, nil
}

// GetRaw reads an object, or its whole collection if ref has no name, as JSON.
func (c Client) GetRaw(ctx context.Context, ref Ref) ([]byte, error) {
	data, _, err := c.do(ctx, http.MethodGet, ref, func(*rest.Request) {})
	return data, err
}
