package validation

import (
	"fmt"
	"strings"
)

// Severity says whether a finding refuses its object.
type Severity string

// An Error is a denial at admission and fails a check. A Warning does neither.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one violation of a rule. It never holds Secret content.
type Finding struct {
	Rule     string
	Severity Severity
	Object   Ref
	// Field is a path such as spec.dependsOn[0].name.
	Field   string
	Message string
	Fix     string
	// Cause is empty for most findings.
	Cause Cause
}

// Cause marks the faults of a schema that a caller may excuse, so that it need not read their messages.
type Cause string

// An UnknownField is one that the schema lacks. A MissingField is one that it requires.
const (
	UnknownField Cause = "unknown field"
	MissingField Cause = "missing field"
)

// String gives the finding on one line, without its object.
func (f Finding) String() string {
	return fmt.Sprintf("%s: %s [%s]. Fix: %s", f.Field, f.Message, f.Rule, f.Fix)
}

// Unchecked records that a rule could not judge an object. It is neither a pass nor a fault.
type Unchecked struct {
	Rule   string
	Object Ref
	Reason string
	// Failed is set when a read failed, as opposed to a value that cannot be known.
	Failed bool
}

// Result is what the rules say of one or more objects.
type Result struct {
	Findings  []Finding
	Unchecked []Unchecked
}

// With gives the findings of one severity.
func (r Result) With(severity Severity) Findings {
	var findings Findings
	for _, f := range r.Findings {
		if f.Severity == severity {
			findings = append(findings, f)
		}
	}
	return findings
}

// Findings is a list of findings.
type Findings []Finding

// String gives one line for each finding.
func (fs Findings) String() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}
