package manifest_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/internal/lib/manifest"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"a: &a [*a]", "a: &a {b: 1}\nc: {<<: *a, b: .nan}", "kind: List\nitems: [{a.b: [1]}, 2]", "- {op: add, path: /a/-, value: 1}", "\xff\xfea\x00:\x00", "? [a]\n: b",
	} {
		f.Add([]byte(seed), "a.b[0]")
	}
	f.Fuzz(func(t *testing.T, data []byte, field string) {
		for _, document := range manifest.ParsePatch(manifest.Text(data)) {
			if _, err := json.Marshal(document.Object); err != nil {
				t.Errorf("the object is not JSON: %v", err)
			}
			if document.Line(field) < 1 {
				t.Errorf("%q has no line", field)
			}
			document.Duplicates()
			document.Sets(manifest.Resolve(document.Object, field))
		}
	})
}

func TestASyntaxErrorNamesANoBreakSpace(t *testing.T) {
	for text, want := range map[string]string{
		"apiVersion:\u00a0v1\nkind: Secret\n":         "line 1 has a no-break space",
		"metadata:\n  name: a\n  namespace:\u00a0b\n": "line 3 has a no-break space",
	} {
		if _, err := manifest.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
	if _, err := manifest.Parse([]byte("note: a\u00a0b\nkind: Secret\nname: a: b\n")); err == nil || strings.Contains(err.Error(), "no-break") {
		t.Errorf("a no-break space in another line's text gave %v", err)
	}
}
