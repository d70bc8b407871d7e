// Package chart loads, packages and renders charts. Everything that reads a chart
// runs in a worker process, and nothing here needs a cluster.
package chart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/worker"
)

const (
	chartFile  = "Chart.yaml"
	valuesFile = "values.yaml"
)

// Engine does the work, in a pool of workers.
type Engine struct {
	Workers *worker.Pool
	// Limits bounds an unpacked chart.
	Limits artifact.Limits
}

// Identity is what a chart calls itself.
type Identity struct{ Name, Version string }

// files is a chart's content, by path within the chart.
type files map[string][]byte

// packed is a chart archive as it travels to a worker.
type packed struct {
	Archive []byte
	Limits  artifact.Limits
}

// unpack takes a chart from its archive's one directory, or from its root.
func (p packed) unpack() (files, error) {
	loader.MaxDecompressedChartSize, loader.MaxDecompressedFileSize = p.Limits.Expanded, p.Limits.Expanded // for subcharts
	tree, err := artifact.Extract(p.Archive, p.Limits)
	if err != nil {
		return nil, fmt.Errorf("unpacking the chart: %w", err)
	}
	_, atRoot := tree.File(chartFile)
	content := files{}
	for name, data := range tree.All() {
		name = artifact.Confine(strings.ReplaceAll(name, `\`, "/")) // as in Helm, for a chart packaged on Windows
		if !atRoot {
			_, name, _ = strings.Cut(name, "/")
		}
		if name != "" {
			content[name] = data
		}
	}
	return content, nil
}

func (f files) load() (*chart.Chart, error) {
	var list []*loader.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(f)) {
		list = append(list, &loader.BufferedFile{Name: name, Data: bytes.TrimPrefix(f[name], []byte("\xEF\xBB\xBF"))})
	}
	c, err := loader.LoadFiles(list)
	if err != nil {
		return nil, fmt.Errorf("loading the chart: %w", err)
	}
	if v := c.Metadata.APIVersion; v != chart.APIVersionV1 && v != chart.APIVersionV2 {
		return nil, fmt.Errorf("the chart has apiVersion %q; use a version of it that has v1 or v2", v)
	}
	return c, nil
}

func (p packed) load() (*chart.Chart, error) {
	content, err := p.unpack()
	if err != nil {
		return nil, err
	}
	return content.load()
}

var inspectJob = worker.Define("helm.inspect", func(_ *worker.Link, p packed) (Identity, error) {
	c, err := p.load()
	if err != nil {
		return Identity{}, err
	}
	return Identity{c.Name(), c.Metadata.Version}, nil
})

// Inspect loads a packaged chart, and gives its name and version.
func (e Engine) Inspect(ctx context.Context, archive []byte) (Identity, error) {
	return inspectJob.Run(ctx, e.Workers, packed{archive, e.Limits})
}

// Peek reads the name and version of a chart directory, without loading the chart.
func Peek(source artifact.Files, dir string) (Identity, bool) {
	var id Identity
	name := path.Join(artifact.Confine(dir), chartFile)
	if size, isFile := artifact.SizeOf(source, name); !isFile || size >= 64<<10 {
		return id, false
	}
	data, err := artifact.Read(source, name)
	return id, err == nil && manifest.Unmarshal(data, &id) == nil
}

// ErrNoChart is a path that holds no chart.
var ErrNoChart = errors.New("no chart found")
