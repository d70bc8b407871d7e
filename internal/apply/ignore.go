package apply

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

// yield leaves the field at a JSON pointer to others. If another applier owns
// it, the body lets go of it. Otherwise the body repeats the live value, since
// an apply that dropped a field of its own would remove it.
func yield(body, live validation.Object, pointer string) {
	steps := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	parent, last := descend(map[string]any(body), steps[:len(steps)-1]), steps[len(steps)-1]
	value := descend(map[string]any(live), steps)
	if descend(parent, []string{last}) == nil {
		return
	}
	switch parent := parent.(type) {
	case map[string]any:
		if parent[last] = value; value == nil || appliedByOther(live, steps) {
			delete(parent, last)
		}
	case []any:
		if index, _ := strconv.Atoi(last); value != nil {
			parent[index] = value
		}
	}
}

func descend(value any, steps []string) any {
	for _, step := range steps {
		switch container := value.(type) {
		case map[string]any:
			value = container[step]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(container) {
				return nil
			}
			value = container[index]
		default:
			return nil
		}
	}
	return value
}

// appliedByOther reports whether another manager's apply owns a whole field.
// Part of a field is not enough: the rest would be removed.
func appliedByOther(live validation.Object, steps []string) bool {
	return slices.ContainsFunc(live.Maps("metadata.managedFields"), func(entry validation.Object) bool {
		if entry.String("operation") != "Apply" || entry.String("manager") == Manager {
			return false
		}
		fields := map[string]any(entry.Map("fieldsV1"))
		for i, step := range steps {
			if item, inList := descend(map[string]any(live), steps[:i+1]).(map[string]any); inList && fields["f:"+step] == nil {
				fields = fieldsOfItem(fields, item)
			} else {
				fields, _ = fields["f:"+step].(map[string]any)
			}
		}
		return fields != nil && len(fields) == 0
	})
}

// fieldsOfItem finds the entry, such as k:{"name":"app"}, that stands for a list's item.
func fieldsOfItem(fields, item map[string]any) map[string]any {
	for name, below := range fields {
		var key map[string]json.RawMessage
		if text, ok := strings.CutPrefix(name, "k:"); !ok || json.Unmarshal([]byte(text), &key) != nil {
			continue
		}
		matches := true
		for field, want := range key {
			got, err := json.Marshal(item[field])
			matches = matches && err == nil && string(got) == string(want)
		}
		if owned, ok := below.(map[string]any); ok && matches {
			return owned
		}
	}
	return nil
}
