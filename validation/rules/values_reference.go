package rules

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"

	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "values-reference",
		Summary: "a valuesFrom entry cannot be read as values",
		Explanation: "The Secret or ConfigMap must have the entry's `valuesKey`, by default `values.yaml`, unless the entry is `optional`. " +
			"Without `targetPath`, the content must be a YAML mapping; from 128 KiB on, only the release's run finds that out. With it, the content is read as by `helm --set`, " +
			"where a comma ends the value: set `literal: true` to take it as it is.",
		Default: validation.Deny,
		CI:      true,
		Kinds:   []validation.Kind{validation.HelmRelease},
		Check:   checkValuesFrom,
	})
}

var (
	escaped = regexp.MustCompile(`(?s)\\.`)
	// setList is the {a,b} form of helm --set, whose commas are meant.
	setList = regexp.MustCompile(`^['"]*\{[^}]*\}['"]*\s*$`)
)

func checkValuesFrom(s *validation.Subject) {
	for i, entry := range s.Object.Maps("spec.valuesFrom") {
		kind, field, key := dataKind(entry), fmt.Sprintf("spec.valuesFrom[%d]", i), cmp.Or(entry.String("valuesKey"), "values.yaml")
		if kind.Name == "" || !resolved(s, field, key) {
			continue
		}
		c := dataAt(s, kind, field, entry.String("name"))
		if c == nil {
			continue
		}
		if _, has := c.data[key]; !has {
			if !entry.Bool("optional") {
				c.field += ".valuesKey"
				c.fault(fmt.Sprintf("there is no key %q", key), "set valuesKey to one of its keys, or add this one")
			}
			continue
		}
		content, known := c.value(key)
		var values map[string]any
		switch {
		case !known:
		case entry.String("targetPath") == "" && len(content) >= manifest.LargeInput:
			// Admission must not wait for its turn to parse. The release's own run reports a fault.
		case entry.String("targetPath") == "":
			// The parser's message is left out, since it can quote the content.
			if manifest.Unmarshal(content, &values) != nil {
				c.fault(fmt.Sprintf("%q is not a YAML mapping", key), "correct it, or set targetPath if it is a single value")
			}
		case !entry.Bool("literal") && !setList.Match(content) && bytes.ContainsRune(escaped.ReplaceAll(content, nil), ','):
			c.field += ".targetPath"
			c.fault(fmt.Sprintf("%q holds a comma, where targetPath would cut it short", key), `set literal: true on this entry, or write each comma as \,`)
		}
	}
}
