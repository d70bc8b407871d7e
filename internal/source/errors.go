package source

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// AuthError is a credential that cannot be used or that the server refused.
type AuthError struct{ Err error }

func (e *AuthError) Error() string { return e.Err.Error() }
func (e *AuthError) Unwrap() error { return e.Err }

// During names the step that failed. If ctx has ended, that is the cause, whatever a closed socket said.
func During(ctx context.Context, step string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return fmt.Errorf("%s: %w", step, err)
}

// Excerpt gives the start of what a server said, on one line, fit for a status.
func Excerpt(r io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(r, 300))
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(string(text), ""), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r)
	}), " ")
}
