package validation

import (
	"errors"
	"strings"
	"time"
)

// Subject is what a rule sees of the object under judgement, and where it reports.
type Subject struct {
	Object Object
	// Old is the stored object that this one replaces, or nil.
	Old Object
	// Defaulted is set when the API server has filled in the CRD's defaults.
	Defaulted bool
	// Together is set when every object of the view is being judged, so a fault
	// that two objects share needs reporting on only one.
	Together bool
	// Complete is set when nothing is still to come, so a missing neighbour stays missing.
	Complete bool
	// ErrorsOnly is set when nobody reads warnings, so they are not worth a read.
	ErrorsOnly bool
	// Render is nil unless the object comes from a rendered repository.
	Render *Render
	// Policy is the policy in force. It is never nil.
	Policy *GatePolicy
	Server Server
	Now    time.Time
	// Patience is how long a rule may wait for CPU that it shares, or zero for no limit.
	Patience time.Duration

	rule         *Rule
	view         View
	placeholders bool
	consulted    bool
	faults       []fault
	unchecked    []Unchecked
}

type fault struct {
	Finding
	// dependent is set when the rule had consulted another object before it reported.
	dependent bool
}

// Fault reports a violation, which gets the rule's action. The message must be
// the same for the same fault, since that is how an update's older faults are told.
func (s *Subject) Fault(field, message, fix string) { s.report(Error, field, message, fix) }

// Warn reports a doubt, which never denies.
func (s *Subject) Warn(field, message, fix string) { s.report(Warning, field, message, fix) }

func (s *Subject) report(severity Severity, field, message, fix string) {
	if !s.Known(field) {
		return
	}
	f := Finding{Rule: s.rule.ID, Severity: severity, Object: s.Object.Ref(), Field: field, Message: message, Fix: fix}
	s.faults = append(s.faults, fault{f, s.consulted})
}

// Unchecked reports that the rule could not reach a verdict.
func (s *Subject) Unchecked(reason string) {
	s.unchecked = append(s.unchecked, Unchecked{Rule: s.rule.ID, Object: s.Object.Ref(), Reason: reason})
}

// Known reports whether a field has its final value, and records it as unchecked if not.
func (s *Subject) Known(field string) bool {
	if s.Unresolved(s.Object.String(field)) {
		s.Unchecked(field + " holds a variable whose value is not known here")
		return false
	}
	return true
}

// Unresolved reports whether text holds a variable that is still to be substituted.
func (s *Subject) Unresolved(text string) bool {
	return s.placeholders && strings.Contains(text, "${")
}

// Get reads a neighbour. With a nil object, missing says that it is known not to
// exist; otherwise the rule has been recorded as unchecked.
func (s *Subject) Get(ref Ref) (object Object, missing bool) {
	s.consulted = true
	object, err := s.view.Get(ref)
	if errors.Is(err, ErrNotFound) {
		return nil, true
	}
	s.noteError(err)
	return object, false
}

// List reads neighbours. If it cannot, the rule is recorded as unchecked.
func (s *Subject) List(kind Kind, namespace string) []Object {
	s.consulted = true
	objects, err := s.view.List(kind, namespace)
	s.noteError(err)
	return objects
}

// Find reads the neighbours that have a key. If it cannot, the rule is recorded as unchecked.
func (s *Subject) Find(index *Index, key string) []Object {
	s.consulted = true
	objects, err := s.view.Find(index, key)
	s.noteError(err)
	return objects
}

// Visible reports whether a message may tell of an object.
func (s *Subject) Visible(ref Ref) bool {
	return ref.Namespace == s.Object.Namespace() || s.view.Visible(ref)
}

// Mention names a neighbour in a message, unless its reader may not learn of it.
func (s *Subject) Mention(ref Ref) string {
	if s.Visible(ref) {
		return ref.String()
	}
	return "a " + ref.Kind.Name + " in another namespace"
}

func (s *Subject) noteError(err error) {
	if err == nil {
		return
	}
	var unknown *UnknownError
	s.unchecked = append(s.unchecked, Unchecked{s.rule.ID, s.Object.Ref(), err.Error(), !errors.As(err, &unknown)})
}
