package check

import (
	"slices"
	"strings"
	"sync"

	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/schema"
	"github.com/penstock-dev/penstock/validation"
)

// tolerate makes warnings of the faults in spite of which Flux applies an object. A working cluster may have had one
// for years, so it is an error only where there is a base to tell the new from the old.
func (j *judgement) tolerate(o *clusters.Rendered, findings []validation.Finding) []validation.Finding {
	if j.judgesChange {
		return findings
	}
	dropsUnknownFields := sync.OnceValue(func() bool { return schema.AppliesWithoutUnknownFields(o.Object, o.Placeholders) })
	findings = slices.Clone(findings)
	for i, f := range findings {
		isDropped := f.Cause == validation.UnknownField && dropsUnknownFields()
		if isDropped || isIdleReceiverEntry(o, f) || isDroppedLabel(o, f) {
			findings[i].Severity = validation.Warning
		}
	}
	return findings
}

// isDroppedLabel reports whether one of an object's own labels is no string. Flux then applies the object with none of its labels.
func isDroppedLabel(o *clusters.Rendered, f validation.Finding) bool {
	key, isLabel := strings.CutPrefix(f.Field, "metadata.labels.")
	if !isLabel || f.Rule != ruleid.Schema || o.Unit.FromChart() {
		return false
	}
	value := o.Map("metadata.labels")[key]
	_, isText := value.(string)
	return value != nil && !isText
}

// isIdleReceiverEntry reports whether a Receiver lists a resource that is not there. It still triggers its others.
func isIdleReceiverEntry(o *clusters.Rendered, f validation.Finding) bool {
	return f.Rule == ruleid.ReferenceMissing && o.Kind() == validation.Receiver && strings.HasPrefix(f.Field, "spec.resources[")
}
