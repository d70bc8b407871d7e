// Package rules holds Penstock's rules, one to a file. Each registers itself,
// and has fixtures in testdata/ID.yaml.
package rules

import (
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

var registry []*validation.Rule

func register(rule *validation.Rule) {
	at, taken := slices.BinarySearchFunc(registry, rule.ID, func(r *validation.Rule, id string) int {
		return strings.Compare(r.ID, id)
	})
	if taken {
		panic("two rules have the ID " + rule.ID)
	}
	registry = slices.Insert(registry, at, rule)
}

// All gives every rule, ordered by ID. Callers must not change them.
func All() []*validation.Rule { return slices.Clip(registry) }
