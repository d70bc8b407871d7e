package artifact

import (
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
)

// NewExplicitIgnore is NewIgnore without the default exclusions, as Flux has it
// for buckets.
func NewExplicitIgnore(files Files, spec *string) Ignore {
	patterns := readPatterns(files, ".")
	if spec != nil {
		patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(*spec), nil)...)
	}
	return Ignore{sourceignore.NewMatcher(patterns)}
}
