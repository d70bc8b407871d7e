package clusters

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
	"github.com/penstock-dev/penstock/validation"
)

// Misread gives the unit's files of which Flux would read only the first document.
func (u *Unit) Misread() []Fault {
	var faults []Fault
	for _, name := range u.read {
		if !isYAML(name) && !kustomize.IsKustomizationFile(name) {
			continue
		}
		content, _ := u.tree.File(name)
		if f, found := Misread(content); found {
			faults = append(faults, Fault{f, Place{File: u.tree.place(name, 1).File, Line: 1}})
		}
	}
	return faults
}

// PassedOver gives the unit's Flux Kustomizations that are written in kustomize's own API group. Flux takes such an
// object for a setting of the build, and leaves it out without a word.
func (u *Unit) PassedOver() (faults []Fault) {
	const kustomizeGroup = "kustomize.config.k8s.io"
	for _, name := range u.read {
		content, _ := u.tree.File(name)
		if !isYAML(name) || kustomize.IsKustomizationFile(name) || !bytes.Contains(content, []byte(kustomizeGroup)) || u.generatesFrom(name) {
			continue
		}
		for _, document := range u.tree.documents(name) {
			if o := validation.Object(document.Object); o.Kind().Group == kustomizeGroup && o.Has("spec.sourceRef") && o.Has("spec.path") {
				faults = append(faults, Fault{validation.Finding{
					Rule: ruleid.Schema, Message: fmt.Sprintf("Flux leaves out Kustomization %q, since its apiVersion is kustomize's own", o.Name()),
					Fix: "use " + validation.KustomizeGroup + "/v1",
				}, u.tree.place(name, max(u.tree.search(name, o.String("apiVersion"), 1), 1))})
			}
		}
	}
	return faults
}

// generatesFrom reports whether a file is the content of a ConfigMap or Secret, and so no manifest.
func (u *Unit) generatesFrom(file string) bool {
	for _, name := range u.read {
		if !kustomize.IsKustomizationFile(name) || len(u.tree.documents(name)) == 0 {
			continue
		}
		k := validation.Object(u.tree.documents(name)[0].Object)
		for _, generator := range slices.Concat(k.Maps("configMapGenerator"), k.Maps("secretGenerator")) {
			for _, entry := range generator.Strings("files") {
				withoutKey := entry[strings.Index(entry, "=")+1:]
				if path.Join(path.Dir(name), withoutKey) == file {
					return true
				}
			}
		}
	}
	return false
}

// Misread gives a warning if a file is saved in a way that hides its document separators from kustomize.
func Misread(content []byte) (f validation.Finding, found bool) {
	f = validation.Finding{Rule: ruleid.Schema, Severity: validation.Warning, Fix: "save it as UTF-8, with LF or CRLF line ends"}
	if bytes.HasPrefix(content, []byte{0xFF, 0xFE}) || bytes.HasPrefix(content, []byte{0xFE, 0xFF}) {
		f.Message = "the file is in UTF-16; Penstock reads it, but Flux reads only its first document"
	} else if manifest.HidesSeparator(content) {
		f.Message = "its lines end in a bare CR; Penstock reads it, but Flux reads only its first document"
	}
	return f, f.Message != ""
}
