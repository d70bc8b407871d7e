package validation

import "errors"

// View gives read-only access to the neighbours of an object. Callers must not
// change what it returns.
type View interface {
	// Get gives one object, ErrNotFound, an *UnknownError, or the error of a failed read.
	Get(Ref) (Object, error)
	// List gives the objects of a kind in a namespace, or in all for "".
	List(kind Kind, namespace string) ([]Object, error)
	// Find gives the objects that have a key in an index.
	Find(index *Index, key string) ([]Object, error)
	// Visible reports whether whoever reads the findings may learn of an object.
	Visible(Ref) bool
}

// Index groups the objects of a kind by a key, so that a rule finds its few
// neighbours without reading them all. Views tell indexes apart by address.
type Index struct {
	Kind Kind
	// Key gives "" for an object that is in no group.
	Key func(Object) string
}

// ErrNotFound is a View's answer for an object that is known not to exist.
var ErrNotFound = errors.New("not found")

// UnknownError is a View's answer for something that lies outside it.
type UnknownError struct{ Reason string }

func (e *UnknownError) Error() string { return e.Reason }
