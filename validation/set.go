package validation

import (
	"fmt"
	"slices"
	"sync"
)

// Set is a View of a fixed group of objects, laid over another view.
type Set struct {
	byRef  map[Ref]Object
	byKind map[Kind][]Object
	under  View
	// indexes holds a map from key to objects for each *Index that was asked for.
	indexes sync.Map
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
	return s.over(objects, below), err
}

// Find implements View.
func (s *Set) Find(index *Index, key string) ([]Object, error) {
	stored, _ := s.indexes.Load(index)
	groups, built := stored.(map[string][]Object)
	if !built {
		groups = map[string][]Object{}
		for _, o := range s.byKind[index.Kind] {
			if key := index.Key(o); key != "" {
				groups[key] = append(groups[key], o)
			}
		}
		s.indexes.Store(index, groups)
	}
	if s.under == nil {
		return groups[key], nil
	}
	below, err := s.under.Find(index, key)
	return s.over(slices.Clip(groups[key]), below), err
}

// Visible implements View. Whoever gave the objects knows of them.
func (s *Set) Visible(ref Ref) bool {
	return s.under == nil || s.byRef[ref] != nil || s.under.Visible(ref)
}

func (s *Set) over(objects, below []Object) []Object {
	for _, o := range below {
		if s.byRef[o.Ref()] == nil {
			objects = append(objects, o)
		}
	}
	return objects
}
