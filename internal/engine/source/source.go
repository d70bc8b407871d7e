// Package source is what the source kinds share, and how other kinds use them.
//
// A source's reconciler is a Kind. It reaches its remote through Network, and ends
// with Stored. A consumer calls Find, and opens the artifact with Files or Bytes.
package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/engine/inputs"
	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

const (
	// aspectArtifact is published when a source appears, goes, or has another artifact.
	aspectArtifact = "artifact"
	// aspectStored is published when a source's artifact is written to this replica's disk.
	aspectStored = "stored"
)

// Announce makes changes of artifact wake their consumers, until ctx ends.
func Announce(ctx context.Context, env *engine.Env) {
	for kind, mirror := range env.Mirrors {
		if kind.Group != validation.SourceGroup {
			continue
		}
		mirror.Observe(ctx, func(id kube.ID, before, after validation.Object) {
			if !sameArtifact(before, after) {
				env.Bus.Publish(kube.Topic{ID: id, Aspect: aspectArtifact})
			}
		})
	}
}

func sameArtifact(a, b validation.Object) bool {
	return a.String("metadata.uid") == b.String("metadata.uid") &&
		a.String("status.artifact.digest") == b.String("status.artifact.digest") &&
		a.String("status.artifact.revision") == b.String("status.artifact.revision")
}

// Source is a source and its current artifact.
type Source struct {
	ID       kube.ID
	Object   validation.Object
	Artifact *meta.Artifact
}

// Find gives a source that has an artifact, or Blocked. A new artifact starts another run.
func Find(s *engine.Scope, id kube.ID) (Source, error) {
	if err := inputs.CheckAccess(s.Env, s.ID.Namespace, id); err != nil {
		return Source{}, err
	}
	s.WakeOn(kube.Topic{ID: id, Aspect: aspectArtifact})
	object := s.Latest(id)
	if object == nil {
		return Source{}, notFound(s, id)
	}
	from := Source{ID: id, Object: object, Artifact: ArtifactOf(object)}
	if from.Artifact == nil {
		s.WakeOn(kube.Topic{ID: id}) // to report its failure or suspension, should one come
		return Source{}, from.notReady("has no artifact yet")
	}
	return from, nil
}

func notFound(s *engine.Scope, id kube.ID) *engine.Blocked {
	why := "create it, or correct the reference"
	if generators := s.Mirrors[validation.ArtifactGenerator]; id.Kind == validation.ExternalArtifact && generators != nil {
		if generator, isNamed := flux.GeneratorNaming(generators.List(id.Namespace), id.Name); isNamed {
			why = fmt.Sprintf("%s has not made it, so see that object's status", generator)
		}
	}
	return &engine.Blocked{Reason: meta.ArtifactFailedReason, Stuck: true, Message: fmt.Sprintf("Source '%s' not found; %s", id, why)}
}

func (from Source) notReady(what string) *engine.Blocked {
	blocked := &engine.Blocked{Reason: meta.ArtifactFailedReason, Message: fmt.Sprintf("Source '%s' %s", from.ID, what)}
	switch {
	case from.Object.Bool("spec.suspend"):
		blocked.Message += ", and is suspended; resume it"
		blocked.Stuck = true
	case engine.Holds(from.Object, meta.StalledCondition):
		blocked.Message += ", and has failed; see its status"
		blocked.Stuck = true
	}
	return blocked
}

// Files opens the artifact as a tree.
func (from Source) Files(ctx context.Context, s *engine.Scope) (*artifact.Tree, error) {
	return load(ctx, s, from, s.Store.Open)
}

// Bytes reads the artifact as it is.
func (from Source) Bytes(ctx context.Context, s *engine.Scope) ([]byte, error) {
	return load(ctx, s, from, s.Store.Read)
}

// load opens an artifact. One that is not on disk comes from whoever made it. A lost or
// damaged artifact blocks the run: it is never read as empty.
func load[T any](ctx context.Context, s *engine.Scope, from Source, open func(context.Context, artifact.Owner, *meta.Artifact) (T, error)) (T, error) {
	owner := OwnerOf(from.ID)
	content, err := open(ctx, owner, from.Artifact)
	if !errors.Is(err, artifact.ErrMissing) {
		return content, engine.Fail(meta.ArtifactFailedReason, err)
	}

	maker, isMadeHere := MakerOf(s.Env, from.Object)
	if !isMadeHere {
		s.LeavePool()
		if err := s.Store.Download(ctx, owner, from.Artifact, from.Artifact.URL); err != nil {
			return content, engine.Fail(meta.ArtifactFailedReason, err)
		}
		content, err = open(ctx, owner, from.Artifact)
		return content, engine.Fail(meta.ArtifactFailedReason, err)
	}

	// Our own reconciler must store it again. It may have just done so, before the subscription.
	s.WakeOn(kube.Topic{ID: from.ID, Aspect: aspectStored})
	content, err = open(ctx, owner, from.Artifact)
	if !errors.Is(err, artifact.ErrMissing) {
		return content, engine.Fail(meta.ArtifactFailedReason, err)
	}
	s.Wake(maker)
	return content, from.notReady("has lost its artifact from storage")
}

// OwnerOf gives the place of a source in the store.
func OwnerOf(id kube.ID) artifact.Owner {
	return artifact.Owner{Kind: id.Kind.Name, Namespace: id.Namespace, Name: id.Name}
}

// ArtifactOf gives a stored source's artifact, or nil.
func ArtifactOf(o validation.Object) *meta.Artifact {
	fields := o.Map("status.artifact")
	if fields == nil {
		return nil
	}
	var a meta.Artifact
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &a); err != nil {
		return nil
	}
	return &a
}

// HasCurrentArtifact reports whether a source's artifact was made for its present spec.
// A later failure to fetch does not change that.
func HasCurrentArtifact(o validation.Object) bool {
	stored := engine.Condition(o, sourcev1.ArtifactInStorageCondition)
	return o.Has("status.artifact") && stored != nil && stored["observedGeneration"] == o.Map("metadata")["generation"]
}
