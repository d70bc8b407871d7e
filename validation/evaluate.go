package validation

import (
	"slices"
)

// Request asks for a verdict on one object.
type Request struct {
	Object Object
	View   View
	// Old is the stored object that Object replaces, or nil.
	Old Object
	// OldView is what Old's neighbours are, where that differs from View.
	OldView View
	// Defaulted is set when Object has passed through the API server.
	Defaulted bool
	// Together is set when every object of View is being judged.
	Together bool
	// Placeholders is set when ${variables} may still be substituted.
	Placeholders bool
	// PartOfSet is set when the writer applies a set of objects one at a time.
	PartOfSet bool
	DryRun    bool
}

// Evaluate judges an object by the rules that cover its kind.
func Evaluate(rules []*Rule, req Request) Result {
	var result Result
	kind := req.Object.Kind()
	for _, rule := range rules {
		if rule.Default == Off || !slices.Contains(rule.Kinds, kind) {
			continue
		}
		subject := Subject{
			Object: req.Object, Old: req.Old, Defaulted: req.Defaulted, Together: req.Together,
			rule: rule, view: req.View, placeholders: req.Placeholders,
		}
		rule.Check(&subject)
		result.Findings = append(result.Findings, req.weigh(rule, subject.faults)...)
		for _, u := range subject.unchecked {
			// Several rules often stumble on one missing neighbour: say it once.
			if !slices.ContainsFunc(result.Unchecked, func(seen Unchecked) bool { return seen.Reason == u.Reason }) {
				result.Unchecked = append(result.Unchecked, u)
			}
		}
	}
	return result
}

// weigh gives each fault its final severity.
func (req Request) weigh(rule *Rule, faults []fault) []Finding {
	findings := make([]Finding, 0, len(faults))
	var older []fault
	if len(faults) > 0 && rule.Default == Deny && !rule.Policy {
		older = req.olderFaults(rule)
	}
	for _, f := range faults {
		switch {
		case rule.Default != Deny:
			f.Severity = Warning
		case rule.Policy:
		case req.PartOfSet && (rule.Siblings || req.DryRun && f.dependent):
			f.Severity = Warning
		case slices.ContainsFunc(older, f.same):
			f.Severity = Warning
		}
		findings = append(findings, f.Finding)
	}
	return findings
}

func (req Request) olderFaults(rule *Rule) []fault {
	if req.Old == nil {
		return nil
	}
	old := Subject{Object: req.Old, Defaulted: true, rule: rule, view: req.View}
	if req.OldView != nil {
		old.view = req.OldView
	}
	rule.Check(&old)
	return old.faults
}

// same leaves the field out: an item that moves within a list, or a Secret entry
// that moves between stringData and data, is still the same fault.
func (f fault) same(other fault) bool {
	return f.Message == other.Message && f.Severity == other.Severity
}
