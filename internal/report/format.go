package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Style holds the choices that only some formats have.
type Style struct{ Colour, Verbose bool }

// Format writes a report.
type Format func(io.Writer, *Report, Style) error

var formats = map[string]Format{}

// Formats names the output formats.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Lookup gives a format by name.
func Lookup(name string) (Format, error) {
	if format, ok := formats[name]; ok {
		return format, nil
	}
	return nil, fmt.Errorf("unknown output format %q: use one of %s", name, strings.Join(Formats(), ", "))
}
