package webhooks

import (
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/penstock-dev/penstock/internal/report"
	"github.com/penstock-dev/penstock/validation"
)

// verdict lists every fault in one denial, laid out to read well after kubectl's own preamble.
func verdict(result validation.Result) admission.Response {
	response := admission.Allowed("")
	if faults := result.With(validation.Error); len(faults) > 0 {
		var message strings.Builder
		fmt.Fprintf(&message, "%s has %s:", faults[0].Object, report.Count(len(faults), "fault"))
		for _, f := range faults {
			fmt.Fprintf(&message, "\n  - %s: %s [%s]\n    Fix: %s", report.Printable(f.Field), report.Printable(f.Message), f.Rule, report.Printable(f.Fix))
		}
		response = deny(message.String())
	}
	for _, f := range result.With(validation.Warning) {
		response.Warnings = append(response.Warnings, warning(f.String()))
	}
	for _, u := range result.Unchecked {
		response.Warnings = append(response.Warnings, warning(fmt.Sprintf("not checked: %s [%s]", u.Reason, u.Rule)))
	}
	return response
}

var fatalWord = regexp.MustCompile(`(?i)(immut)a(ble)`)

// deny gives a 403 without the word "immutable", which a user's own text may
// hold. Under force, Flux takes that word, a 409 or a 422 as a reason to delete the live object.
func deny(message string) admission.Response {
	return admission.Denied(fatalWord.ReplaceAllString(message, "$1*$2"))
}

// warning escapes control characters, for which the API server would drop the whole warning.
func warning(text string) string { return report.Printable(text) }
