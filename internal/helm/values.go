package helm

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/opencontainers/go-digest"
	yamlv2 "go.yaml.in/yaml/v2"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/internal/manifest"
	"github.com/penstock-dev/penstock/validation"
)

// minSensitive is the length below which a value from a Secret is too common a word to hide.
const minSensitive = 8

// Values configure a chart.
type Values = map[string]any

// ReadData gives the data of a Secret or ConfigMap. For one that does not exist, the error wraps validation.ErrNotFound.
type ReadData func(kind validation.Kind, name string) (map[string][]byte, error)

// ComposeValues merges valuesFrom, in order, and then the inline values, as Flux does.
// It also gives the strings that came from Secrets, to keep out of messages.
func ComposeValues(release *helmv2.HelmRelease, read ReadData) (values Values, sensitive []string, err error) {
	values = Values{}
	for i, ref := range release.Spec.ValuesFrom {
		where := fmt.Sprintf("spec.valuesFrom[%d]", i)
		object, err := read(validation.Kind{Name: ref.Kind}, ref.Name)
		data, ok := object[ref.GetValuesKey()]
		switch {
		case ref.Optional && !ok && (err == nil || errors.Is(err, validation.ErrNotFound)):
			continue
		case err != nil:
			return nil, nil, fmt.Errorf("%s: %w", where, err)
		case !ok:
			return nil, nil, fmt.Errorf("%s: %s %q has no key %q; add it, or correct valuesKey", where, ref.Kind, ref.Name, ref.GetValuesKey())
		}
		var added any = string(data)
		if ref.TargetPath != "" {
			// The path may lead into a list of the inline values.
			values = Merge(values, release.GetValues())
			err = setPath(values, ref.TargetPath, string(data), ref.Literal)
		} else {
			var parsed Values
			parsed, err = parseValues(data)
			values, added = Merge(values, parsed), parsed
		}
		if ref.Kind == validation.Secret.Name {
			if sensitive = appendStrings(sensitive, added); err != nil { // the parser's message quotes its input
				err = errors.New("it is not valid YAML or, with targetPath, a valid --set value; for plain text set literal: true")
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: key %q of %s %q: %w", where, ref.GetValuesKey(), ref.Kind, ref.Name, err)
		}
	}
	return Merge(values, release.GetValues()), sensitive, nil
}

// Sensitive gives the strings to keep out of messages, if all of these values were secret.
func Sensitive(values Values) []string { return appendStrings(nil, values) }

func appendStrings(list []string, value any) []string {
	switch value := value.(type) {
	case string:
		if len(value) >= minSensitive {
			return append(list, value)
		}
	case Values:
		return appendStrings(list, slices.Collect(maps.Values(value)))
	case []any:
		for _, item := range value {
			list = appendStrings(list, item)
		}
	}
	return list
}

func parseValues(data []byte) (values Values, err error) {
	if err = manifest.Guard(data); err == nil {
		err = yaml.Unmarshal(data, &values)
	}
	return values, err
}

// Merge lays over on base. Maps are merged, and anything else is replaced.
func Merge(base, over Values) Values {
	merged := make(Values, len(base))
	maps.Copy(merged, base)
	for key, value := range over {
		upper, isMap := value.(Values)
		if lower, wasMap := merged[key].(Values); isMap && wasMap {
			value = Merge(lower, upper)
		}
		merged[key] = value
	}
	return merged
}

var setSyntax = strings.NewReplacer(`\`, `\\`, ",", `\,`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// setPath works as helm's --set, or as --set-string for a quoted or literal value.
func setPath(values Values, path, value string, literal bool) error {
	quoted := func(quote string) bool { return strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) }
	switch {
	case literal:
		return strvals.ParseIntoString(path+"="+setSyntax.Replace(value), values)
	case quoted(`"`), quoted("'"):
		return strvals.ParseIntoString(path+"="+strings.Trim(value, `'"`), values)
	}
	return strvals.ParseInto(path+"="+value, values)
}

// DigestValues gives Flux's config digest: that of the values as YAML, with keys in byte order.
func DigestValues(values Values) string {
	digester := digest.Canonical.Digester()
	if len(values) > 0 {
		_ = yamlv2.NewEncoder(digester.Hash()).Encode(sorted(yaml.JSONObjectToYAMLObject(values))) // it came from JSON
	}
	return digester.Digest().String()
}

func sorted(value any) any {
	switch value := value.(type) {
	case yamlv2.MapSlice:
		slices.SortFunc(value, func(a, b yamlv2.MapItem) int { return strings.Compare(fmt.Sprint(a.Key), fmt.Sprint(b.Key)) })
		for _, item := range value {
			sorted(item.Value)
		}
	case []any:
		for _, item := range value {
			sorted(item)
		}
	}
	return value
}

// dropNullDefaults keeps a chart's own nulls out of its templates, as Helm 4 does, so that a release
// renders as it does under Flux. A null that removes a subchart's default stays to do so.
func dropNullDefaults(c *chart.Chart) {
	subcharts := Values{}
	for _, sub := range c.Dependencies() {
		dropNullDefaults(sub)
		subcharts[sub.Name()] = sub.Values
	}
	dropNulls(c.Values, subcharts)
}

func dropNulls(values, unlessIn Values) {
	for key, value := range values {
		other, needed := unlessIn[key]
		if nested, ok := value.(Values); ok {
			below, _ := other.(Values)
			dropNulls(nested, below)
		} else if value == nil && !needed {
			delete(values, key)
		}
	}
}

// markFloats writes each float with an exponent, so that it is still one after a
// trip through JSON. Templates tell the floats of YAML from the integers of --set.
func markFloats(value any) any {
	switch value := value.(type) {
	case float64:
		return json.Number(strconv.FormatFloat(value, 'e', -1, 64))
	case Values:
		marked := make(Values, len(value))
		for key, item := range value {
			marked[key] = markFloats(item)
		}
		return marked
	case []any:
		marked := make([]any, len(value))
		for i, item := range value {
			marked[i] = markFloats(item)
		}
		return marked
	}
	return value
}
