package rules

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "duration-invalid",
		Summary: "a duration cannot be read, or a source's timeout is zero",
		Explanation: `Durations are a number and a unit (ms, s, m or h), such as 90s or 1h30m.

A value like 9999999h passes the CRD's pattern but overflows when it is decoded. One such object makes
every typed list of its kind fail, which stops Flux's controller for the whole cluster. A source with a
timeout of zero gives up before it connects.`,
		Default: validation.Deny,
		Kinds:   validation.FluxKinds(),
		Check:   checkDurations,
	})
}

var (
	durationFields = []string{
		"spec.interval", "spec.timeout", "spec.retryInterval", "spec.chart.spec.interval",
		"spec.install.timeout", "spec.upgrade.timeout", "spec.test.timeout", "spec.rollback.timeout", "spec.uninstall.timeout",
		"spec.install.strategy.retryInterval", "spec.upgrade.strategy.retryInterval",
	}
	durationSyntax = regexp.MustCompile(`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`)
)

func checkDurations(s *validation.Subject) {
	const fix = "write a number and a unit (ms, s, m or h), such as 90s or 1h30m"
	for _, field := range durationFields {
		if !s.Object.Has(field) {
			continue
		}
		text, name := s.Object.String(field), strings.TrimPrefix(field, "spec.")
		value, ok := duration(s.Object, field)
		switch {
		case text == "":
			s.Fault(field, name+" has no unit", fix)
		case !durationSyntax.MatchString(text):
			s.Fault(field, fmt.Sprintf("%s %q is not a duration", name, text), fix)
		case !ok:
			s.Fault(field, fmt.Sprintf("%s %s is too long to decode, which breaks every list of this kind", name, text),
				"use a duration under 2562047h; to stop reconciling, set spec.suspend")
		case value == 0 && field == "spec.timeout" && s.Object.Kind().Group == validation.SourceGroup && !flux.IsOCIHelmRepository(s.Object):
			s.Fault(field, "a timeout of zero ends every fetch before it starts", "remove spec.timeout to get 60s, or set a longer one")
		}
	}
}
