package kustomize

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/flux/redact"
	"github.com/penstock-dev/penstock/internal/kube"
)

// Inspect asks for a render that goes as far as it can and says where things came
// from. Objects keep the form that they were written in, a fault is part of the
// result, and without Remotes, remote resources are left out.
type Inspect struct {
	// OpenVariables is set if any variable may be defined where we cannot see. An undefined one then stays as ${NAME}.
	OpenVariables bool
}

// Inspection is what an inspecting render learns of the whole.
type Inspection struct {
	// Read lists the source's files in the order of first reading.
	Read []string
	// Remotes are the URLs of remote bases, and Skipped those of them that were not fetched.
	Remotes, Skipped []string
	// Unreachable is set if the render needed a remote that it did not get.
	Unreachable bool
	// Failure says why there are no objects.
	Failure string
}

// Trace is what an inspecting render learns of one object.
type Trace struct {
	// Origin is the file that holds the object or its generator. It is empty for a remote one.
	Origin string
	// Undefined are the variables that have no value. They stay as ${NAME}.
	Undefined []string
	// Placeholders is set if any ${NAME} stands for a value that is not known.
	Placeholders bool
	// Fault says why substitution failed. The object is then as it was before.
	Fault string
}

func (b *buildFS) noteRead(name string) {
	if name, inSource := strings.CutPrefix(name, sourceRoot+"/"); b.inspection != nil && inSource && !slices.Contains(b.inspection.Read, name) {
		b.inspection.Read = append(b.inspection.Read, name)
	}
}

// noteFetch records that a remote that the render needs could not be had.
func (b *buildFS) noteFetch(err error) {
	if err != nil && b.inspection != nil {
		b.inspection.Unreachable = true
	}
}

// noteRemote records a URL that the render refers to.
func (b *buildFS) noteRemote(address string) {
	i := b.inspection
	if i == nil || slices.Contains(i.Remotes, address) {
		return
	}
	i.Remotes = append(i.Remotes, address)
	if b.offline {
		i.Skipped = append(i.Skipped, address)
	}
}

// dropRemoteResources lets the rest be judged. A remote component may change the rest, so is never dropped.
func (b *buildFS) dropRemoteResources(k *types.Kustomization) (dropped bool) {
	if !b.offline {
		return false
	}
	skip := func(entry string) bool {
		base, isBase := parseBase(entry)
		switch {
		case isBase && (!base.mayBeFile || base.Ref != ""):
			b.noteRemote(base.URL)
		case strings.Contains(entry, "://"):
			b.noteRemote(entry)
		default:
			return false
		}
		dropped = true
		return true
	}
	k.Resources, k.Bases = slices.DeleteFunc(k.Resources, skip), slices.DeleteFunc(k.Bases, skip) //nolint:staticcheck // users still write it
	if dropped && len(k.Resources) == 0 {
		k.Resources, k.MetaData = nil, &types.ObjectMeta{Name: "remote"} // kustomize refuses an empty file
	}
	return dropped
}

// blankRemoteFiles puts a comment in place of each file that a ConfigMap takes from a URL, as dashboards often do.
// One such file would else keep all of the render out of sight.
func (b *buildFS) blankRemoteFiles(k *types.Kustomization) (blanked bool) {
	if !b.offline {
		return false
	}
	for i := range k.ConfigMapGenerator {
		sources := &k.ConfigMapGenerator[i].KvPairSources
		var local []string
		for _, entry := range sources.FileSources {
			key, address, isRenamed := strings.Cut(entry, "=")
			if !isRenamed {
				key, address = path.Base(entry), entry
			}
			if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
				local = append(local, entry)
				continue
			}
			b.noteRemote(address)
			// The digest lets a diff show that the address has changed, and does not show a password in it.
			sources.LiteralSources = append(sources.LiteralSources, fmt.Sprintf("%s=# not fetched: %.4x", key, sha256.Sum256([]byte(address))))
			blanked = true
		}
		sources.FileSources = local
	}
	return blanked
}

// unsetVariable finds the name in envsubst's complaint, which has no type of its own.
var unsetVariable = regexp.MustCompile(`variable not set.*?"(\w+)"`)

func (f finisher) inspect(r *resource.Resource) (Resource, error) {
	object := Resource{Trace: Trace{Origin: f.origins[r]}}
	if origin, err := r.GetOrigin(); err == nil && origin != nil && f.origins == nil {
		object.Origin = fileOf(origin, f.spec.Path)
	}
	if f.origins == nil && !slices.Contains(f.spec.BuildMetadata, types.OriginAnnotations) {
		if err := r.SetOrigin(nil); err != nil {
			return object, err
		}
	}
	data, err := sharedJSON(r)
	if err != nil {
		return object, err
	}
	if !flux.MarksOf(r.GetLabels(), r.GetAnnotations()).NoSubstitute {
		data = f.substituteLeniently(data, &object.Trace)
	}
	o, err := kube.Decode(data)
	if err != nil {
		return object, err
	}
	object.Encrypted = o.Has("sops.mac")
	return f.label(o, object)
}

// fileOf gives the file of the source that an origin in a build of dir names, or "" for a remote one.
func fileOf(origin *resource.Origin, dir string) string {
	relative := toSlash(cmp.Or(origin.Path, origin.ConfiguredIn))
	name, inSource := strings.CutPrefix(path.Join(sourceRoot, artifact.Confine(dir), relative), sourceRoot+"/")
	if !inSource || origin.Repo != "" || strings.Contains(relative, ":/") {
		return ""
	}
	return name
}

// substituteLeniently finds each undefined variable by failing on it, since only the substitution knows which have defaults.
func (f finisher) substituteLeniently(data []byte, trace *Trace) []byte {
	for {
		substituted, err := f.substitute(data, func(name string) (string, bool) {
			value, defined := f.variable(name)
			if !defined && (f.in.Open || slices.Contains(trace.Undefined, name)) {
				value, defined = "${"+name+"}", true
			}
			trace.Placeholders = trace.Placeholders || strings.Contains(value, "${")
			return value, defined
		})
		if err == nil {
			return substituted
		}
		if f.in.Open { // a default may hold a quote or a bracket that the YAML needs, so try the defaults
			f.in.Open = false
			data = f.substituteLeniently(data, trace)
			trace.Undefined, trace.Placeholders = nil, true
			return data
		}
		unset := unsetVariable.FindStringSubmatch(err.Error())
		if unset == nil || slices.Contains(trace.Undefined, unset[1]) {
			trace.Fault, trace.Placeholders = redact.Text(err.Error(), f.in.Sensitive), true
			return data
		}
		trace.Undefined = append(trace.Undefined, unset[1])
	}
}
