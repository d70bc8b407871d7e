package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

func init() { formats["text"] = writeText }

func writeText(w io.Writer, r *Report) error {
	var b strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "%s:%d: %s [%s] %s\n", Printable(f.File), f.Line, f.Severity, f.Rule, Printable(f.Object))
		message := f.Message
		if f.Field != "" {
			message = f.Field + ": " + message
		}
		fmt.Fprintf(&b, "  %s\n  Fix: %s\n\n", Printable(message), Printable(f.Fix))
	}
	for _, u := range r.Unchecked {
		fmt.Fprintf(&b, "unchecked: %s: %s\n", Printable(u.Object), Printable(u.Reason))
	}
	fmt.Fprintf(&b, "%s checked: %s, %s, %d unchecked\n", Count(r.Summary.Objects, "object"),
		Count(r.Summary.Errors, "error"), Count(r.Summary.Warnings, "warning"), len(r.Unchecked))
	_, err := io.WriteString(w, b.String())
	return err
}

// Count gives a number with its noun, as in "2 errors".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Printable escapes control characters, so that text from a manifest cannot drive a terminal.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
