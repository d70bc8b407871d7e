package check

import (
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

// withoutEchoes drops the errors that only follow from another of the same object.
func withoutEchoes(findings []validation.Finding) []validation.Finding {
	rank := func(f validation.Finding) int {
		return map[string]int{"variable-unsubstituted": -1, "schema": 1, "build-failed": 2, "server-refused": 3}[f.Rule]
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f validation.Finding) bool {
		return slices.ContainsFunc(findings, func(cause validation.Finding) bool {
			if cause.Severity != validation.Error {
				return false
			}
			breaksBuild := f.Rule == "build-failed" && slices.Contains([]string{"variable-name", "patch-invalid", "path-invalid"}, cause.Rule)
			backslashes := f.Rule == "path-invalid" && cause.Rule == f.Rule && strings.HasSuffix(cause.Message, "backslashes") && cause != f && cause.Field == f.Field
			return breaksBuild || backslashes || rank(cause) < rank(f) && (cause.Field == f.Field || f.Rule == "server-refused")
		})
	})
}
