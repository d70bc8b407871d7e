package validation

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// PolicyRef names the one GatePolicy that counts.
func PolicyRef() Ref { return Ref{Kind: Policy, Name: "default"} }

// GatePolicy is the spec of a penstock.dev/v1alpha1 GatePolicy. Its zero value gives each rule its default.
type GatePolicy struct {
	// Audit turns every denial into a warning.
	Audit bool              `json:"audit,omitempty"`
	Rules map[string]Action `json:"rules,omitempty"`
	// Overrides apply in order, after Rules.
	Overrides  []Override  `json:"overrides,omitempty"`
	Exemptions []Exemption `json:"exemptions,omitempty"`
	// Tenancy turns on tenant-service-account and cross-namespace-reference for tenants' namespaces.
	Tenancy *Tenancy `json:"tenancy,omitempty"`
	// AllowedSourceHosts turns on source-host-allowed. Each is a host, *.domain, or either with a port.
	AllowedSourceHosts []string `json:"allowedSourceHosts,omitempty"`
}

// Override sets actions for some namespaces.
type Override struct {
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
	Rules             map[string]Action    `json:"rules"`
}

// Exemption turns rules off for some objects. Namespace and Name may hold *, and an empty one matches all.
type Exemption struct {
	Rules     []string `json:"rules"`
	Kind      string   `json:"kind,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name,omitempty"`
	Reason    string   `json:"reason"`
	// Expires is a date, meaning its first moment in UTC, or an RFC 3339 time.
	Expires string `json:"expires,omitempty"`
}

// Tenancy says whose namespaces are tenants'.
type Tenancy struct {
	// NamespaceSelector is empty for every namespace.
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector,omitzero"`
	// PlatformNamespaces are never tenants'.
	PlatformNamespaces []string `json:"platformNamespaces,omitempty"`
	// SharedNamespaces hold objects that any tenant may refer to.
	SharedNamespaces []string `json:"sharedNamespaces,omitempty"`
}

// UnmarshalJSON takes false for Off, which is what kubectl makes of an unquoted off.
// Any other value that is no string is kept as written, for policy-invalid to name.
func (a *Action) UnmarshalJSON(data []byte) error {
	if *a = Action(strings.Trim(string(data), `"`)); string(data) == "false" {
		*a = Off
	}
	return nil
}

// Valid reports whether this is one of the three actions.
func (a Action) Valid() bool { return a == Deny || a == Warn || a == Off }

// ParsePolicy reads a GatePolicy object. A field of the wrong type gives an error, and the rest of the policy.
func ParsePolicy(o Object) (*GatePolicy, error) {
	policy := &GatePolicy{}
	spec, err := json.Marshal(o.Map("spec"))
	if err == nil {
		err = json.Unmarshal(spec, policy)
	}
	return policy, err
}

// Expiry gives when the exemption ends, or zero if it never does.
func (e Exemption) Expiry() (time.Time, error) {
	switch len(e.Expires) {
	case 0:
		return time.Time{}, nil
	case len(time.DateOnly):
		return time.Parse(time.DateOnly, e.Expires)
	}
	return time.Parse(time.RFC3339, e.Expires)
}

func (e Exemption) covers(ref Ref, now time.Time) bool {
	matches := func(pattern, name string) bool {
		matched, _ := path.Match(pattern, name)
		return matched || pattern == ""
	}
	expiry, err := e.Expiry()
	return err == nil && (expiry.IsZero() || now.Before(expiry)) &&
		matches(e.Kind, ref.Kind.Name) && matches(e.Namespace, ref.Namespace) && matches(e.Name, ref.Name)
}

// AllowsHost reports whether a URL's host is among AllowedSourceHosts.
func (p *GatePolicy) AllowsHost(u *url.URL) bool {
	host, port := strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443", "oci": "443", "ssh": "22"}[u.Scheme]
	}
	return slices.ContainsFunc(p.AllowedSourceHosts, func(pattern string) bool {
		allowed := url.URL{Host: strings.ToLower(pattern)}
		domain, wild := strings.CutPrefix(allowed.Hostname(), "*.")
		return (allowed.Port() == "" || allowed.Port() == port) && (!wild && host == domain || wild && strings.HasSuffix(host, "."+domain))
	})
}

// SelectsNamespaces reports whether the labels of a namespace can change an action.
func (p *GatePolicy) SelectsNamespaces() bool {
	return len(p.Overrides) > 0 || p.Tenancy != nil && p.Tenancy.NamespaceSelector.Size() > 0
}

// Scope is a policy as it holds for one object.
type Scope struct {
	actions map[string]Action
	audit   bool
}

// Scope resolves the policy for an object. With an error, the labels of its
// namespace could not be read, and it is taken to have only its name.
func (p *GatePolicy) Scope(ref Ref, view View, now time.Time) (scope Scope, err error) {
	if p == nil || p == &defaultPolicy {
		return Scope{}, nil
	}
	var namespace labels.Set
	if p.SelectsNamespaces() {
		namespace, err = namespaceLabels(ref.Namespace, view)
	}
	// A selector that does not parse errs on the strict side.
	selects := func(s metav1.LabelSelector, ifBroken bool) bool {
		selector, err := metav1.LabelSelectorAsSelector(&s)
		return err != nil && ifBroken || err == nil && selector.Matches(namespace)
	}
	scope = Scope{map[string]Action{}, p.Audit}
	if len(p.AllowedSourceHosts) > 0 {
		scope.actions["source-host-allowed"] = Deny
	}
	if t := p.Tenancy; t != nil && !slices.Contains(t.PlatformNamespaces, ref.Namespace) && selects(t.NamespaceSelector, true) {
		scope.actions["tenant-service-account"], scope.actions["cross-namespace-reference"] = Deny, Deny
	}
	tenant := scope.actions["tenant-service-account"] == Deny
	scope.set(p.Rules)
	if p.Tenancy != nil && !tenant { // rules then says how hard they bind tenants, not whom they bind
		scope.actions["tenant-service-account"], scope.actions["cross-namespace-reference"] = Off, Off
	}
	for _, override := range p.Overrides {
		if selects(override.NamespaceSelector, false) {
			scope.set(override.Rules)
		}
	}
	for _, exemption := range p.Exemptions {
		if exemption.covers(ref, now) {
			for _, id := range exemption.Rules {
				scope.actions[id] = Off
			}
		}
	}
	return scope, err
}

func (s Scope) set(actions map[string]Action) {
	for id, action := range actions {
		if action.Valid() {
			s.actions[id] = action
		}
	}
}

// Action gives what a rule's faults lead to.
func (s Scope) Action(rule *Rule) Action {
	action, set := s.actions[rule.ID]
	if !set {
		action = rule.Default
	}
	if action == Deny && s.audit {
		return Warn
	}
	return action
}

func namespaceLabels(name string, view View) (labels.Set, error) {
	set := labels.Set{}
	if name == "" {
		return set, nil
	}
	namespace, err := view.Get(Ref{Kind: Namespace, Name: name})
	for key := range namespace.Map("metadata.labels") {
		set[key] = namespace.Label(key)
	}
	set["kubernetes.io/metadata.name"] = name
	if err != nil && !errors.Is(err, ErrNotFound) {
		return set, fmt.Errorf("the policy selects namespaces by label: %w", err)
	}
	return set, nil
}
