package rules

import (
	"fmt"
	"maps"
	"slices"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/validation"
)

// secret is a Secret or ConfigMap that the subject names.
type secret struct {
	subject *validation.Subject
	// field is where the subject names it.
	field  string
	object validation.Object
	data   map[string]validation.SecretValue
}

// secretAt reads the Secret that a field names. It gives nil if there is none to judge.
func secretAt(s *validation.Subject, field string) *secret {
	return dataAt(s, validation.Secret, field, s.Object.String(field))
}

func dataAt(s *validation.Subject, kind validation.Kind, field, name string) *secret {
	if name == "" || !resolved(s, field, name) {
		return nil
	}
	object, _ := s.Get(validation.Ref{Kind: kind, Namespace: s.Object.Namespace(), Name: name})
	if object == nil {
		return nil
	}
	return &secret{s, field, object, flux.WrittenData(object)}
}

// has reports whether any of the keys has a value, readable or not.
func (c *secret) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return !c.data[key].Empty() })
}

func (c *secret) keys() []string { return slices.Sorted(maps.Keys(c.data)) }

// value gives an entry, unless its content cannot be known.
func (c *secret) value(key string) (content []byte, known bool) {
	entry := c.data[key]
	if entry.Opaque == "" && c.subject.Unresolved(string(entry.Bytes)) {
		entry.Opaque = "it holds a variable"
	}
	if entry.Opaque != "" {
		c.subject.Unchecked(fmt.Sprintf("%s in %s cannot be read: %s", key, c, entry.Opaque))
		return nil, false
	}
	return entry.Bytes, true
}

func (c *secret) String() string { return fmt.Sprintf("%s %q", c.object.Kind().Name, c.object.Name()) }

func (c *secret) fault(cause, fix string) {
	c.subject.Fault(c.field, fmt.Sprintf("in %s, %s", c, cause), fix)
}

func (c *secret) warn(cause, fix string) {
	c.subject.Warn(c.field, fmt.Sprintf("in %s, %s", c, cause), fix)
}
