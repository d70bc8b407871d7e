package report

import (
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/golden"
	"github.com/penstock-dev/penstock/validation"
)

func TestEachFormatMatchesItsSample(t *testing.T) {
	r := New()
	r.Summary.Objects, r.Summary.Clusters = 3, []string{"one", "two"}
	for _, cluster := range r.Summary.Clusters {
		r.Add(Finding{
			Rule: "first", Severity: validation.Error, Object: "ConfigMap/apps/c", Field: "data.a", Message: "it holds <b>, [x] and \x1b[2J", Fix: "remove them",
			File: "café menu/c.yaml", Line: 4, Source: "  a: 1", Clusters: []string{cluster},
		})
	}
	r.Add(Finding{Rule: "second", Severity: validation.Warning, Message: "it is on Windows", Fix: "none", File: "C:/fleet/c.yaml", Line: 1})
	r.Add(Finding{Rule: "third", Severity: validation.Warning, Object: "Namespace/apps", Message: "it is in no file", Fix: "none"})
	r.AddUnchecked("Secret/apps/a", "it is encrypted")
	r.AddUnchecked("Secret/apps/b", "it is encrypted")
	for name, format := range formats {
		var b strings.Builder
		if err := format(&b, r, Style{}); err != nil {
			t.Fatal(err)
		}
		golden.Match(t, name, b.String())
	}
}
