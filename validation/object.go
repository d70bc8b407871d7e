package validation

import "strings"

// Object is a Kubernetes object, or a part of one, as decoded JSON. Rules read
// this form and not Flux's Go types, because they must also judge beta API
// versions, fields newer than ours, and values that those types cannot decode.
//
// Accessors take a dotted path, and give the zero value for a field that is
// absent or of another type.
type Object map[string]any

// Kind gives the object's group and kind.
func (o Object) Kind() Kind {
	group, _, versioned := strings.Cut(o.String("apiVersion"), "/")
	if !versioned {
		group = ""
	}
	return Kind{group, o.String("kind")}
}

// Name gives metadata.name.
func (o Object) Name() string { return o.String("metadata.name") }

// Namespace gives metadata.namespace.
func (o Object) Namespace() string { return o.String("metadata.namespace") }

// Ref gives the object's identity.
func (o Object) Ref() Ref { return Ref{o.Kind(), o.Namespace(), o.Name()} }

// Has reports whether the field is set and not null.
func (o Object) Has(path string) bool { return o.value(path) != nil }

// String gives a string field.
func (o Object) String(path string) string {
	s, _ := o.value(path).(string)
	return s
}

// Bool gives a boolean field.
func (o Object) Bool(path string) bool {
	b, _ := o.value(path).(bool)
	return b
}

// Map gives a nested object.
func (o Object) Map(path string) Object {
	m, _ := o.value(path).(map[string]any)
	return m
}

// Maps gives a list of nested objects. Other items are nil, so indexes hold.
func (o Object) Maps(path string) []Object {
	items, _ := o.value(path).([]any)
	maps := make([]Object, len(items))
	for i, item := range items {
		maps[i], _ = item.(map[string]any)
	}
	return maps
}

// Strings gives a list of strings. Other items are empty, so indexes hold.
func (o Object) Strings(path string) []string {
	items, _ := o.value(path).([]any)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i], _ = item.(string)
	}
	return texts
}

// Label gives one label's value.
func (o Object) Label(key string) string {
	s, _ := o.Map("metadata.labels")[key].(string)
	return s
}

// Annotation gives one annotation's value.
func (o Object) Annotation(key string) string {
	s, _ := o.Map("metadata.annotations")[key].(string)
	return s
}

func (o Object) value(path string) any {
	for {
		key, rest, nested := strings.Cut(path, ".")
		if !nested {
			return o[key]
		}
		o, _ = o[key].(map[string]any)
		path = rest
	}
}
