package worker

import (
	"fmt"
	"slices"
)

// Failure is an error that a job or service returned: the process is sound, and has judged its input.
//
// Only text crosses the pipes, with one exception. If a job's error wraps that of a service,
// the Failure that the parent gets wraps the service's original, so errors.Is and errors.As find it.
type Failure struct {
	Message string

	// numbers identify, to the other process, the errors of its own that this one stands for.
	numbers []int
	// causes are the errors of this process that the other one failed on.
	causes []error
}

func (f *Failure) Error() string   { return f.Message }
func (f *Failure) Unwrap() []error { return f.causes }

// Crash is a job that gave no answer: its worker ran out of time or memory, was ended
// to keep the workers within their shared budget, or died. Its input may be sound.
type Crash struct {
	Cause string
	// OverLimit is set if the job broke a limit all by itself. The same input would cost as much again.
	OverLimit bool
	// CrowdedOut is set if it broke the limit on memory only together with other jobs.
	CrowdedOut bool
}

func overLimit(format string, args ...any) *Crash {
	return &Crash{Cause: fmt.Sprintf(format, args...), OverLimit: true}
}

func (c *Crash) Error() string { return c.Cause }

// Reword gives an error with another message, which still wraps cause.
func Reword(cause error, message string) error { return &reworded{cause, message} }

type reworded struct {
	cause   error
	message string
}

func (r *reworded) Error() string { return r.message }
func (r *reworded) Unwrap() error { return r.cause }

// numbersIn finds the other process's errors among all that err wraps.
func numbersIn(err error) []int {
	switch err := err.(type) { //nolint:errorlint // this walks the whole tree, where errors.As stops at its first find
	case *Failure:
		return err.numbers
	case interface{ Unwrap() error }:
		return numbersIn(err.Unwrap())
	case interface{ Unwrap() []error }:
		var numbers []int
		for _, wrapped := range err.Unwrap() {
			numbers = slices.Concat(numbers, numbersIn(wrapped))
		}
		return numbers
	}
	return nil
}
