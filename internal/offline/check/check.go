// Package check judges manifests and whole repositories without a cluster.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/schema"
	"github.com/penstock-dev/penstock/internal/report"
	"github.com/penstock-dev/penstock/validation"
)

// Options are the flags of `penstock check`.
type Options struct {
	clusters.Options

	// CRDs are files and directories with more CRDs.
	CRDs []string
	// Base is a Git revision whose findings are left out.
	Base string
	// Server, if set, gets a dry run of every object.
	Server *kube.Client
	// ControlPlane, if set, starts an empty API server that gets a dry run of every object.
	ControlPlane StartPlane
	// Schemas are the locations of catalogues of JSON schemas.
	Schemas []string
	// Policy is a file with the GatePolicy that stands in for the rendered one.
	Policy string
	// Rules are ID=ACTION, and win over any policy.
	Rules []string
	// Workers do the rendering.
	Workers *worker.Pool
}

// checker gathers one report.
type checker struct {
	Options

	crds    []validation.Object
	library *schema.Library
	policy  *validation.GatePolicy
	actions map[string]validation.Action
	plane   *plane
	report  *report.Report
	// older gathers the findings that the base has too, so that each is counted once.
	older *report.Report
}

// Run judges each directory's clusters, and all the files together. "-" is stdin.
func Run(ctx context.Context, paths []string, stdin io.Reader, o Options) (*report.Report, error) {
	c, err := newChecker(ctx, o)
	if err != nil {
		return nil, err
	}
	defer c.plane.close()
	var files []string
	for _, name := range paths {
		info, err := os.Stat(name)
		isFile := err == nil && !info.IsDir()
		if name == "-" || isFile {
			files = append(files, name)
		} else if err := c.directory(ctx, name); err != nil {
			return nil, err
		}
	}
	if len(files) > 0 {
		if o.Base != "" {
			return nil, errors.New("--base compares directories; name the repository, not its files")
		}
		if err := c.files(ctx, files, stdin); err != nil {
			return nil, err
		}
	}
	c.report.Summary.Older = len(c.older.Findings)
	slices.SortStableFunc(c.report.Findings, func(a, b report.Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return c.report, nil
}

func newChecker(ctx context.Context, o Options) (c *checker, err error) {
	if o.Server != nil && o.ControlPlane != nil {
		return nil, errors.New("--server and --control-plane both name the API server to ask; pass one")
	}
	c = &checker{Options: o, report: report.New(), older: report.New(), plane: &plane{start: o.ControlPlane}}
	if err := c.readCRDs(); err != nil {
		return nil, fmt.Errorf("--crds: %w", err)
	}
	c.library, err = schema.OpenLibrary(o.Schemas, o.CacheDir)
	if err != nil {
		return nil, err
	}
	c.policy, err = ReadPolicy(ctx, o.Policy)
	if err != nil {
		return nil, err
	}
	c.actions, err = parseActions(o.Rules)
	return c, err
}

// serverFor gives the API server to ask about some objects, or nil.
func (c *checker) serverFor(ctx context.Context, objects []validation.Object, catalog *schema.Catalog) (*server, error) {
	switch {
	case c.Server != nil:
		return &server{Client: *c.Server}, nil
	case c.ControlPlane != nil:
		return c.plane.prepare(ctx, objects, catalog)
	}
	return nil, nil
}

func (c *checker) readCRDs() error {
	for _, root := range c.CRDs {
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			// A file that is named outright is read, whatever its extension.
			wanted := name == root || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
			if err != nil || entry.IsDir() || !wanted {
				return err
			}
			content, err := checkout.ReadFile(name)
			if err != nil {
				return err
			}
			documents, err := manifest.Parse(content)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			for _, document := range documents {
				c.crds = append(c.crds, document.Object)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(c.CRDs) > 0 && !slices.ContainsFunc(c.crds, func(o validation.Object) bool { return o.Kind() == kube.CRD }) {
		return errors.New("there is no CustomResourceDefinition there")
	}
	return nil
}

func (c *checker) directory(ctx context.Context, dir string) error {
	go schema.Warm(ctx)
	repository, err := clusters.Open(ctx, dir, c.Options.Options, c.Workers)
	if err != nil {
		return err
	}
	all, base, err := c.render(ctx, repository)
	if err != nil {
		return err
	}
	if c.Server != nil && len(all) > 1 {
		return fmt.Errorf("--server is one cluster, and %s has %d; name one entry point, such as %s", dir, len(all), all[0].Entry)
	}
	unmatched := unmatchedPatches(all)
	for _, cluster := range all {
		j := c.newJudgement(cluster, unmatched, base.clusters[cluster.Entry])
		j.assumeFluxOf(all)
		if err := c.cluster(ctx, j); err != nil {
			return err
		}
	}
	return c.unreached(ctx, repository, all, base)
}

func (c *checker) cluster(ctx context.Context, j *judgement) error {
	var own []validation.Object
	for _, o := range j.cluster.Objects() {
		if o.Target == "" {
			own = append(own, o.Object)
		}
	}
	server, err := c.serverFor(ctx, own, j.targets[""].catalog)
	if err != nil {
		return err
	}
	verdicts, err := j.run(ctx, server)
	if err != nil {
		return err
	}
	c.report.Summary.Clusters = append(c.report.Summary.Clusters, j.cluster.Entry)
	c.report.Summary.Objects += len(j.cluster.Objects())
	if len(j.cluster.Objects())+len(verdicts.findings)+len(verdicts.unchecked) == 0 {
		c.report.AddUnchecked(j.cluster.Entry, "it holds no manifests; name a repository, or a directory of YAML files")
	}
	for _, f := range verdicts.findings {
		// The base gets no dry run. An empty server says the same of the same object.
		isOlderRefusal := f.Rule == ruleid.ServerRefused && c.ControlPlane != nil && j.base.hasAsItIs(f.object)
		c.add(f.Finding, j.base.has(f) || j.base.failsOnFileOf(f) || j.base.hid(f, j) || isOlderRefusal)
	}
	for _, u := range j.cluster.Units {
		if u.Fault != nil && j.base.failsToo(u) {
			name := j.cluster.Entry
			if u.Owner != nil {
				name = u.Owner.Ref().String()
			}
			hidden := "what it applies"
			if u.IsSalvaged() {
				hidden = strings.Join(u.Omitted, " or ")
			}
			c.report.AddUnchecked(name, "its build fails in the base too, so a change to "+hidden+" is not checked")
		}
	}
	for _, u := range verdicts.unchecked {
		c.report.AddUnchecked(u.Object, u.Reason)
	}
	return nil
}

func (c *checker) add(f report.Finding, isOlder bool) {
	if isOlder {
		c.older.Add(f)
	} else {
		c.report.Add(f)
	}
}

// unreached reports on the files that no cluster applies.
func (c *checker) unreached(ctx context.Context, repository *clusters.Repository, all []*clusters.Cluster, base revision) error {
	rest, err := repository.Unreached(ctx, all)
	if err != nil {
		return err
	}
	c.report.Summary.Unreached = new(rest.Files + *cmp.Or(c.report.Summary.Unreached, new(0)))
	for _, file := range rest.Kustomizations {
		c.report.AddUnchecked(file, "no cluster reaches it; to judge it, name its directory")
	}
	var older clusters.Unreached
	if len(rest.Faults) > 0 && base.repository != nil {
		older, err = base.repository.Unreached(ctx, base.rendered)
	}
	for _, fault := range rest.Faults {
		if base.repository != nil && repository.IsNewlyUnreadable(fault.At.File, base.repository) {
			fault.Severity = validation.Error
		}
		f, isKept := c.looseTarget(nil).weigh(fault.Finding)
		isOlder := slices.ContainsFunc(older.Faults, func(old clusters.Fault) bool { return old.At.File == fault.At.File && old.Message == f.Message })
		if isKept {
			c.add(report.Finding{Rule: f.Rule, Severity: f.Severity, Message: f.Message, Fix: f.Fix, File: fault.At.File, Line: fault.At.Line}, isOlder)
		}
	}
	return err
}
