package chart

import (
	"errors"
	"slices"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/penstock-dev/penstock/validation"
)

func TestAllValuesTogetherAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		value string
		times int
		want  error
	}{
		"a large value":     {"a: " + strings.Repeat("x", 1<<20), 2, nil},
		"the same, often":   {"a: " + strings.Repeat("x", 1<<20), 300, errLargeValues},
		"many small ones":   {"a: [" + strings.Repeat("{},", 70_000) + "]", 3, errManyValues},
		"a deep, short one": {strings.Repeat("{a: ", 9000) + "1" + strings.Repeat("}", 9000), 1, errLargeValues},
	} {
		from := slices.Repeat([]helmv2.ValuesReference{{Kind: "ConfigMap", Name: "a"}}, c.times)
		_, _, err := ComposeValues(&helmv2.HelmRelease{Spec: helmv2.HelmReleaseSpec{ValuesFrom: from}}, func(validation.Kind, string) (map[string][]byte, error) {
			return map[string][]byte{"values.yaml": []byte(c.value)}, nil
		})
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestListIndexesInTargetPathsAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		path, value        string
		times              int
		literal, isRefused bool
	}{
		"a small index":           {path: "hosts[2].name", value: "a", times: 1},
		"numbers in a list":       {path: "ports", value: "[65535]", times: 1},
		"a literal value":         {path: "a", value: "1,k[65535]=1", times: 1, literal: true},
		"an index in the value":   {path: "a", value: "1,k[65535]=1", times: 1, isRefused: true},
		"an index with an escape": {path: "a", value: `1,k[+6\5535].b=1`, times: 1, isRefused: true},
		"a list of lists":         {path: "a[9000][9000]", value: "1", times: 1, isRefused: true},
		"a signed zero":           {path: "a", value: "1,k[65535][-0]=1", times: 1, isRefused: true},
		"deep lists":              {path: "a", value: "1,k" + strings.Repeat("[0]", 20_000) + "=1", times: 1, isRefused: true},
		"many entries":            {path: "a[900]", value: "1", times: 20, isRefused: true},
	} {
		from := slices.Repeat([]helmv2.ValuesReference{{Kind: "ConfigMap", Name: "a", TargetPath: c.path, Literal: c.literal}}, c.times)
		_, _, err := ComposeValues(&helmv2.HelmRelease{Spec: helmv2.HelmReleaseSpec{ValuesFrom: from}}, func(validation.Kind, string) (map[string][]byte, error) {
			return map[string][]byte{"values.yaml": []byte(c.value)}, nil
		})
		if errors.Is(err, errLongLists) != c.isRefused || (err != nil && !c.isRefused) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
