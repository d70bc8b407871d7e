// Package reconcilers lists the controllers of full mode, a package for each kind.
package reconcilers

import (
	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/reconcilers/gitrepository"
	"github.com/penstock-dev/penstock/reconcilers/kustomization"
)

// All gives a fresh controller for each kind, to run for one term.
func All(env *engine.Env) []engine.Controller {
	return []engine.Controller{
		gitrepository.New(env),
		kustomization.New(env),
	}
}
