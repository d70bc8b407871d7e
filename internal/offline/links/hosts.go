package links

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux/redact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// An address such as db.shop.svc:5432 may stand in any text, and many stand in settings that nothing reads.
// So only a change that turns a working address into a dead one is blamed.

// address is a Service's name in the cluster's DNS, in some field of an object.
type address struct {
	field   string
	service validation.Ref
	// port may be empty.
	port string
}

// serviceHost matches SERVICE.NAMESPACE.svc, with what may follow it. A variable or a template just before it rules it out.
var serviceHost = regexp.MustCompile(`(?:^|[\s"'/@=,.(\[])([a-z][\w-]*)\.([a-z0-9][\w-]*)\.svc(?:\.cluster\.local\.?)?(?::(\d+))?(?:$|[\s"'/,)\]])`)

// addressesIn passes over comments, and over what is secret, which no finding may quote.
func addressesIn(o *clusters.Rendered) (all []address) {
	if o.Kind() == validation.Secret {
		return nil
	}
	for _, section := range []string{"spec", "data"} {
		manifest.Strings(o.Object[section], section, func(field, text string) {
			for line := range strings.Lines(text) {
				if !strings.Contains(line, ".svc") || strings.HasPrefix(strings.TrimSpace(line), "#") {
					continue
				}
				for _, m := range serviceHost.FindAllStringSubmatch(line, -1) {
					isInSecret := func(secret string) bool { return strings.Contains(secret, m[1]+"."+m[2]) }
					if !slices.ContainsFunc(o.Unit.Sensitive, isInSecret) {
						all = append(all, address{field, validation.Ref{Kind: service, Namespace: m[2], Name: m[1]}, m[3]})
					}
				}
			}
		})
	}
	return all
}

// addressFaults gives the addresses that a change has put in the place of others, and that lead nowhere.
func (g *Graph) addressFaults(o *clusters.Rendered) (faults []validation.Finding) {
	if g.base == nil || !g.cluster.Whole || o.Unit.FromChart() || !g.isNewOrChanged(o) {
		return nil
	}
	before := g.base.formerSelf(o)
	if before == nil {
		return nil
	}
	was, is := addressesIn(before), addressesIn(o)
	for _, added := range is {
		if countOf(added, was) > 0 {
			continue
		}
		for _, gone := range was {
			hasOnlyMoved := countOf(gone, is) >= countOf(gone, was) // as when an entry is put before it in a list
			if gone.field != added.field || slices.Contains(is, gone) || hasOnlyMoved {
				continue
			}
			if message := g.whyDead(o, added, gone); message != "" {
				// The report hides only the secrets that the cluster has now.
				fix := fmt.Sprintf("correct the address; it named %s before", redact.Text(gone.service.String(), before.Unit.Sensitive))
				faults = append(faults, validation.Finding{Rule: ruleid.ReferenceMissing, Severity: validation.Error, Field: added.field, Message: message, Fix: fix})
				break
			}
		}
	}
	return faults
}

// countOf counts an address in whatever field it stands.
func countOf(a address, all []address) (count int) {
	for _, other := range all {
		if other.service == a.service && other.port == a.port {
			count++
		}
	}
	return count
}

// formerSelf finds an object of another revision, even if its name ends in a hash of its content.
func (g *Graph) formerSelf(o *clusters.Rendered) *clusters.Rendered {
	if same := g.byRef[o.Ref()]; same != nil || !hashAffix.MatchString(o.Name()) {
		return same
	}
	for _, ref := range g.definedIn[scopeOf(o.Ref())] {
		if hashAffix.ReplaceAllString(ref.Name, "") == hashAffix.ReplaceAllString(o.Name(), "") {
			return g.byRef[ref]
		}
	}
	return nil
}

// whyDead gives "" unless the cluster shows that one address fails in a way that the one before it did not.
func (g *Graph) whyDead(user *clusters.Rendered, added, gone address) string {
	namespace := validation.Ref{Kind: validation.Namespace, Name: added.service.Namespace}
	switch {
	case g.defines(added.service):
		if gone.service == added.service && g.lacksPort(added) && !g.lacksPort(gone) {
			return fmt.Sprintf("%s has no port %q", added.service, added.port)
		}
	case g.MayBeHidden(added.service):
	case g.lacksNamespace(namespace):
		if g.defines(validation.Ref{Kind: validation.Namespace, Name: gone.service.Namespace}) && g.base.alwaysDefines(validation.Namespace) {
			return fmt.Sprintf("nothing makes %s, so %s cannot be reached", namespace, added.service)
		}
	case g.defined[gone.service] != nil && !g.mayMakeService(user, added.service):
		return "nothing makes " + added.service.String()
	}
	return ""
}

// mayMakeService judges the object that holds an address like any other too. A chart or an operator is often told the
// address of a Service that it makes itself.
func (g *Graph) mayMakeService(user *clusters.Rendered, ref validation.Ref) bool {
	return len(g.possibleMakers(user, use{to: ref})) > 0 || len(g.possibleMakers(nil, use{to: ref})) > 0
}

// lacksPort knows that a headless Service's name leads to its pods, on any port.
func (g *Graph) lacksPort(a address) bool {
	ports := g.partsOf(a.service)
	if a.port == "" || len(ports) == 0 || variablePart.MatchString(strings.Join(ports, " ")) {
		return false
	}
	return g.defined[a.service].String("spec.clusterIP") != "None" && !slices.Contains(ports, a.port)
}

// lacksNamespace reports whether there is no sign at all of a namespace.
func (g *Graph) lacksNamespace(ref validation.Ref) bool {
	return !g.defines(ref) && !g.used[ref] && !g.MayBeHidden(ref) && !g.mayMakeNamespace(ref)
}
