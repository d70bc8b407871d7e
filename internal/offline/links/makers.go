package links

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// possibleMakers gives the objects that may make what a field names, out of sight. user has the field, and may be nil.
func (g *Graph) possibleMakers(user *clusters.Rendered, u use) []*clusters.Rendered {
	isOwnPart := func(unit *clusters.Unit) bool { return !g.isVendored(unit) }
	anyChart := func(*clusters.Rendered) bool { return true }
	return g.makers(user, u.to, isOwnPart, anyChart)
}

// likelyMakers gives those of the possible makers that something points at, such as their name. It takes a base.
func (g *Graph) likelyMakers(user *clusters.Rendered, u use) []*clusters.Rendered {
	isLikelyPart := func(unit *clusters.Unit) bool {
		isChanged := unit.Owner == nil || g.isNewOrChanged(unit.Owner)
		return !g.isVendored(unit) && (isChanged || g.base.leavesUndefined(scopeOf(u.to)))
	}
	// A Service's name often says nothing of its chart, and a chart that has just come may bring anything.
	isLikelyChart := func(release *clusters.Rendered) bool {
		return u.to.Kind == service || g.base.byRef[release.Ref()] == nil
	}
	return g.makers(user, u.to, isLikelyPart, isLikelyChart)
}

// makers gives what may make an object out of sight. Whatever the name points at counts. The two tests say which
// Kustomizations and charts count although it does not.
func (g *Graph) makers(user *clusters.Rendered, ref validation.Ref, partCounts func(*clusters.Unit) bool, chartCounts func(*clusters.Rendered) bool) (makers []*clusters.Rendered) {
	for _, unit := range g.unseenParts {
		if g.mayHold(unit, ref) && (partCounts(unit) || g.pointsAt(unit, ref)) {
			makers = append(makers, cmp.Or(unit.Owner, user))
		}
	}
	for _, o := range g.inReachOf(ref.Namespace) {
		if g.mayMake(o, user, ref) || (g.mayNameFreely(o, user, ref) && chartCounts(o)) {
			makers = append(makers, o)
		}
	}
	return makers
}

// leavesUndefined reports whether a namespace relies on an object of some kind that nothing in sight accounts for.
func (g *Graph) leavesUndefined(s scope) bool {
	isUnaccounted := func(l link) bool {
		if l.to.Namespace != s.namespace || g.defines(l.to) {
			return false
		}
		return !slices.ContainsFunc(g.inReachOf(s.namespace), func(o *clusters.Rendered) bool { return g.mayMake(o, l.user, l.to) })
	}
	return g.undefinedLeft.Get(s, func() bool { return slices.ContainsFunc(g.usesOfKind[s.kind], isUnaccounted) })
}

// mayHold reports whether a Kustomization that is out of sight could apply an object.
func (g *Graph) mayHold(unit *clusters.Unit, ref validation.Ref) bool {
	holdsSettings := ref.Kind == validation.Secret || ref.Kind == validation.ConfigMap
	if holdsSettings && fluxInstallation.MatchString(g.sourceOf(unit).String("spec.url")) { // Flux's own manifests have none
		return false
	}
	return !holdsOnlyDefinitions(unit) && mayWriteIn(unit, ref.Namespace)
}

// pointsAt reports whether a render that is out of sight is named after an object or its namespace.
func (g *Graph) pointsAt(unit *clusters.Unit, ref validation.Ref) bool {
	return g.isNamedAfter(unit, ref.Name) || g.isNamedAfter(unit, ref.Namespace)
}

// mayNameFreely reports whether a chart that is out of sight may make an object under a name that says nothing of the chart.
func (g *Graph) mayNameFreely(o, user *clusters.Rendered, ref validation.Ref) bool {
	if o.Kind() != validation.HelmRelease || o == user || isGeneric(g.WithValues(o)) {
		return false
	}
	return (ref.Kind.Group != "" || ref.Kind == service) && !g.namesItsOwn(o, ref.Kind)
}

// mayHaveProducts reports whether a controller may make objects for one of this kind, besides those that Products knows.
func mayHaveProducts(kind validation.Kind) bool {
	if kind.Group == volsyncGroup || kind == gateway || kind.Name == "StatefulSet" || kind.Name == "Role" {
		return true
	}
	return isOperated(kind)
}

// isOperated reports whether a kind is a third party's, whose operator may make anything.
func isOperated(kind validation.Kind) bool {
	_, makesOneSecret := secretMakers[kind.Name]
	isKubernetes := !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io")
	return !isKubernetes && !isFluxKind(kind) && !makesOneSecret && !isPassive(kind)
}

// mayMake takes an object that inReachOf gives. It goes by names: charts and operators name what they make after
// themselves, or as a field of theirs says.
func (g *Graph) mayMake(o, user *clusters.Rendered, ref validation.Ref) bool {
	kind := o.Kind()
	switch {
	case kind == postgres && ref.Kind == validation.Secret: // Products has them all
		return false
	case kind == ref.Kind: // one of a kind does not make another
		return false
	case kind.Group == volsyncGroup:
		return o.Namespace() == ref.Namespace && strings.HasPrefix(ref.Name, "volsync-")
	case kind == gateway: // as for edge-istio or cilium-gateway-edge
		return ref.Kind == service && strings.Contains(ref.Name, o.Name())
	case kind == validation.HelmRelease:
		release, told := flux.ReleaseOf(o.Object), g.WithValues(o)
		if isClass(ref.Kind) {
			return g.mayMakeClass(o, ref)
		}
		if isGeneric(told) && o != user {
			return declares(told, ref) && (sharesAWord(ref.Name, release.Name) || holdsName(told.Map("spec")["values"], ref.Name) || told.Has("spec.values.rawResources"))
		}
		if o == user { // a chart is given the names of what it does not make, unless its values declare that too
			return declares(told, ref)
		}
		return sharesAWord(ref.Name, release.Name+"-"+o.String("spec.chart.spec.chart")) || holdsName(told.Map("spec")["values"], ref.Name)
	case kind.Name == "StatefulSet" && ref.Kind == claim:
		return o.Namespace() == ref.Namespace && strings.Contains(ref.Name, o.Name())
	case kind.Name == "Role" && o.Namespace() == ref.Namespace: // a Job or an operator with the right to make it
		return slices.ContainsFunc(o.Maps("rules"), func(rule validation.Object) bool {
			mayCreate := slices.Contains(rule.Strings("verbs"), "create") || slices.Contains(rule.Strings("verbs"), "*")
			return mayCreate && slices.Contains(rule.Strings("resources"), strings.ToLower(ref.Kind.Name)+"s")
		})
	case !isOperated(kind):
		return false
	case isClass(ref.Kind) && !classMaker.MatchString(strings.ToLower(kind.Name)):
		return false
	case o == user:
		return strings.HasPrefix(ref.Name, o.Name()+"-") && ref.Kind != validation.ConfigMap && kind.Name == "Cluster"
	case ref.Kind == service && sharesAWord(ref.Name, o.Name()+"-"+kind.Name+"-"+kind.Group): // as for prometheus-operated
		return true
	}
	return strings.Contains(ref.Name, o.Name()) || (holdsName(o.Object["spec"], ref.Name) && !g.refersTo(o, ref))
}

// isPassive knows the custom resources that only configure monitoring, routing, scaling or backups. Every app has some, under its own name.
func isPassive(kind validation.Kind) bool {
	suffixes := []string{"Monitor", "Rule", "Scrape", "Probe", "Dashboard", "Route", "RouteTCP", "RouteUDP", "Policy", "Middleware", "DNSEndpoint", "ScaledObject", "Schedule", "Backup", "Autoscaler"}
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(kind.Name, suffix) })
}

// isGeneric reports whether a release's chart takes its workloads from values that are all in sight. It makes nothing that they do not list.
func isGeneric(release validation.Object) bool {
	listsWorkloads := release.Has("spec.values.controllers") || release.String("spec.chart.spec.chart") == "app-template"
	return listsWorkloads && !mayBeToldAnything(release)
}

// mayBeToldAnything reports whether a release takes whole values from elsewhere, and not only single ones such as a password.
func mayBeToldAnything(release validation.Object) bool {
	return slices.ContainsFunc(release.Maps("spec.valuesFrom"), func(from validation.Object) bool { return !from.Has("targetPath") })
}

// declares reports whether a release may make an object that its own values name.
func declares(release validation.Object, ref validation.Ref) bool {
	values := release.Map("spec.values")
	if !isGeneric(release) {
		return sharesAWord(ref.Name, flux.ReleaseOf(release).Name+"-"+release.String("spec.chart.spec.chart"))
	}
	if isWorkload := ref.Kind.Group == "apps"; isWorkload {
		return true
	}
	sections := map[validation.Kind]string{validation.Secret: "secrets", validation.ConfigMap: "configMaps", serviceAccount: "serviceAccount", service: "service", role: "rbac"}
	listsClaim := ref.Kind == claim && slices.ContainsFunc(slices.Collect(maps.Values(values.Map("persistence"))), func(entry any) bool {
		fields, _ := entry.(map[string]any)
		return fields["size"] != nil
	})
	// The first versions of the chart had other keys.
	formerSections := map[validation.Kind]string{validation.Secret: "secret", validation.ConfigMap: "configmap", claim: "volumeClaimTemplates"}
	isRoute := ref.Kind.Group == gateway.Group && strings.HasSuffix(ref.Kind.Name, "Route")
	return values[sections[ref.Kind]] != nil || values[formerSections[ref.Kind]] != nil || (isRoute && values["route"] != nil) || values["rawResources"] != nil || listsClaim
}

// isDeclaredInValues reports whether a chart that is out of sight is told to make objects of this kind, in that namespace.
func (g *Graph) isDeclaredInValues(ref validation.Ref) bool {
	return slices.ContainsFunc(g.chartsIn[ref.Namespace], func(o *clusters.Rendered) bool {
		return strings.HasPrefix(ref.Name, o.Name()) && g.WithValues(o).Has("spec.values.controllers") && declares(g.WithValues(o), ref)
	})
}

func holdsName(value any, name string) (holds bool) {
	manifest.Strings(value, "", func(_, text string) { holds = holds || text == name })
	return holds
}

// genericWords say nothing of whose a name is.
var genericWords = []string{"app", "com", "config", "github", "https", "secret", "secrets", "system", "template"}

func sharesAWord(a, b string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune("-_./:", r) })
	}
	others := words(b)
	return slices.ContainsFunc(words(a), func(word string) bool { return slices.Contains(others, word) && !slices.Contains(genericWords, word) })
}

// isNamedAfter reports whether a name has a word in common with a render's own, or with where it comes from.
func (g *Graph) isNamedAfter(u *clusters.Unit, name string) bool {
	about := strings.Join(u.Remotes, "/")
	if len(u.Remotes) == 0 && u.Owner != nil {
		about = path.Join(u.Owner.Name(), u.Owner.String("spec.path"), g.sourceOf(u).String("spec.url"))
	}
	stem, _, _ := strings.Cut(name, "-")
	return sharesAWord(name, about) || (len(stem) > 3 && strings.Contains(about, stem))
}

// mayMakeNamespace reports whether something out of sight may make a namespace.
func (g *Graph) mayMakeNamespace(ref validation.Ref) bool {
	return slices.ContainsFunc(g.unseen, func(u *clusters.Unit) bool {
		switch {
		case u.FromChart():
			return asksForNamespace(g.WithValues(u.Owner), ref.Name)
		case u.Fault != nil, holdsOnlyDefinitions(u):
			return false
		case u.Owner != nil && u.Owner.String("spec.targetNamespace") != "" && len(u.Remotes) == 0:
			return mayWriteIn(u, ref.Name)
		}
		return !g.isVendored(u) || g.isNamedAfter(u, ref.Name) || strings.HasSuffix(ref.Name, "-system")
	})
}

// asksForNamespace reports whether a release's values name a namespace other than its own, as they do for a chart that makes one.
func asksForNamespace(release validation.Object, name string) (asks bool) {
	manifest.Strings(release.Map("spec")["values"], "", func(field, text string) {
		asks = asks || (text == name && strings.Contains(strings.ToLower(field), "namespace"))
	})
	return asks && release.Namespace() != name
}
