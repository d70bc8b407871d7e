package rules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "field-ignored",
		Summary: "a field that has no effect where it is",
		Explanation: "`wait: true` checks every applied object and ignores `healthChecks`. A Kustomization's `healthCheckExprs` " +
			"only say how to check, so they need one of the two.\n\nIn `values`, `image.tag: x` is one key with a dot in it, " +
			"not `tag` under `image` as with `helm --set`.",
		Default: validation.Warn,
		Kinds:   appliers,
		Check:   checkIgnoredFields,
	})
}

func checkIgnoredFields(s *validation.Subject) {
	o := s.Object
	waits, checks := o.Bool("spec.wait"), len(o.Maps("spec.healthChecks")) > 0
	if waits && checks {
		s.Fault("spec.healthChecks", "healthChecks are ignored, because wait is true", "remove one of the two")
	}
	if o.Kind() == validation.Kustomization && !waits && !checks && len(o.Maps("spec.healthCheckExprs")) > 0 {
		s.Fault("spec.healthCheckExprs", "healthCheckExprs are never run without wait or healthChecks", "set spec.wait: true, or list spec.healthChecks")
	}
	for _, key := range slices.Sorted(maps.Keys(o.Map("spec.values"))) {
		if strings.Contains(key, ".") && !fileName.MatchString(key) {
			s.Fault("spec.values."+key, fmt.Sprintf("%q is one key, not a path", key), "nest it: "+strings.ReplaceAll(key, ".", " > "))
		}
	}
}

// fileName spares the keys that charts such as Grafana's name after a file.
var fileName = regexp.MustCompile(`\.(ini|ya?ml|json|toml|conf|cfg|xml|properties)$`)
