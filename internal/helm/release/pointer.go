package release

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

var (
	escapeStep   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")
)

// differences gives a pointer to each part of two values that differs.
func differences(at string, a, b any) (paths []string) {
	if reflect.DeepEqual(a, b) {
		return nil
	}
	mapA, _ := a.(map[string]any)
	mapB, _ := b.(map[string]any)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	switch {
	case mapA != nil && mapB != nil:
		for key, value := range mapB {
			paths = append(paths, differences(at+"/"+escapeStep.Replace(key), mapA[key], value)...)
		}
		for key, value := range mapA {
			if _, kept := mapB[key]; !kept && value != nil {
				paths = append(paths, at+"/"+escapeStep.Replace(key))
			}
		}
	case listA != nil && len(listA) == len(listB):
		for i := range listA {
			paths = append(paths, differences(at+"/"+strconv.Itoa(i), listA[i], listB[i])...)
		}
	default:
		paths = []string{at}
	}
	return paths
}

// copyField gives a field that into has the value that from has there, or removes it if from has none.
func copyField(into, from validation.Object, pointer string) {
	var target, source any = map[string]any(into), map[string]any(from)
	steps := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	for _, step := range steps[:len(steps)-1] {
		target, source = child(target, step), child(source, step)
	}
	last := steps[len(steps)-1]
	if child(target, last) == nil {
		return
	}
	switch value := child(source, last); target := target.(type) {
	case map[string]any:
		if target[unescapeStep.Replace(last)] = value; value == nil {
			delete(target, unescapeStep.Replace(last))
		}
	case []any:
		if index, _ := strconv.Atoi(last); value != nil {
			target[index] = value
		}
	}
}

func child(value any, step string) any {
	switch container := value.(type) {
	case map[string]any:
		return container[unescapeStep.Replace(step)]
	case []any:
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(container) {
			return container[index]
		}
	}
	return nil
}
