// Package check judges manifests without a cluster.
package check

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/penstock-dev/penstock/internal/manifest"
	"github.com/penstock-dev/penstock/internal/report"
	"github.com/penstock-dev/penstock/validation"
	"github.com/penstock-dev/penstock/validation/rules"
)

// maxFileSize is the largest file that is read.
const maxFileSize = 64 << 20

// located is an object and the file that it is in.
type located struct {
	manifest.Document

	file string
}

// Files judges the objects of some files together. "-" is stdin. What lies outside them is unchecked.
func Files(names []string, stdin io.Reader) (*report.Report, error) {
	result := report.New()
	var documents []located
	var objects []validation.Object
	for _, name := range names {
		content, err := read(name, stdin)
		if err != nil {
			return nil, err
		}
		parsed, err := manifest.Parse(content)
		if bad := new(manifest.Error); errors.As(err, &bad) {
			result.Add(report.Finding{Rule: "schema", Severity: validation.Error, Message: bad.Message, Fix: "correct the YAML", File: name, Line: bad.Line})
		}
		for _, document := range parsed {
			if o := validation.Object(document.Object); o.Has("apiVersion") && o.Has("kind") {
				documents, objects = append(documents, located{document, name}), append(objects, o)
			}
		}
	}
	view := validation.NewSet(objects, nil)
	for _, d := range documents {
		verdict := validation.Evaluate(rules.All(), validation.Request{Object: d.Object, View: view, Together: true, Placeholders: true})
		result.AddResult(verdict, func(field string) (string, int) { return d.file, d.Line(field) })
	}
	return result, nil
}

func read(name string, stdin io.Reader) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name) //nolint:gosec // the user names it
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		stdin = file
	}
	content, err := io.ReadAll(io.LimitReader(stdin, maxFileSize+1))
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s is over %d MiB; split it", name, maxFileSize>>20)
	}
	return content, err
}
