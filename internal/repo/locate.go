package repo

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/manifest"
	"github.com/penstock-dev/penstock/internal/selector"
	"github.com/penstock-dev/penstock/validation"
)

// Place is a line of a file.
type Place struct {
	File string
	Line int
	// Text is the line itself.
	Text string

	tree *tree
	name string
}

func (t *tree) lines(name string) []string {
	content, _ := t.File(name)
	return strings.Split(string(manifest.Text(content)), "\n")
}

// place is zero for a file that nobody here can edit.
func (t *tree) place(name string, line int) Place {
	if t == nil || t.shown == nil || !exists(t, name) || t.shown(name) == "" {
		return Place{}
	}
	p := Place{File: t.shown(name), Line: line, tree: t, name: name}
	if lines := t.lines(name); line > 0 && line <= len(lines) {
		p.Text = strings.TrimRight(lines[line-1], "\r")
	}
	return p
}

// search gives the first line, from one on, that holds text, or zero.
func (t *tree) search(name, text string, from int) int {
	for i, line := range t.lines(name) {
		if i+1 >= from && strings.Contains(line, text) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			return i + 1
		}
	}
	return 0
}

// HoldsSecrets reports whether the file may hold a Secret's content.
func (p Place) HoldsSecrets() bool {
	if p.tree == nil {
		return false
	}
	content, _ := p.tree.File(p.name)
	return MayHoldSecrets(content)
}

var secretMarks = regexp.MustCompile(`(?m)^["\s]*kind"?:\s*["']?Secret\b[\s\S]*\b(data|stringData)\b|stringData|secretGenerator|\bdata\b[\s\S]*kind"?:\s*["']?Secret\b|kind"?:\s*["']?Secret\b.*data`)

// MayHoldSecrets reports whether a file's lines must not be quoted.
func MayHoldSecrets(content []byte) bool { return secretMarks.Match(manifest.Text(content)) }

// within gives a line of the text that starts at a place, if that is a block.
func (p Place) within(line int) Place {
	if p.tree == nil || !blockStart.MatchString(p.Text) {
		return p
	}
	return p.tree.place(p.name, p.Line+line)
}

var blockStart = regexp.MustCompile(`\|[-+]?\s*(#.*)?$`)

// maxLocateDepth ends a search among Kustomizations that apply each other.
const maxLocateDepth = 8

// Locate gives the line that a person should edit to change a field: in the last patch
// that sets it, or else in the object's own file. For an object from a chart or from
// another repository, that is the spec that brings it.
func (o *Object) Locate(field string) Place { return o.locate(field, 0) }

func (o *Object) locate(field string, depth int) Place {
	u := o.Unit
	steps, value := manifest.Resolve(o.Object, field)
	base, hasBase := o.document()
	// Every patch has these, to say what it is for.
	identifies := field == "apiVersion" || field == "kind" || field == "metadata" || field == "metadata.name"
	if _, isMap := value.(map[string]any); len(steps) > 0 && !identifies && !u.FromChart() && depth < maxLocateDepth && (!isMap || !hasBase || !base.Has(field)) {
		for patch := range o.patches(depth) {
			for _, document := range patch.documents {
				if line := document.Sets(steps, value); line > 0 && o.isTarget(patch.target, document, base) {
					if at := patch.at(line); at.File != "" {
						return at
					}
				}
			}
		}
	}
	at := Place{}
	if hasBase {
		line := base.Line(field)
		// A patch may have moved the item within its list.
		if _, written := manifest.Resolve(base.Object, field); len(steps) > 0 && !reflect.DeepEqual(written, value) {
			line = cmp.Or(base.Sets(steps, value), line)
		}
		at = u.tree.place(o.Origin, line)
	} else if o.Origin != "" {
		name, _, _ := strings.Cut(o.Name(), "-")
		at = u.tree.place(o.Origin, max(u.tree.search(o.Origin, "name: "+name, 1), 1))
	}
	if at.File == "" && u.Owner != nil && depth < maxLocateDepth {
		return u.Owner.locate(map[bool]string{true: "spec.values", false: "spec.path"}[u.FromChart()], depth+1)
	}
	return at
}

// document finds the object as it was written: the one of its kind in its file whose name is most like its own.
func (o *Object) document() (best manifest.Document, found bool) {
	if o.Origin == "" {
		return best, false
	}
	highest := -1
	for _, document := range o.Unit.tree.documents(o.Origin) {
		written, score := validation.Object(document.Object), 0
		if written.Kind() != o.Kind() {
			continue
		}
		before, _, variable := strings.Cut(written.Name(), "${")
		if written.Name() == o.Name() {
			score = 2000
		} else if strings.Contains(o.Name(), written.Name()) || variable && strings.Contains(o.Name(), before) {
			score = 2 * (len(before) + 1)
		}
		if written.Namespace() == o.Namespace() {
			score++
		}
		if score > highest {
			best, highest, found = document, score, true
		}
	}
	return best, found
}

// patch is one that the object's render applied, to it or to another.
type patch struct {
	documents []manifest.Document
	target    validation.Object
	// at gives the place of one of its lines.
	at func(line int) Place
}

// patches gives them last first: the Flux Kustomization's, then those of each overlay from the outside in.
func (o *Object) patches(depth int) iter.Seq[patch] {
	u := o.Unit
	return func(yield func(patch) bool) {
		if u.Owner != nil {
			for i, entry := range slices.Backward(u.Owner.Maps("spec.patches")) {
				at := func(line int) Place {
					return u.Owner.locate(fmt.Sprintf("spec.patches[%d].patch", i), depth+1).within(line)
				}
				if !yield(patch{manifest.ParsePatch([]byte(entry.String("patch"))), entry.Map("target"), at}) {
					return
				}
			}
		}
		for _, name := range u.read {
			if !isKustomizationFile(name) || len(u.tree.documents(name)) == 0 {
				continue
			}
			for _, p := range slices.Backward(u.tree.patchesIn(name)) {
				if !yield(p) {
					return
				}
			}
		}
	}
}

func (t *tree) patchesIn(name string) []patch {
	var patches []patch
	document := t.documents(name)[0]
	k := validation.Object(document.Object)
	add := func(field, file, text string, target validation.Object) {
		at := func(line int) Place { return t.place(name, document.Line(field)).within(line) }
		if content, isFile := t.File(path.Join(path.Dir(name), file)); isFile {
			text, at = string(content), func(line int) Place { return t.place(path.Join(path.Dir(name), file), line) }
		}
		patches = append(patches, patch{manifest.ParsePatch([]byte(text)), target, at})
	}
	for i, entry := range k.Strings("patchesStrategicMerge") {
		add(fmt.Sprintf("patchesStrategicMerge[%d]", i), entry, entry, nil)
	}
	for _, list := range []string{"patches", "patchesJson6902"} {
		for i, entry := range k.Maps(list) {
			add(fmt.Sprintf("%s[%d].patch", list, i), entry.String("path"), entry.String("patch"), entry.Map("target"))
		}
	}
	return patches
}

func (o *Object) isTarget(target validation.Object, patch, base manifest.Document) bool {
	if target == nil {
		named := validation.Object(patch.Object)
		return named.Kind() == o.Kind() && (named.Name() == o.Name() || named.Name() == validation.Object(base.Object).Name())
	}
	return Selects(target, o.Object) || base.Object != nil && Selects(target, base.Object)
}

// Selects reports whether a patch's target may pick an object. The namespace is left out, since it may be set later.
func Selects(target, o validation.Object) bool {
	var parsed kustomize.Selector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(target, &parsed) != nil {
		return false
	}
	parsed.Namespace = ""
	compiled, err := selector.Compile(&parsed)
	return err == nil && compiled.Matches(kube.Unstructured(o))
}

// Written gives the object as its own file has it, or nil.
func (o *Object) Written() validation.Object {
	document, _ := o.document()
	return document.Object
}

// LocateText gives the line of a field's value that holds some text, such as a variable in a script or a generator's file.
func (o *Object) LocateText(field, text string) Place {
	at := o.Locate(field)
	if at.tree != nil && (!isKustomizationFile(at.name) || at.name != o.Origin) {
		if line := at.tree.search(at.name, text, at.Line); line > 0 {
			return at.tree.place(at.name, line)
		}
	}
	// A generator names a key after its file.
	for _, named := range []bool{true, false} {
		for _, name := range o.Unit.read {
			if !named || strings.HasSuffix(field, "."+path.Base(name)) {
				if line := o.Unit.tree.search(name, text, 1); line > 0 {
					return cmp.Or(o.Unit.tree.place(name, line), at)
				}
			}
		}
	}
	return at
}
