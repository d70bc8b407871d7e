// Package assemble does an ArtifactGenerator's copies, for its reconciler and for `check`.
package assemble

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/flux/generator"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/render/chart"
)

// Origin is the file of a source that a file of an artifact is a copy of.
type Origin struct{ Alias, Name string }

// Assembly is one artifact's files.
type Assembly struct {
	Files *artifact.Tree
	// Origins lacks the files that were merged or extracted.
	Origins map[string]Origin

	limits artifact.Limits
}

// leftOut is what Flux puts in no artifact by default: images, archives, and the files of Git and CI.
var leftOut = sourceignore.NewDefaultMatcher(nil, nil)

// Build runs an artifact's copies in order. sources is by alias.
func Build(copies []generatorv1.CopyOperation, sources map[string]artifact.Files, limits artifact.Limits) (*Assembly, error) {
	a := &Assembly{Files: artifact.NewTree(limits), Origins: map[string]Origin{}, limits: limits}
	for _, operation := range copies {
		if err := a.run(operation, sources); err != nil {
			return nil, fmt.Errorf("copying %s to %s: %w", operation.From, operation.To, err)
		}
	}
	return a, nil
}

func (a *Assembly) run(operation generatorv1.CopyOperation, sources map[string]artifact.Files) error {
	alias, pattern := generator.SplitAlias(operation.From)
	_, to := generator.SplitAlias(operation.To)
	c := copier{Assembly: a, CopyOperation: operation, alias: alias, source: sources[alias], to: artifact.Confine(to)}
	if c.source == nil {
		return fmt.Errorf("no source has the alias %q", alias)
	}
	switch operation.Strategy {
	case "", generatorv1.OverwriteStrategy, generatorv1.MergeStrategy, generatorv1.ExtractStrategy:
	default:
		return fmt.Errorf("the strategy %s is not supported by Penstock", operation.Strategy)
	}
	for _, glob := range append([]string{pattern}, operation.Exclude...) {
		if hasManyForms(glob) {
			return fmt.Errorf("the braces of %.100q give over %d alternatives; use fewer, or a *", glob, maxForms)
		}
	}
	if isGlob(pattern) {
		return c.copyMatches(artifact.Confine(pattern))
	}
	return c.copyPath(artifact.Confine(pattern))
}

// maxForms bounds the alternatives of a pattern such as {a,b}/{c,d}. Each is tried on each file.
const maxForms = 1024

func hasManyForms(glob string) bool {
	forms := 1
	for _, choices := range strings.Split(glob, "{")[1:] {
		if forms *= strings.Count(choices, ",") + 1; forms > maxForms {
			return true
		}
	}
	return false
}

// add copies in a file, and forgets the origin of any that it replaces.
func (a *Assembly) add(source artifact.Files, from, to string) error {
	delete(a.Origins, to)
	if leftOut.Match(strings.Split(to, "/"), false) {
		return nil
	}
	return a.Files.Copy(source, from, to)
}

func isTarball(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

func (a *Assembly) extract(source artifact.Files, tarball, dir string) error {
	archive, err := artifact.Read(source, tarball)
	if err != nil {
		return err
	}
	files, err := artifact.Extract(archive, a.limits)
	if err != nil {
		return err
	}
	for _, name := range files.Names() {
		if err := a.add(files, name, path.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// maxMerged caps two files that are merged. They are parsed in the main process, at some fifty times their size.
const maxMerged = 2 << 20

// maxWritten caps the result of a merge, which aliases and indentation make larger than its parts.
const maxWritten = 8 * maxMerged

// merge lays one YAML file over another, as Helm does with values.
func merge(lower, upper []byte) ([]byte, error) {
	defer manifest.AwaitTurn(len(lower) + len(upper))()
	merged := map[string]any{}
	for _, content := range [][]byte{lower, upper} {
		if err := manifest.Guard(content); err != nil {
			return nil, err
		}
		// This decoder, like Helm's, takes yes and off for booleans.
		decoder := kyaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest.Text(content)))
		for {
			var document map[string]any
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return nil, err
			}
			merged = chart.Merge(merged, document)
		}
	}
	if manifest.WrittenSize(merged) > maxWritten {
		return nil, artifact.OverLimit("the result would be over %d MiB; nest less deeply, or use the strategy Overwrite", maxWritten>>20)
	}
	return yaml.Marshal(merged)
}
