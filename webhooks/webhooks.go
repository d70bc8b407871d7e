// Package webhooks turns admission requests into verdicts.
package webhooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/penstock-dev/penstock/internal/judge"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

// deadline is below the webhook configuration's timeoutSeconds, so that the answer is ours.
const deadline = 8 * time.Second

type gate struct {
	judge       *judge.Judge
	client      kube.Client
	setManagers []string
	failsOpen   func() bool
}

// Handler serves the paths that the webhook configuration names. setManagers are the
// field managers that apply sets of objects one at a time. failsOpen reports whether
// Flux objects are to be admitted when they cannot be judged.
func Handler(j *judge.Judge, client kube.Client, setManagers []string, failsOpen func() bool) http.Handler {
	g := &gate{j, client, setManagers, failsOpen}
	mux := http.NewServeMux()
	mux.Handle("POST /validate/", &admission.Webhook{Handler: admission.HandlerFunc(g.admit)})
	return mux
}

func (g *gate) admit(ctx context.Context, req admission.Request) admission.Response {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	result, err := g.evaluate(ctx, req)
	response := verdict(result)
	// An error from a webhook denies whatever the failure policy says, so apply the policy here.
	if err != nil && response.Allowed {
		if req.Kind.Kind != validation.Secret.Name && req.Kind.Kind != validation.Policy.Name && !g.failsOpen() {
			response = deny(fmt.Sprintf("Penstock could not judge this object, and fails closed; try again: %v", err))
		} else if len(result.Unchecked) == 0 {
			response.Warnings = append(response.Warnings, warning("not checked: "+err.Error()))
		}
	}
	record(req.Kind.Kind, result, &response)
	observe(req.Kind.Kind, response.Allowed, time.Since(started))
	return response
}

func (g *gate) evaluate(ctx context.Context, req admission.Request) (result validation.Result, err error) {
	defer func() {
		if p := recover(); p != nil {
			log.Log.Error(nil, "panic in a rule", "panic", p, "stack", string(debug.Stack()))
			err = errors.New("internal error")
		}
	}()
	if !g.judge.Synced() { // without the policy, its rules would be off
		return result, errors.New("it is still starting")
	}
	request := validation.Request{
		View: g.judge.View(ctx, g.client).For(req.UserInfo), Admission: true, Defaulted: true, DryRun: req.DryRun != nil && *req.DryRun,
	}
	if request.Object, err = kube.Decode(req.Object.Raw); err != nil {
		return result, fmt.Errorf("decoding the object: %w", err)
	}
	if len(req.OldObject.Raw) > 0 {
		if request.Old, err = kube.Decode(req.OldObject.Raw); err != nil {
			return result, fmt.Errorf("decoding the stored object: %w", err)
		}
	}
	var options struct {
		FieldManager string `json:"fieldManager"`
	}
	request.PartOfSet = json.Unmarshal(req.Options.Raw, &options) == nil && slices.Contains(g.setManagers, options.FieldManager)
	result = g.judge.Evaluate(request)
	for _, u := range result.Unchecked {
		if u.Failed {
			return result, errors.New(u.Reason)
		}
	}
	return result, nil
}
