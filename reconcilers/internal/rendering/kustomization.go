// Package rendering renders stored Kustomizations and HelmReleases. An object's own run uses it,
// and so does the run of any other that must know, before it prunes, what this one is about to adopt.
package rendering

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/deploy/remove"
	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/engine/inputs"
	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/fetch/network"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// Kustomizations keeps each Kustomization's last render, in memory only.
type Kustomizations struct {
	env       *engine.Env
	remotes   *kustomize.RemoteCache
	allowance *allowance

	mu    sync.Mutex // guards slots
	slots map[kube.ID]*slot
}

type slot struct {
	turn chan struct{} // held while rendering; guards the rest
	last *Built
	// madeFrom is the artifact and the spec behind last.
	madeFrom string
}

func newSlot() *slot { return &slot{turn: make(chan struct{}, 1)} }

// Built is a Kustomization's render.
type Built struct {
	*kustomize.Result

	// Names indexes the objects, when it is first called.
	Names func() *remove.Names
}

// KustomizationsOf gives the process's one renderer of Kustomizations.
func KustomizationsOf(env *engine.Env) *Kustomizations {
	return engine.Shared(env, func() *Kustomizations {
		r := &Kustomizations{
			env: env, remotes: kustomize.NewRemoteCache(env.Hosts, env.Store.Limits()), slots: map[kube.ID]*slot{},
			allowance: &allowance{memory: env.Workers.Limits().Memory, kept: map[kube.ID]int64{}},
		}
		// A Kustomization can go with no last run, when someone removes its finalizer.
		env.Mirrors[validation.Kustomization].Observe(context.Background(), func(id kube.ID, _, after validation.Object) {
			if after == nil {
				r.Forget(id)
			}
		})
		return r
	})
}

// Subject is a Kustomization to render, and the means to read its inputs.
type Subject struct {
	// Object is stored, or else has no UID.
	Object validation.Object
	Files  artifact.Files
	// Digest is that of the artifact which Files is.
	Digest  string
	Read    inputs.Reader
	Network network.Network
	// IsOwnRun is set when the Kustomization's own run asks, and all of its inputs must be read afresh.
	IsOwnRun bool
}

func (r *Kustomizations) slotOf(id kube.ID) *slot {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots[id] == nil {
		r.slots[id] = newSlot()
	}
	return r.slots[id]
}

// Forget drops a deleted Kustomization's render.
func (r *Kustomizations) Forget(id kube.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.slots, id)
	r.allowance.release(id)
}

// Render renders, unless the last render is known to stand.
func (r *Kustomizations) Render(ctx context.Context, of Subject) (*Built, error) {
	s, stored := newSlot(), kube.Unstructured(of.Object)
	isKept := stored.GetUID() != ""
	if isKept {
		s = r.slotOf(of.Object.Ref())
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	madeFrom := fmt.Sprint(of.Digest, stored.GetUID(), stored.GetGeneration())
	hasOutsideNames := of.Object.Has("spec.postBuild.substituteFrom") // a variable may name an object
	if s.madeFrom == madeFrom && !of.IsOwnRun && !hasOutsideNames {
		return s.last, nil
	}
	request, err := r.request(ctx, of)
	if err != nil {
		return nil, err
	}
	var previous *kustomize.Result
	if s.last != nil {
		previous = s.last.Result
	}
	result, err := kustomize.Renderer{Workers: r.env.Workers, SOPS: decryptionOptions(r.env, of)}.Render(ctx, request, previous)
	if err != nil {
		return nil, err
	}
	if result == previous {
		s.madeFrom = madeFrom
		return s.last, nil
	}
	built := &Built{result, sync.OnceValue(func() *remove.Names { return namesOf(result) })}
	if !isKept {
		return built, nil
	}
	switch noRoom := r.allowance.claim(of.Object.Ref(), sizeOf(result), isLastApplied(of.Object, result)); {
	case noRoom == nil:
		s.last, s.madeFrom = built, madeFrom
	case of.IsOwnRun: // any other only looks at the render, before it prunes
		return nil, noRoom
	}
	return built, nil
}

// isLastApplied reports whether a Kustomization's last successful run applied this very render.
func isLastApplied(k validation.Object, result *kustomize.Result) bool {
	for _, entry := range k.Maps("status.history") { // newest first
		if entry.String("lastReconciledStatus") == meta.ReconciliationSucceededReason {
			return entry.String("digest") == result.Digest
		}
	}
	return false
}

func sizeOf(result *kustomize.Result) (size int64) {
	for _, o := range result.Objects {
		size += int64(len(o.JSON))
	}
	return size
}

func namesOf(result *kustomize.Result) *remove.Names {
	ids := make([]kube.ID, len(result.Objects))
	for i, o := range result.Objects {
		ids[i] = o.ID
	}
	return remove.NewNames(ids)
}

func (r *Kustomizations) request(ctx context.Context, of Subject) (kustomize.Request, error) {
	request := kustomize.Request{Files: of.Files, Namespace: of.Object.Namespace(), Name: of.Object.Name(), EmptiesUndefined: r.env.NoStrictSubstitutions}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(of.Object.Map("spec"), &request.Spec)
	if err != nil {
		return request, err
	}
	if !r.env.NoRemoteBases {
		request.Remotes = r.remotes.Via(of.Network)
	}
	if d := request.Spec.Decryption; d != nil && d.SecretRef != nil {
		request.Keys, err = of.Read(ctx, validation.Secret, d.SecretRef.Name)
		if err != nil {
			return request, fmt.Errorf("spec.decryption: %w", err)
		}
	}
	if post := request.Spec.PostBuild; post != nil {
		request.Variables, request.Sensitive, err = variables(ctx, post, of.Read)
	}
	return request, err
}

// variables merges postBuild's sources: later ones win, and inline values win over all.
func variables(ctx context.Context, post *kustomizev1.PostBuild, read inputs.Reader) (values map[string]string, sensitive []string, err error) {
	values = map[string]string{}
	for _, ref := range post.SubstituteFrom {
		kind := kube.Kind{Name: ref.Kind}
		data, err := read(ctx, kind, ref.Name)
		mayBeAbsent := ref.Optional && errors.Is(err, validation.ErrNotFound)
		if err != nil && !mayBeAbsent {
			return nil, nil, fmt.Errorf("spec.postBuild.substituteFrom: %w", err)
		}
		for _, name := range slices.Sorted(maps.Keys(data)) {
			values[name] = string(data[name])
			if kind == validation.Secret {
				sensitive = append(sensitive, values[name])
			}
		}
	}
	maps.Copy(values, post.Substitute)
	return values, sensitive, nil
}
