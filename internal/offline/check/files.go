package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/flux/redact"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/giturl"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/schema"
	"github.com/penstock-dev/penstock/internal/offline/vap"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/internal/report"
	"github.com/penstock-dev/penstock/validation"
	"github.com/penstock-dev/penstock/validation/rules"
)

// located is an object and the file that it is in.
type located struct {
	manifest.Document

	file string
	// lines is nil for a file that must not be quoted.
	lines []string
}

func (l located) finding(f validation.Finding, line int) report.Finding {
	placed := report.Finding{Rule: f.Rule, Severity: f.Severity, Field: f.Field, Message: f.Message, Fix: f.Fix, File: l.file, Line: line}
	if l.Object != nil {
		placed.Object = validation.Object(l.Object).Ref().String()
	}
	if line <= len(l.lines) && f.Object.Kind != validation.Secret {
		placed.Source = giturl.Redact(l.lines[line-1])
	}
	return placed
}

// files judges the objects of some files together. What lies outside them is unchecked.
func (c *checker) files(ctx context.Context, names []string, stdin io.Reader) error {
	var documents []located
	var objects []validation.Object
	for _, name := range names {
		found, err := c.parse(name, stdin)
		if err != nil {
			return err
		}
		for _, d := range found {
			documents, objects = append(documents, d), append(objects, d.Object)
		}
	}
	t := c.looseTarget(objects)
	server, err := c.serverFor(ctx, objects, t.catalog)
	if err != nil {
		return err
	}
	for _, d := range documents {
		if err := c.document(ctx, t, server, d); err != nil {
			return err
		}
	}
	return nil
}

// looseTarget is for objects that are no cluster's.
func (c *checker) looseTarget(objects []validation.Object) *target {
	view := validation.NewSet(objects, outside{})
	return &target{view: view, catalog: c.newCatalog(objects), policies: vap.New(objects, view), policy: c.policyFor(view)}
}

// addLoose reports a fault of a file that no rule has weighed.
func (c *checker) addLoose(l located, f validation.Finding, line int) {
	if f, isKept := c.looseTarget(nil).weigh(f); isKept {
		c.report.Add(l.finding(f, line))
	}
}

func (c *checker) document(ctx context.Context, t *target, server *server, d located) error {
	written := validation.Object(d.Object)
	o := &clusters.Rendered{
		Object: written, Unit: &clusters.Unit{}, Marks: flux.MarksOf(nil, kube.Unstructured(written).GetAnnotations()),
		Trace: kustomize.Trace{Placeholders: strings.Contains(fmt.Sprint(written), "${")},
	}
	faults, unchecked := t.conform(ctx, o)
	for i, f := range faults {
		if f.Cause == validation.MissingField {
			faults[i].Fix += "; or, if this file is a patch, check its kustomization's directory"
		}
	}
	if server != nil && !slices.ContainsFunc(faults, spoilsTheObject) {
		o.Object = inNamespace(written, t.catalog)
		refusals, reason, err := server.dryRun(ctx, o, t)
		if err != nil {
			return err
		}
		faults = append(faults, refusals...)
		if reason != "" {
			unchecked = append(unchecked, reason)
		}
	}
	result := validation.Evaluate(rules.All(), validation.Request{
		Object: written, View: t.view, Policy: t.policy, Render: &validation.Render{Faults: faults}, Together: true, Placeholders: true,
	})
	c.report.Summary.Objects++
	for _, f := range withoutEchoes(result.Findings) {
		c.report.Add(d.finding(f, d.Line(f.Field)))
	}
	for _, twice := range d.Duplicates() {
		c.addLoose(d, validation.Finding{Rule: ruleid.Schema, Object: written.Ref(), Message: twice.Message, Fix: "remove one"}, twice.Line)
	}
	for _, u := range result.Unchecked {
		unchecked = append(unchecked, u.Reason)
	}
	for _, reason := range unchecked {
		c.report.AddUnchecked(written.Ref().String(), reason)
	}
	return nil
}

// inNamespace gives an object with no namespace the one that kubectl would.
func inNamespace(o validation.Object, catalog *schema.Catalog) validation.Object {
	namespaced, known := catalog.Scope(o)
	clusterScoped := known && !namespaced
	if o.Namespace() != "" || clusterScoped || !o.Has("metadata.name") {
		return o
	}
	placed, metadata := maps.Clone(o), maps.Clone(o.Map("metadata"))
	placed["metadata"], metadata["namespace"] = map[string]any(metadata), "default"
	return placed
}

func (c *checker) parse(name string, stdin io.Reader) ([]located, error) {
	read := checkout.ReadFile
	if name == "-" {
		read = func(string) ([]byte, error) { return checkout.Read("the input", stdin) }
	}
	content, err := read(name)
	if err != nil {
		return nil, err
	}
	file := located{file: filepath.ToSlash(filepath.Clean(name))}
	if f, found := clusters.Misread(content); found {
		c.addLoose(file, f, 1)
	}
	if !redact.MayHoldSecrets(content) {
		file.lines = manifest.Lines(content)
	}
	parsed, err := manifest.Parse(content)
	if bad := new(manifest.Error); errors.As(err, &bad) {
		c.addLoose(file, validation.Finding{Rule: ruleid.Schema, Message: bad.Message, Fix: "correct the YAML"}, max(bad.Line, 1))
	}
	var documents []located
	for _, document := range parsed {
		if o := validation.Object(document.Object); o.Has("apiVersion") && o.Has("kind") && o.Kind().Group != "kustomize.config.k8s.io" {
			documents = append(documents, located{document, file.file, file.lines})
		}
	}
	if len(documents) == 0 && err == nil {
		c.report.AddUnchecked(file.file, "it holds no Kubernetes object; to build a kustomization, name its directory")
	}
	return documents, nil
}
