package chart

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/validation"
)

// Values configure a chart.
type Values = map[string]any

// ReadData gives the data of a Secret or ConfigMap. For one that does not exist, the error wraps validation.ErrNotFound.
type ReadData func(kind validation.Kind, name string) (map[string][]byte, error)

// ComposeValues merges valuesFrom, in order, and then the inline values, as Flux does.
// It also gives the strings and numbers that came from Secrets, to keep out of messages.
func ComposeValues(release *helmv2.HelmRelease, read ReadData) (values Values, sensitive []string, err error) {
	values = Values{}
	inline, listEntries := release.GetValues(), 0
	var total valuesSize
	if err := total.add(inline, 0); err != nil {
		return nil, nil, fmt.Errorf("spec.values: %w", err)
	}
	for i, ref := range release.Spec.ValuesFrom {
		where := fmt.Sprintf("spec.valuesFrom[%d]", i)
		object, err := read(validation.Kind{Name: ref.Kind}, ref.Name)
		data, ok := object[ref.GetValuesKey()]
		absent := !ok && (err == nil || errors.Is(err, validation.ErrNotFound))
		switch {
		case ref.Optional && absent:
			continue
		case err != nil:
			return nil, nil, fmt.Errorf("%s: %w", where, err)
		case !ok:
			return nil, nil, fmt.Errorf("%s: %s %q has no key %q; add it, or correct valuesKey", where, ref.Kind, ref.Name, ref.GetValuesKey())
		}
		added := Values{}
		if ref.TargetPath != "" {
			listEntries += entriesMadeBy(ref, string(data))
			if listEntries > maxListEntries {
				return nil, nil, fmt.Errorf("%s: %w", where, errLongLists)
			}
			// Merge shares the lists and maps that only the inline values have so far. As in Flux, a
			// path into one of those changes the inline values themselves, and survives the last merge.
			values = Merge(values, inline)
			err = cmp.Or(setPath(values, ref.TargetPath, string(data), ref.Literal), setPath(added, ref.TargetPath, string(data), ref.Literal))
		} else {
			err = manifest.Unmarshal(data, &added)
			values = Merge(values, added)
		}
		if err := total.add(added, len(data)); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", where, err)
		}
		if ref.Kind == validation.Secret.Name {
			sensitive = appendTexts(sensitive, added)
			if err != nil { // the parser's message quotes its input
				err = errors.New("it is not valid YAML or, with targetPath, a valid --set value; for plain text set literal: true")
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: key %q of %s %q: %w", where, ref.GetValuesKey(), ref.Kind, ref.Name, err)
		}
	}
	return Merge(values, inline), sensitive, nil
}

// Sensitive gives the strings to keep out of messages, if all of these values were secret.
func Sensitive(values Values) []string { return appendTexts(nil, values) }

// appendTexts adds each string and number below a value, in every form in which a template may print it.
// Which of them are too short or too common to hide is for package redact to say.
func appendTexts(list []string, value any) []string {
	switch value := value.(type) {
	case string, int64, json.Number:
		return append(list, fmt.Sprint(value))
	case float64: // YAML's numbers: a large one prints as 4.8e+09, unless it goes through int64 or toYaml
		return append(list, fmt.Sprint(value), strconv.FormatFloat(value, 'f', -1, 64))
	case Values:
		return appendTexts(list, slices.Collect(maps.Values(value)))
	case []any:
		for _, item := range value {
			list = appendTexts(list, item)
		}
	}
	return list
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

// These bound all of a release's values together. valuesFrom can name one large key any number of times.
const (
	maxValues = 16 << 20
	// maxValueCount is there because an entry of a few bytes takes hundreds once it is read.
	maxValueCount = 200_000
)

var (
	errLargeValues = fmt.Errorf("written as YAML, the values total over %d MiB; pass fewer, or nest them less deeply", maxValues>>20)
	errManyValues  = fmt.Errorf("the values have over %d entries; pass fewer, or pass a large structure as one string", maxValueCount)
)

// valuesSize adds up a release's values.
type valuesSize struct{ bytes, count int }

// add counts values that were read from so many bytes, and fails once the total is over a limit.
func (s *valuesSize) add(values Values, read int) error {
	s.bytes += max(read, manifest.WrittenSize(values))
	s.count += manifest.CountEntries(values)
	switch {
	case s.bytes > maxValues:
		return errLargeValues
	case s.count > maxValueCount:
		return errManyValues
	}
	return nil
}

// maxListEntries bounds the lists that one release's target paths make. An index of a few bytes makes a list that long.
const maxListEntries = 10_000

var (
	errLongLists = fmt.Errorf("with targetPath, the list indexes add up to over %d; write the list as YAML, or for plain text set literal: true", maxListEntries)
	// listIndexes matches those that end a key, or lead into a map.
	listIndexes = regexp.MustCompile(`(\[[+-]?\d+\])+[=.]`)
	digits      = regexp.MustCompile(`\d+`)
)

// entriesMadeBy adds up the list indexes of a target path and of its value, which can set more paths after a comma.
func entriesMadeBy(ref helmv2.ValuesReference, value string) (entries int) {
	if ref.Literal {
		value = ""
	}
	for _, indexes := range listIndexes.FindAllString(strings.ReplaceAll(ref.TargetPath+"="+value, `\`, ""), -1) {
		for _, number := range digits.FindAllString(indexes, -1) {
			index, _ := strconv.Atoi(number)          // one that overflows gives the largest int
			entries += min(index, maxListEntries) + 1 // even [0] makes an entry
		}
	}
	return entries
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
