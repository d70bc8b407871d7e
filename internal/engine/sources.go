package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/artifact"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/source"
	"github.com/penstock-dev/penstock/validation"
)

const (
	// aspectArtifact is published when a source appears, goes, or has another artifact.
	aspectArtifact = "artifact"
	// aspectStored is published when a source's artifact is written to this replica's disk.
	aspectStored = "stored"
)

// AnnounceArtifacts makes changes of artifact wake their consumers, until ctx ends.
func (e *Env) AnnounceArtifacts(ctx context.Context) {
	for kind, mirror := range e.Judge.Mirrors {
		if kind.Group != validation.SourceGroup {
			continue
		}
		mirror.Observe(ctx, func(id kube.ID, before, after validation.Object) {
			for _, field := range []string{"metadata.uid", "status.artifact.digest", "status.artifact.revision"} {
				if before.String(field) != after.String(field) {
					e.Bus.Publish(kube.Topic{ID: id, Aspect: aspectArtifact})
					return
				}
			}
		})
	}
}

// Source is a source and its current artifact.
type Source struct {
	ID       kube.ID
	Object   validation.Object
	Artifact *meta.Artifact
}

// OwnerOf gives the place of a source in the store.
func OwnerOf(id kube.ID) artifact.Owner {
	return artifact.Owner{Kind: id.Kind.Name, Namespace: id.Namespace, Name: id.Name}
}

// ArtifactOf gives a stored source's artifact, or nil.
func ArtifactOf(o validation.Object) *meta.Artifact {
	var a meta.Artifact
	if !o.Has("status.artifact") || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Map("status.artifact"), &a) != nil {
		return nil
	}
	return &a
}

// Source finds a source's artifact, or gives Blocked. A new artifact starts another run.
func (s *Scope) Source(id kube.ID) (Source, error) {
	if err := s.CheckAccess(s.ID.Namespace, id); err != nil {
		return Source{}, err
	}
	s.WakeOn(kube.Topic{ID: id, Aspect: aspectArtifact})
	object := s.Judge.Mirrors.Get(id)
	if object == nil {
		return Source{}, &Blocked{meta.ArtifactFailedReason, fmt.Sprintf("Source '%s' not found; create it, or correct the reference", id), true}
	}
	a := ArtifactOf(object)
	if a == nil {
		s.WakeOn(kube.Topic{ID: id})
		return Source{}, notReady(id, object, "has no artifact yet")
	}
	return Source{id, object, a}, nil
}

func notReady(id kube.ID, object validation.Object, what string) *Blocked {
	b := &Blocked{Reason: meta.ArtifactFailedReason, Message: fmt.Sprintf("Source '%s' %s", id, what)}
	if object.Bool("spec.suspend") {
		b.Message, b.Stuck = b.Message+", and is suspended; resume it", true
	} else if Holds(object, meta.StalledCondition) {
		b.Message, b.Stuck = b.Message+", and has failed; see its status", true
	}
	return b
}

// Files opens a source's artifact as a tree.
func (s *Scope) Files(ctx context.Context, from Source) (*artifact.Tree, error) {
	return fetch(ctx, s, from, s.Store.Open)
}

// Bytes reads a source's artifact as it is.
func (s *Scope) Bytes(ctx context.Context, from Source) ([]byte, error) {
	return fetch(ctx, s, from, s.Store.Read)
}

// fetch gets an artifact that is not on disk from whoever made it. A lost or
// damaged artifact blocks the run: it is never read as empty.
func fetch[T any](ctx context.Context, s *Scope, from Source, open func(artifact.Owner, *meta.Artifact) (T, error)) (T, error) {
	owner := OwnerOf(from.ID)
	content, err := open(owner, from.Artifact)
	if !errors.Is(err, artifact.ErrMissing) {
		return content, Fail(meta.ArtifactFailedReason, err)
	}
	if from.ID.Kind == validation.ExternalArtifact || !s.InShard(from.Object) {
		s.LeavePool()
		if err = s.Store.Download(ctx, owner, from.Artifact, from.Artifact.URL); err == nil {
			content, err = open(owner, from.Artifact)
		}
		return content, Fail(meta.ArtifactFailedReason, err)
	}
	s.WakeOn(kube.Topic{ID: from.ID, Aspect: aspectStored})
	if content, err = open(owner, from.Artifact); !errors.Is(err, artifact.ErrMissing) {
		return content, Fail(meta.ArtifactFailedReason, err)
	}
	s.Wake(from.ID)
	return content, notReady(from.ID, from.Object, "has lost its artifact from storage")
}

// Fetching bounds a source's run by its timeout, and frees its place in the pool.
func (s *Scope) Fetching(ctx context.Context) (context.Context, context.CancelFunc) {
	s.LeavePool()
	s.Phase("fetch")
	return context.WithDeadline(ctx, s.Started.Add(s.sourceTimeout()))
}

func (s *Scope) sourceTimeout() time.Duration {
	if s.Raw.Has("spec.timeout") {
		return s.duration("spec.timeout")
	}
	return time.Minute
}

// Outbound gives the way to any remote on this object's behalf, with no credentials.
func (s *Scope) Outbound() source.Network { return source.Network{Allow: s.Judge.AllowHosts(s.ID)} }

// Network gives the way to a source's remote: TLS from the data of one Secret,
// and the proxy that another names.
func (s *Scope) Network(ctx context.Context, tlsData map[string][]byte, proxyRef *meta.LocalObjectReference) (source.Network, error) {
	network := s.Outbound()
	var err error
	if network.TLS, err = source.TLSFromSecret(tlsData); err != nil {
		return network, &source.AuthError{Err: err}
	}
	data, err := s.Secret(ctx, proxyRef)
	if err == nil && data != nil {
		network.Proxy, err = source.ProxyFromSecret(data)
	}
	if err != nil {
		return network, &source.AuthError{Err: fmt.Errorf("spec.proxySecretRef: %w", err)}
	}
	return network, nil
}

// FetchFailed is the outcome of a source that could not be fetched. Its last artifact stays in use.
func (s *Scope) FetchFailed(reason string, err error) error {
	if auth := new(source.AuthError); errors.As(err, &auth) {
		reason = sourcev1.AuthenticationFailedReason
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("timed out after %s: %w; check that the host can be reached, or raise spec.timeout", s.sourceTimeout(), err)
	}
	err = Fail(reason, err)
	if failure := new(Failure); errors.As(err, &failure) {
		s.SetCondition(sourcev1.FetchFailedCondition, metav1.ConditionTrue, failure.Reason, failure.Error())
	}
	return err
}

// Stored is the outcome of a source that has a current artifact. If that is new,
// announcement is the message of its event.
func (s *Scope) Stored(a *meta.Artifact, announcement string) {
	message := fmt.Sprintf("stored artifact for revision '%s'", a.Revision)
	s.EventMetadata = map[string]string{"revision": a.Revision, "digest": a.Digest}
	switch old := ArtifactOf(s.Raw); {
	case !old.HasDigest(a.Digest) || !old.HasRevision(a.Revision):
		s.Event("NewArtifact", announcement)
	case Holds(s.Raw, meta.StalledCondition):
		s.Event(meta.SucceededReason, message)
		fallthrough
	default:
		a.LastUpdateTime = old.LastUpdateTime
	}
	for _, stale := range []string{sourcev1.FetchFailedCondition, sourcev1.StorageOperationFailedCondition, sourcev1.ArtifactOutdatedCondition} {
		s.DeleteCondition(stale)
	}
	s.SetCondition(sourcev1.ArtifactInStorageCondition, metav1.ConditionTrue, meta.SucceededReason, message)
	s.Succeed(meta.SucceededReason, message)
	s.Bus.Publish(kube.Topic{ID: s.ID, Aspect: aspectStored})
}

// RemoveArtifacts is the Finalize of a source.
func RemoveArtifacts[T Object, M any](_ context.Context, run *Run[T], _ *M) error {
	return run.Store.Remove(OwnerOf(run.ID))
}
