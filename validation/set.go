package validation

import (
	"fmt"
	"slices"
)

// Set is a View of a fixed group of objects, laid over another view.
type Set struct {
	byRef  map[Ref]Object
	byKind map[Kind][]Object
	under  View
}

// NewSet gives a view in which objects hide their namesakes in under. With a nil
// under, everything else is unknown. Of two objects with one identity, the last counts.
func NewSet(objects []Object, under View) *Set {
	s := &Set{byRef: make(map[Ref]Object, len(objects)), byKind: map[Kind][]Object{}, under: under}
	for _, o := range slices.Backward(objects) {
		if ref := o.Ref(); s.byRef[ref] == nil {
			s.byRef[ref] = o
			s.byKind[ref.Kind] = append(s.byKind[ref.Kind], o)
		}
	}
	for _, list := range s.byKind {
		slices.Reverse(list)
	}
	return s
}

// Get implements View.
func (s *Set) Get(ref Ref) (Object, error) {
	if o, ok := s.byRef[ref]; ok {
		return o, nil
	}
	if s.under == nil {
		return nil, &UnknownError{fmt.Sprintf("%s is not among the objects given", ref)}
	}
	return s.under.Get(ref)
}

// List implements View.
func (s *Set) List(kind Kind, namespace string) ([]Object, error) {
	var objects []Object
	for _, o := range s.byKind[kind] {
		if namespace == "" || o.Namespace() == namespace {
			objects = append(objects, o)
		}
	}
	if s.under == nil {
		return objects, nil
	}
	below, err := s.under.List(kind, namespace)
	for _, o := range below {
		if s.byRef[o.Ref()] == nil {
			objects = append(objects, o)
		}
	}
	return objects, err
}
