// Package compat knows which fields of Flux's API Penstock does not implement.
// The engine stops an object that uses one, and install lists them beforehand.
package compat

import (
	"fmt"
	"slices"

	"github.com/penstock-dev/penstock/validation"
)

// Gap is a field, or some values of one, that is not implemented.
type Gap struct {
	Kinds []validation.Kind
	Field string
	// Values, if any, are the only ones refused.
	Values  []string
	Instead string
}

const useASecret = "cloud workload identity is not implemented, so put credentials in a Secret"

// Gaps gives them all.
func Gaps() []Gap {
	type kinds = []validation.Kind
	return []Gap{
		{kinds{validation.GitRepository}, "spec.provider", []string{"aws", "azure"}, useASecret},
		{kinds{validation.GitRepository}, "spec.serviceAccountName", nil, useASecret},
		{kinds{validation.Kustomization}, "spec.decryption.serviceAccountName", nil, useASecret},
		{kinds{validation.Kustomization, validation.HelmRelease}, "spec.kubeConfig.configMapRef", nil, "put a kubeconfig in a Secret, and name it in spec.kubeConfig.secretRef"},
	}
}

// Use is an object's use of a gap.
type Use struct{ Field, Instead string }

func (u Use) String() string {
	return fmt.Sprintf("%s is not supported by Penstock; %s", u.Field, u.Instead)
}

// Uses gives the gaps that an object falls into.
func Uses(o validation.Object) []Use {
	var uses []Use
	for _, gap := range Gaps() {
		value := o.String(gap.Field)
		switch {
		case !slices.Contains(gap.Kinds, o.Kind()):
		case gap.Values == nil && (value != "" || o.Map(gap.Field) != nil):
			uses = append(uses, Use{gap.Field, gap.Instead})
		case slices.Contains(gap.Values, value):
			uses = append(uses, Use{gap.Field + ": " + value, gap.Instead})
		}
	}
	return uses
}
