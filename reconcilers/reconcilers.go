// Package reconcilers lists the controllers of full mode, a package for each kind.
package reconcilers

import (
	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/helm/chartrepo"
	"github.com/penstock-dev/penstock/reconcilers/bucket"
	"github.com/penstock-dev/penstock/reconcilers/gitrepository"
	"github.com/penstock-dev/penstock/reconcilers/helmchart"
	"github.com/penstock-dev/penstock/reconcilers/helmrelease"
	"github.com/penstock-dev/penstock/reconcilers/helmrepository"
	"github.com/penstock-dev/penstock/reconcilers/kustomization"
	"github.com/penstock-dev/penstock/reconcilers/ocirepository"
)

// All gives a fresh controller for each kind, to run for one term.
func All(env *engine.Env) []engine.Controller {
	charts := chartrepo.NewClient(env.Workers, env.Hosts, env.Store.Limits())
	return []engine.Controller{
		gitrepository.New(env),
		ocirepository.New(env),
		bucket.New(env),
		helmrepository.New(env, charts),
		helmchart.New(env, charts),
		kustomization.New(env),
		helmrelease.New(env),
	}
}
