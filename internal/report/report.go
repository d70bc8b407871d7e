// Package report prints findings. Each output format is one file that registers itself.
package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

// Report is the outcome of a check. Its JSON form is a public contract.
type Report struct {
	Findings  []Finding   `json:"findings"`
	Unchecked []Unchecked `json:"unchecked"`
	Summary   Summary     `json:"summary"`
}

// Finding is a rule's finding with its place in a file.
type Finding struct {
	Rule     string              `json:"rule"`
	Severity validation.Severity `json:"severity"`
	Object   string              `json:"object"`
	Field    string              `json:"field"`
	Message  string              `json:"message"`
	Fix      string              `json:"fix"`
	File     string              `json:"file"`
	Line     int                 `json:"line"`
}

// Unchecked is something that could not be judged.
type Unchecked struct {
	Object string `json:"object"`
	Reason string `json:"reason"`
}

// Summary counts what was judged and found.
type Summary struct {
	Objects  int `json:"objects"`
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
}

// New gives an empty report.
func New() *Report { return &Report{Findings: []Finding{}, Unchecked: []Unchecked{}} }

// Add records a finding.
func (r *Report) Add(f Finding) {
	r.Findings = append(r.Findings, f)
	if f.Severity == validation.Error {
		r.Summary.Errors++
	} else {
		r.Summary.Warnings++
	}
}

// AddResult records the verdict on one object. locate gives the place of a field.
func (r *Report) AddResult(result validation.Result, locate func(field string) (file string, line int)) {
	r.Summary.Objects++
	for _, f := range result.Findings {
		file, line := locate(f.Field)
		r.Add(Finding{f.Rule, f.Severity, f.Object.String(), f.Field, f.Message, f.Fix, file, line})
	}
	for _, u := range result.Unchecked {
		r.Unchecked = append(r.Unchecked, Unchecked{u.Object.String(), u.Reason})
	}
}

// Format writes a report.
type Format func(io.Writer, *Report) error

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
