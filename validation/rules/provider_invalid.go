package rules

import (
	"fmt"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux/alerting"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/suggest"
	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "provider-invalid",
		Summary: "a Provider lacks what its type needs, so no alert can be sent",
		Explanation: "A Provider has no status, so under Flux its mistakes show only in a log, on the day that something fails. " +
			"It needs a known `type` and an address, in `spec.address` or under `address` in its Secret, which wins. Some types " +
			"also need a `token` there, or `spec.channel`.\n\nA type that the cluster's own CRD accepts only warns, since it may be newer than Penstock.",
		Default: validation.Deny,
		Kinds:   []validation.Kind{validation.Provider},
		Check:   checkAlertProvider,
	})
}

func checkAlertProvider(s *validation.Subject) {
	name := s.Object.String("spec.type")
	needs, known := alerting.TypeOf(name)
	if !known {
		reportUnknownProvider(s, name)
		return
	}
	if needs.Channel != "" && s.Object.String("spec.channel") == "" {
		s.Fault("spec.channel", "a "+name+" Provider needs a channel", "set spec.channel to "+needs.Channel)
	}
	const addAddress = "set spec.address, or store it under address in the Secret of spec.secretRef"
	lacksAddress := needs.FixedAddress == "" && s.Object.String("spec.address") == ""
	if !s.Object.Has("spec.secretRef") {
		if lacksAddress {
			s.Fault("spec.address", "there is no address to send to", addAddress)
		}
		if len(needs.Credentials) > 0 {
			s.Fault("spec.secretRef", "a "+name+" Provider needs a Secret with "+strings.Join(needs.Credentials, " or "), "create one, and name it in spec.secretRef")
		}
		checkProviderAddress(s, needs)
		return
	}

	c := secretAt(s, "spec.secretRef.name")
	if c == nil {
		return
	}
	if len(needs.Credentials) > 0 && !c.has(needs.Credentials...) {
		c.fault("there is no "+strings.Join(needs.Credentials, " or "), "add the key that a "+name+" Provider logs in with")
	}
	headers, _ := c.value("headers")
	parsesAtOnce := len(headers) < manifest.LargeInput // admission must not wait for its turn
	if parsesAtOnce && manifest.Unmarshal(headers, new(map[string]string)) != nil {
		c.fault("headers is not a YAML map", "write a line such as X-Team: platform for each header")
	}
	switch {
	case c.has("address"):
		address, readable := c.value("address")
		if _, err := needs.ParseAddress(string(address)); readable && err != nil {
			c.fault(err.Error(), "store the whole URL, base64-encoded once")
		}
	case lacksAddress:
		c.fault("there is no address, and the spec has none", addAddress)
	default:
		checkProviderAddress(s, needs)
	}
}

func checkProviderAddress(s *validation.Subject, needs alerting.ProviderType) {
	address := s.Object.String("spec.address")
	if _, err := needs.ParseAddress(address); address != "" && err != nil {
		s.Fault("spec.address", err.Error(), "write the whole URL, starting with https://")
	}
}

func reportUnknownProvider(s *validation.Subject, name string) {
	fix := "use one of " + strings.Join(alerting.TypeNames(), ", ")
	if near := suggest.Nearest(name, alerting.TypeNames()); near != "" {
		fix = fmt.Sprintf("did you mean %q?", near)
	}
	report := s.Fault
	if s.Defaulted { // the cluster's CRD has let it through
		report = s.Warn
	}
	report("spec.type", fmt.Sprintf("%q is not a known type of Provider", name), fix)
}
