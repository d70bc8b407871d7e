package engine

import (
	"context"
	"errors"
	"fmt"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/compat"
	"github.com/penstock-dev/penstock/internal/helm/chartrepo"
	"github.com/penstock-dev/penstock/internal/source"
	"github.com/penstock-dev/penstock/validation"
)

// ChartRepository gives the way to a HelmRepository of the run's own namespace.
func (s *Scope) ChartRepository(ctx context.Context, spec sourcev1.HelmRepositorySpec) (r chartrepo.Repository, err error) {
	r = chartrepo.Repository{URL: spec.URL, PassCredentials: spec.PassCredentials, Insecure: spec.Insecure}
	if r.IsOCI() != (spec.Type == sourcev1.HelmRepositoryTypeOCI) {
		return r, Fail(sourcev1.URLInvalidReason, errors.New("the HelmRepository's type and URL disagree; type: oci goes with oci://, and only with it"))
	}
	// An OCI repository has no status of its own, so its charts report what it cannot do.
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return r, err
	}
	if uses := compat.Uses(validation.Object{"apiVersion": sourcev1.GroupVersion.String(), "kind": sourcev1.HelmRepositoryKind, "spec": fields}); len(uses) > 0 {
		return r, Unsupported("the HelmRepository's "+uses[0].Field, uses[0].Instead)
	}
	if r.Secret, err = s.Secret(ctx, spec.SecretRef); err != nil {
		return r, &source.AuthError{Err: fmt.Errorf("spec.secretRef: %w", err)}
	}
	if r.Certificates, err = s.Secret(ctx, spec.CertSecretRef); err != nil {
		return r, &source.AuthError{Err: fmt.Errorf("spec.certSecretRef: %w", err)}
	}
	if r.Certificates == nil && !r.IsOCI() { // where they were before certSecretRef
		r.Certificates = map[string][]byte{"caFile": r.Secret["caFile"], "certFile": r.Secret["certFile"], "keyFile": r.Secret["keyFile"]}
	}
	r.Network, err = s.Network(ctx, r.Certificates, nil)
	return r, err
}

// HasCurrentArtifact reports whether a source's artifact was made for its present spec.
// A later failure to fetch does not change that.
func HasCurrentArtifact(o validation.Object) bool {
	stored := Condition(o, sourcev1.ArtifactInStorageCondition)
	return o.Has("status.artifact") && stored != nil && stored["observedGeneration"] == o.Map("metadata")["generation"]
}
