// Package diff says what a change to a repository would do to each of its clusters.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	textdiff "github.com/rogpeppe/go-internal/diff"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/redact"
	"github.com/penstock-dev/penstock/internal/repo"
	"github.com/penstock-dev/penstock/validation"
	"github.com/penstock-dev/penstock/validation/rules"
)

// Cluster is what changes under one entry point.
type Cluster struct {
	Entry string
	// Dangers are the deletions, reinstalls and failures, which a reader must not miss.
	Dangers []string
	Changes []Change
	// Unchecked are the changed Kustomizations and HelmReleases whose own objects could not be compared.
	Unchecked []string
}

// Change is one object's.
type Change struct {
	Object string
	// Action is added, changed or removed.
	Action string
	// Patch is the hunks of a unified diff.
	Patch string
}

// Compare gives the clusters that change, in order.
func Compare(base, head []*repo.Cluster) []Cluster {
	sides := map[string][2]*repo.Cluster{}
	for i, clusters := range [][]*repo.Cluster{base, head} {
		for _, c := range clusters {
			pair := sides[c.Entry]
			pair[i] = c
			sides[c.Entry] = pair
		}
	}
	var all []Cluster
	for _, entry := range slices.Sorted(maps.Keys(sides)) {
		c := Cluster{Entry: entry}
		if pair := sides[entry]; pair[1] == nil {
			c.Dangers = []string{"this is no longer an entry point; a cluster that still follows it will fail, or prune all that it has"}
		} else {
			c.compare(newSide(pair[0]), newSide(pair[1]))
		}
		if len(c.Dangers)+len(c.Changes) > 0 {
			all = append(all, c)
		}
	}
	return all
}

// side is a cluster at one revision.
type side struct {
	objects   map[string]*repo.Object
	units     map[string]*repo.Unit
	sensitive []string
}

func nameOf(o *repo.Object) string {
	switch {
	case o == nil:
		return "the entry point"
	case o.Target != "":
		return o.Ref().String() + " on " + o.Target
	}
	return o.Ref().String()
}

// keyOf tells apart kinds of one name in two groups.
func keyOf(o *repo.Object) string {
	if o == nil {
		return ""
	}
	return nameOf(o) + " " + o.Kind().Group
}

func newSide(c *repo.Cluster) side {
	s := side{objects: map[string]*repo.Object{}, units: map[string]*repo.Unit{}}
	for _, u := range cmp.Or(c, &repo.Cluster{}).Units {
		s.units[keyOf(u.Owner)], s.sensitive = u, append(s.sensitive, u.Sensitive...)
		for _, o := range u.Objects {
			s.objects[keyOf(o)] = cmp.Or(s.objects[keyOf(o)], o)
		}
	}
	return s
}

func (c *Cluster) compare(base, head side) {
	sensitive := slices.Compact(slices.Sorted(slices.Values(slices.Concat(base.sensitive, head.sensitive))))
	for _, key := range slices.Sorted(maps.Keys(head.units)) {
		for _, fault := range head.units[key].Faults() {
			if was := base.units[key]; was == nil || !slices.Contains(was.Faults(), fault) {
				c.Dangers = append(c.Dangers, fmt.Sprintf("%s would fail: %s", nameOf(head.units[key].Owner), redact.Text(fault, sensitive)))
			}
		}
	}
	keys := slices.Concat(slices.Collect(maps.Keys(base.objects)), slices.Collect(maps.Keys(head.objects)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		was, is := base.objects[key], head.objects[key]
		change := Change{Object: nameOf(cmp.Or(is, was)), Action: "changed"}
		switch {
		case was == nil:
			change.Action = "added"
		case is == nil && head.cannotTell(was, 0):
			continue
		case is == nil:
			change.Action = "removed"
			if danger := head.fate(was); danger != "" {
				c.Dangers = append(c.Dangers, change.Object+danger)
			}
		case reflect.DeepEqual(was.Object, is.Object):
			continue
		case is.Kind() == validation.HelmRelease:
			request := validation.Request{Object: is.Object, Old: was.Object, View: validation.NewSet(nil, nil)}
			for _, f := range validation.Evaluate([]*validation.Rule{rules.Lookup("release-identity-change")}, request).Findings {
				c.Dangers = append(c.Dangers, change.Object+" would be reinstalled: "+redact.Text(f.Message, sensitive))
			}
		}
		change.Patch = redact.Text(patch(was, is), sensitive)
		c.Changes = append(c.Changes, change)
		if u := head.units[key]; u != nil && len(u.Unchecked) > 0 {
			c.Unchecked = append(c.Unchecked, change.Object+": "+redact.Text(u.Unchecked[0], sensitive))
		}
	}
}

// maxDepth ends a climb among Kustomizations that apply each other.
const maxDepth = 32

// cannotTell reports whether an object of the base is absent only because what applies it did not render.
func (s side) cannotTell(o *repo.Object, depth int) bool {
	if u := s.units[keyOf(o.Unit.Owner)]; u != nil {
		return u.Fault != nil || !u.Rendered && len(u.Objects) == 0
	}
	return o.Unit.Owner != nil && depth < maxDepth && s.cannotTell(o.Unit.Owner, depth+1)
}

// fate gives the end of a sentence on an object that is no longer rendered, or "" if it stays in the cluster.
func (s side) fate(o *repo.Object) string {
	switch {
	case !s.deletes(o, 0):
		return ""
	case o.Kind() == validation.HelmRelease && !o.Bool("spec.suspend"):
		return " would be pruned, and its release uninstalled"
	case o.Kind() == validation.Namespace, o.Kind() == kube.CRD:
		return " would be pruned, with all that it holds"
	}
	return " would be pruned"
}

func (s side) deletes(o *repo.Object, depth int) bool {
	owner := o.Unit.Owner
	kept := o.Marks["prune"] == "disabled" || o.Marks["reconcile"] == "disabled" || o.Marks["ssa"] == "ignore" || o.Annotation("helm.sh/resource-policy") == "keep"
	if kept || o.Hook || o.Unit.FromChart() && o.Kind() == kube.CRD && o.Label(validation.HelmGroup+"/name") == "" {
		return false
	}
	if owner == nil { // bootstrap and the operator both prune
		return true
	}
	if u := s.units[keyOf(owner)]; u != nil {
		return u.FromChart() || u.Owner.Bool("spec.prune")
	}
	policy := cmp.Or(owner.String("spec.deletionPolicy"), "MirrorPrune")
	finalizes := o.Unit.FromChart() || policy == "MirrorPrune" && owner.Bool("spec.prune") || policy == "Delete" || policy == "WaitForTermination"
	return finalizes && !owner.Bool("spec.suspend") && depth < maxDepth && s.deletes(owner, depth+1)
}

func patch(was, is *repo.Object) string {
	text := string(textdiff.Diff("", masked(was, is, "before"), "", masked(is, was, "after")))
	if at := strings.Index(text, "\n@@"); at >= 0 {
		return text[at+1:]
	}
	return ""
}

// masked gives an object as YAML. Of a Secret's values, and of ciphertext, it shows only which differ from the other side's.
func masked(o, other *repo.Object, side string) []byte {
	if o == nil {
		return nil
	}
	shown := validation.Object(runtime.DeepCopyJSON(o.Object))
	delete(shown, "sops")
	delete(shown.Map("metadata.annotations"), "kubectl.kubernetes.io/last-applied-configuration")
	for _, section := range []string{"data", "stringData"} {
		for key, value := range shown.Map(section) {
			if o.Kind() != validation.Secret && !o.Has("sops.mac") {
				continue
			}
			if shown.Map(section)[key] = "***"; other != nil && !reflect.DeepEqual(other.Map(section)[key], value) {
				shown.Map(section)[key] = "*** (" + side + ")"
			}
		}
	}
	// A patch for a Secret holds its content too.
	for _, p := range shown.Maps("spec.patches") {
		if text := p.String("patch"); p.String("target.kind") == validation.Secret.Name || repo.MayHoldSecrets([]byte(text)) {
			if p["patch"] = "***"; other != nil && !slices.ContainsFunc(other.Maps("spec.patches"), func(q validation.Object) bool { return q.String("patch") == text }) {
				p["patch"] = "*** (" + side + ")"
			}
		}
	}
	text, _ := yaml.Marshal(shown) // it came from JSON
	return text
}
