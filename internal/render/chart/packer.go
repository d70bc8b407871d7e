package chart

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/ignore"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/worker"
)

// maxLocalDepth bounds a chain of file:// dependencies, and so ends a cycle.
const maxLocalDepth = 10

var packageJob = worker.Define("helm.package", func(link *worker.Link, o order) (outcome, error) {
	p := &packer{order: o, link: link}
	packaged, err := p.pack()
	if err != nil && p.failedPart != "" {
		return outcome{FailedPart: p.failedPart, Failure: err.Error()}, nil // an error would lose its type on the way
	}
	return outcome{Packaged: packaged, Missing: p.missing}, err
})

// packer is the worker's side of one build.
type packer struct {
	order

	link    *worker.Link
	missing []Dependency
	// failedPart is set with an error that is not in the chart itself.
	failedPart Part
}

func (p *packer) pack() (result Packaged, err error) {
	var content files
	if p.Chart.Archive != nil {
		content, err = p.Chart.unpack()
	} else {
		content, err = p.directory(p.Path, 0)
	}
	if err != nil || len(p.missing) > 0 {
		return result, err
	}
	result.ValuesFiles, err = p.mergeValues(content)
	if err != nil {
		p.failedPart = ValuesFiles
		return result, err
	}
	if err := stampVersion(content, p.VersionMetadata); err != nil {
		return result, err
	}
	c, err := content.load()
	if err != nil {
		return result, err
	}
	result.Identity = Identity{c.Name(), c.Metadata.Version}
	if p.Chart.Archive != nil && len(p.ValuesFiles) == 0 && p.VersionMetadata == "" {
		result.Archive = p.Chart.Archive
		return result, nil
	}
	tree := artifact.NewTree(p.Chart.Limits)
	for name, data := range content {
		if err := tree.Add(c.Name()+"/"+name, data, false); err != nil {
			return result, err
		}
	}
	result.Archive, err = tree.Archive()
	return result, err
}

// directory reads a chart of the source, and adds the dependencies that it lacks.
func (p *packer) directory(dir string, depth int) (files, error) {
	if depth > maxLocalDepth {
		return nil, fmt.Errorf("file:// dependencies nest over %d deep at %q; look for a cycle", maxLocalDepth, dir)
	}
	content, err := readPath.Call(p.link, dir)
	if err != nil {
		return nil, err
	}
	if archive, isFile := content["."]; isFile {
		return packed{archive, p.Chart.Limits}.unpack()
	}
	if err := dropIgnored(content); err != nil {
		return nil, err
	}
	c, err := content.load()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	wanted := c.Metadata.Dependencies
	if c.Lock != nil {
		wanted = c.Lock.Dependencies
	}
	for i, d := range wanted {
		if d == nil || slices.ContainsFunc(c.Dependencies(), func(held *chart.Chart) bool { return held.Name() == d.Name }) {
			continue
		}
		local, isLocal := strings.CutPrefix(d.Repository, "file://")
		remote := Dependency{d.Repository, d.Name, d.Version}
		switch archive, fetched := p.Fetched[remote]; {
		case isLocal:
			sub, err := p.directory(artifact.Confine(path.Join(dir, local)), depth+1)
			if err == nil {
				err = checkVersion(d, sub)
			}
			if err != nil {
				p.failedPart = Dependencies
				return nil, err
			}
			for name, data := range sub {
				content[path.Join("charts", path.Base(d.Name), name)] = data
			}
		case !strings.Contains(d.Repository, "://"):
			p.failedPart = Dependencies
			return nil, fmt.Errorf("the dependency %q is not in the charts directory, and its repository %q is not a URL; write the URL", d.Name, d.Repository)
		case fetched:
			if !slices.ContainsFunc(wanted[:i], func(other *chart.Dependency) bool {
				return other != nil && other.Name == d.Name && other.Version == d.Version
			}) {
				content[fmt.Sprintf("charts/%s-%d.tgz", path.Base(d.Name), i)] = archive
			}
		case !slices.Contains(p.missing, remote):
			p.missing = append(p.missing, remote)
		}
	}
	return content, nil
}

// checkVersion fails if a local chart is not of a version that its dependant asks for.
func checkVersion(d *chart.Dependency, content files) error {
	var found chart.Metadata
	if err := yaml.Unmarshal(content[chartFile], &found); err != nil {
		return fmt.Errorf("the dependency %q: %w", d.Name, err)
	}
	if d.Version != "" && !chartutil.IsCompatibleRange(d.Version, found.Version) {
		return fmt.Errorf("the dependency %q has version %s, and not %s; correct Chart.yaml, and Chart.lock if there is one", d.Name, found.Version, d.Version)
	}
	return nil
}

// kindOnly is all that Helm's ignore rules ask of a file.
type kindOnly struct {
	fs.FileInfo

	dir bool
}

func (k kindOnly) IsDir() bool { return k.dir }

func dropIgnored(content files) error {
	rules, err := ignore.Parse(bytes.NewReader(content[ignore.HelmIgnore]))
	if err != nil {
		return fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	for name := range content {
		for at := name; at != "."; at = path.Dir(at) {
			if rules.Ignore(at, kindOnly{dir: at != name}) {
				delete(content, name)
			}
		}
	}
	return nil
}

func (p *packer) mergeValues(content files) (found []string, err error) {
	merged := Values{}
	for _, name := range p.ValuesFiles {
		data, ok := content[artifact.Confine(name)]
		if p.InSource {
			file, err := readPath.Call(p.link, artifact.Confine(name))
			if err != nil {
				return nil, err
			}
			data, ok = file["."]
		}
		if !ok && p.IgnoreMissingValuesFiles {
			continue
		} else if !ok {
			return nil, fmt.Errorf("the values file %q does not exist; correct valuesFiles, or set ignoreMissingValuesFiles", name)
		}
		var values Values
		if err := manifest.Unmarshal(data, &values); err != nil {
			return nil, fmt.Errorf("the values file %q: %w", name, err)
		}
		merged, found = Merge(merged, values), append(found, name)
	}
	if len(p.ValuesFiles) > 0 { // as in Flux, even if all of them are missing
		content[valuesFile], err = yaml.Marshal(merged)
	}
	return found, err
}

func stampVersion(content files, metadata string) (err error) {
	if metadata == "" {
		return nil
	}
	var description chart.Metadata
	if err := yaml.Unmarshal(content[chartFile], &description); err != nil {
		return fmt.Errorf("%s: %w", chartFile, err)
	}
	description.Version, err = WithMetadata(description.Version, metadata)
	if err != nil {
		return err
	}
	content[chartFile], err = yaml.Marshal(description)
	return err
}
