package report

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/penstock-dev/penstock/validation"
)

func init() { formats["junit"] = writeJUnit }

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit makes a failed case of each error, a passed one of each warning, and a skipped one of what is unchecked.
func writeJUnit(w io.Writer, r *Report, _ Style) error {
	cases := []junitCase{{Class: "penstock", Name: "summary", Output: r.summary()}}
	for _, f := range r.Findings {
		c := junitCase{Class: f.Rule, Name: f.text(), File: f.File, Line: f.Line, Output: f.text() + "\nFix: " + Printable(f.Fix)}
		if f.Severity == validation.Error {
			c.Failure, c.Output = &junitMessage{Printable(f.Message), c.Output}, ""
		}
		cases = append(cases, c)
	}
	for _, u := range r.Unchecked {
		cases = append(cases, junitCase{Class: "unchecked", Name: Printable(u.Object + ": " + u.Reason), Skipped: &junitMessage{Message: Printable(u.Reason)}})
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: junitSuite{"penstock", len(cases), r.Summary.Errors, len(r.Unchecked), cases}}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
