// Package diff says what a change to a repository would do to each of its clusters.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/flux/redact"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/report"
	"github.com/penstock-dev/penstock/validation"
	"github.com/penstock-dev/penstock/validation/rules"
)

// Cluster is what changes under one entry point.
type Cluster struct {
	Entry string
	// Dangers are the deletions, reinstalls, failures and holds, which a reader must not miss.
	Dangers []string
	Changes []Change
	// Unchecked are the changed Kustomizations and HelmReleases whose own objects could not be compared.
	Unchecked []string
}

// Change is one object's.
type Change struct {
	Object string
	// Action is added, changed, moved or removed.
	Action string
	// Move says from which owner to which the object passes, if it does. It is then not deleted.
	Move string
	// Patch is the hunks of a unified diff.
	Patch string
}

// Compare gives the clusters that change, in order. policy, unless it is nil, stands in for the base's own.
func Compare(base, head []*clusters.Cluster, policy *validation.GatePolicy) []Cluster {
	sides := map[string][2]*clusters.Cluster{}
	for i, all := range [][]*clusters.Cluster{base, head} {
		for _, c := range all {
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
			c.compare(newSide(pair[0]), newSide(pair[1]), policy)
		}
		if len(c.Dangers)+len(c.Changes)+len(c.Unchecked) > 0 {
			all = append(all, c)
		}
	}
	return all
}

func (c *Cluster) compare(base, head side, policy *validation.GatePolicy) {
	sensitive := slices.Compact(slices.Sorted(slices.Values(slices.Concat(base.sensitive, head.sensitive))))
	for _, key := range slices.Sorted(maps.Keys(head.units)) {
		for _, fault := range head.units[key].Faults() {
			if was := base.units[key]; was == nil || !slices.Contains(was.Faults(), fault) {
				c.Dangers = append(c.Dangers, fmt.Sprintf("%s would fail: %s", nameOf(head.units[key].Owner), redact.Text(fault, sensitive)))
			}
		}
	}
	held := effects{}
	// The prunes that lose no data come last, so that a comment which is cut keeps the other dangers.
	var lesser []string
	keys := slices.Concat(slices.Collect(maps.Keys(base.objects)), slices.Collect(maps.Keys(head.objects)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		was, is := base.objects[key], head.objects[key]
		change := Change{Object: nameOf(cmp.Or(is, was)), Action: "changed"}
		switch {
		case was == nil && base.wasUnseen(is):
			continue
		case was == nil:
			change.Action = "added"
		case is == nil && head.cannotTell(was, 0):
			continue
		case is == nil:
			change.Action = "removed"
			danger := head.fate(was)
			if danger == plainPrune && dataIn(was, base, policy) == "" {
				lesser = append(lesser, change.Object+danger+head.doubt(base))
			} else if danger != "" {
				c.Dangers = append(c.Dangers, change.Object+danger+head.doubt(base))
			}
		case keyOf(was.Unit.Owner) == keyOf(is.Unit.Owner) && reflect.DeepEqual(objectOf(was), objectOf(is)):
			continue
		case is.Kind() == validation.HelmRelease:
			request := validation.Request{Object: is.Object, Old: was.Object, View: validation.NewSet(nil, nil)}
			for _, f := range validation.Evaluate([]*validation.Rule{rules.Lookup(ruleid.ReleaseIdentityChange)}, request).Findings {
				c.Dangers = append(c.Dangers, change.Object+" would be reinstalled: "+redact.Text(f.Message, sensitive))
			}
		}
		if was != nil && is != nil && keyOf(was.Unit.Owner) != keyOf(is.Unit.Owner) {
			change.Action, change.Move = "moved", fmt.Sprintf("from %s to %s", nameOf(was.Unit.Owner), nameOf(is.Unit.Owner))
		}
		held.note(was, is, base, head)
		change.Patch = redact.Diff(objectOf(was), objectOf(is), func(text string) string { return redact.Text(text, sensitive) })
		c.Changes = append(c.Changes, change)
	}
	for _, key := range slices.Sorted(maps.Keys(head.units)) {
		if why := notCompared(key, base, head); why != "" {
			c.Unchecked = append(c.Unchecked, nameOf(head.units[key].Owner)+": "+redact.Text(why, sensitive))
		}
	}
	c.Dangers = slices.Concat(c.Dangers, held.describeHolds(base, head, policy), lesser)
}

// notCompared says why a unit's objects are not in the diff although they may change, or gives "".
func notCompared(key string, base, head side) string {
	was, is := base.units[key], head.units[key]
	reasons := is.Unchecked
	if len(reasons) == 0 && was != nil && len(was.Unchecked) > 0 && !was.Rendered {
		reasons = []string{"at the base, " + was.Unchecked[0]}
	}
	if len(reasons) == 0 || is.Owner == nil {
		return ""
	}
	isChanged := func(key string) bool {
		return !reflect.DeepEqual(objectOf(base.objects[key]), objectOf(head.objects[key]))
	}
	if !slices.ContainsFunc(inputsOf(is.Owner), isChanged) {
		return ""
	}
	if is.FromChart() {
		return "its chart was not compared: " + reasons[0]
	}
	return "its objects were not compared: " + reasons[0]
}

// inputsOf gives the keys of an owner, its source, and the Secrets and ConfigMaps that it reads.
func inputsOf(owner *clusters.Rendered) []string {
	keys := []string{keyOf(owner)}
	for _, field := range flux.SourceFields() {
		keys = append(keys, keyOfRef(flux.SourceAt(owner.Object, field)))
	}
	for _, entry := range slices.Concat(owner.Maps("spec.valuesFrom"), owner.Maps("spec.postBuild.substituteFrom")) {
		keys = append(keys, keyOfRef(flux.RefTo(owner.Object, entry, validation.Kind{Name: entry.String("kind")})))
	}
	return keys
}

// objectOf gives an object as it is compared.
func objectOf(o *clusters.Rendered) validation.Object {
	if o == nil {
		return nil
	}
	if !o.Unit.FromChart() {
		return o.Object
	}
	shown := runtime.DeepCopyJSON(o.Object)
	dropVersionLabels(shown)
	return shown
}

// versionLabels change on every object of a chart with each of its versions, and say nothing that the HelmRelease does not.
var versionLabels = []string{"helm.sh/chart", "chart", "app.kubernetes.io/version"}

func dropVersionLabels(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropVersionLabels(item)
		}
	case map[string]any:
		for _, label := range versionLabels {
			delete(validation.Object(value).Map("metadata.labels"), label)
		}
		for _, field := range value {
			dropVersionLabels(field)
		}
	}
}

// WithFindings puts a check's new findings among the dangers of the clusters that change.
func WithFindings(changes []Cluster, findings []report.Finding) []Cluster {
	for i, c := range changes {
		for _, f := range findings {
			if slices.Contains(f.Clusters, c.Entry) {
				text := fmt.Sprintf("%s [%s] %s:%d: %s: %s", f.Severity, f.Rule, f.File, f.Line, strings.TrimSpace(f.Object+" "+f.Field), f.Message)
				changes[i].Dangers = append(changes[i].Dangers, text)
			}
		}
	}
	return changes
}
