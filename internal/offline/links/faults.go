package links

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/lib/suggest"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// Faults gives an object's references to Secrets, ConfigMaps, Services, namespaces and the like
// that the evidence is against.
func (g *Graph) Faults(o *clusters.Rendered) (faults []validation.Finding) {
	reported := map[validation.Ref]bool{}
	for _, u := range g.uses[o] {
		if u.field == "" || u.isSubPath || reported[u.to] || g.defines(u.to) || g.MayBeHidden(u.to) {
			continue
		}
		judge := g.judgeObject
		if u.to.Kind == validation.Namespace {
			judge = g.judgeNamespace
		}
		if severity, fix := judge(o, u); severity != "" {
			reported[u.to] = true
			faults = append(faults, validation.Finding{Rule: ruleid.ReferenceMissing, Severity: severity, Field: u.field, Message: "nothing makes " + u.to.String(), Fix: fix})
		}
	}
	return slices.Concat(faults, g.misfitFaults(o), g.healthFaults(o), g.earlyFaults(o), g.selfMadeFaults(o), g.addressFaults(o))
}

const restoreIt = "this change removes it; restore it, or remove the reference too"

// judgeObject gives no severity if there is nothing to say.
func (g *Graph) judgeObject(o *clusters.Rendered, u use) (severity validation.Severity, fix string) {
	makers := g.possibleMakers(o, u)
	if g.stoppedResolving(u.to) {
		// Whatever was there before did not make it then, and does not now.
		if slices.ContainsFunc(makers, g.isNewOrChanged) {
			return validation.Warning, restoreIt + ", unless a chart or a controller now makes it"
		}
		return errorIf(o.Kind().Group != role.Group), restoreIt // a binding that names nothing does no harm
	}
	if former, wasFound := g.formerTarget(o, u); wasFound && !g.mayBeReplaced(o, u) {
		return errorIf(g.cluster.Whole), fmt.Sprintf("it named %s before, which is still there; name that, or define this one", former)
	}
	if twin, isMixedUp := g.twinOf(u.to); isMixedUp && !u.isHint && g.isNewlyUsed(u.to) && len(g.likelyMakers(o, u)) == 0 {
		return errorIf(g.cluster.Whole), fmt.Sprintf("did you mean %s? Nothing uses that", twin)
	}
	near, isSure := g.unusedNamesake(u.to)
	if u.isHint && !isSure {
		return "", ""
	}
	if near.Name != "" {
		fix = fmt.Sprintf("did you mean %s? Nothing uses that", near)
		if g.used[near] {
			fix = fmt.Sprintf("did you mean %s?", near)
		}
		isConvincing := isSure || len(makers) == 0
		if u.isHint {
			isConvincing = g.isNewlyUsed(u.to)
		}
		return errorIf(g.cluster.Whole && isConvincing && !g.isDeclaredInValues(u.to)), fix
	}
	if g.breaksHabit(o, u) {
		return validation.Error, "define it, or correct the name; the repository defines every other " + u.to.Kind.Name + " that it names"
	}
	if elsewhere, isMisplaced := g.misplaced(o, u); isMisplaced {
		return validation.Error, fmt.Sprintf("there is %s; name that, or define one in this namespace", elsewhere)
	}
	if len(makers) > 0 || !g.cluster.Whole {
		return "", ""
	}
	if file := g.leftOutFile(o, u.to); file != "" {
		// Some keep such a file to apply it once by hand, so only a change is blamed.
		return errorIf(g.isNewlyUsed(u.to)), file + " has it; list that in its kustomization"
	}
	if g.isNewlyUsed(u.to) {
		return errorIf(g.base.alwaysDefines(u.to.Kind)), "define it, or correct the name"
	}
	return "", ""
}

// formerTarget gives the object that a field named before the change, if that is still defined.
func (g *Graph) formerTarget(user *clusters.Rendered, u use) (former validation.Ref, wasFound bool) {
	if g.base == nil || g.base.byRef[user.Ref()] == nil {
		return former, false
	}
	before := g.base.byRef[user.Ref()]
	if g.base.refersTo(before, u.to) { // it has only moved in its list
		return former, false
	}
	for _, old := range g.base.uses[before] {
		if old.field == u.field && old.to.Kind == u.to.Kind && g.defined[old.to] != nil {
			return old.to, true
		}
	}
	return former, false
}

// mayBeReplaced reports whether a field may have been pointed at something out of sight on purpose.
func (g *Graph) mayBeReplaced(user *clusters.Rendered, u use) bool {
	// A chart does not make what it calls existing.
	isOwnChart := func(maker *clusters.Rendered) bool {
		return maker == user && strings.Contains(u.field, ".existing") && !g.isDeclaredInValues(u.to)
	}
	switch {
	case slices.ContainsFunc(g.likelyMakers(user, u), func(maker *clusters.Rendered) bool { return !isOwnChart(maker) }):
		return true
	case u.to.Kind == storageClass: // clusters come with some
		return true
	case u.to.Kind == validation.Secret, u.to.Kind.Group != "": // made by hand or by a chart, and others may have named it all along
		return g.base.used[u.to]
	}
	return false
}

func errorIf(isSure bool) validation.Severity {
	if isSure {
		return validation.Error
	}
	return validation.Warning
}

// leastHabit is how many references it takes to show how a team works.
const leastHabit = 3

// alwaysDefines reports whether the team keeps all its objects of a kind in the repository, and makes none by hand.
func (g *Graph) alwaysDefines(kind validation.Kind) bool {
	return g.alwaysDefined.Get(kind, func() bool {
		resolved := map[validation.Ref]bool{}
		for _, l := range g.usesOfKind[kind] {
			switch {
			case l.isHint:
			case g.defines(l.to):
				resolved[l.to] = true
			case kind == validation.Namespace && !g.mayMakeNamespace(l.to), kind != validation.Namespace && len(g.possibleMakers(l.user, l.use)) == 0:
				return false
			}
		}
		return len(resolved) >= leastHabit || kind == validation.Namespace
	})
}

// breaksHabit reports whether a change is the first to name a class or a custom resource that the repository does not define.
// Few people make those by hand, so one other that it does define shows the habit.
func (g *Graph) breaksHabit(user *clusters.Rendered, u use) bool {
	kind := u.to.Kind
	isMadeFromGit := isCustom(kind) || isClass(kind)
	if !isMadeFromGit || !g.cluster.Whole || !g.isNewlyUsed(u.to) || len(g.likelyMakers(user, u)) > 0 {
		return false
	}
	hasHabit := false
	for _, l := range g.base.usesOfKind[kind] {
		if !g.base.defines(l.to) {
			return false
		}
		hasHabit = hasHabit || g.base.defined[l.to] != nil
	}
	return hasHabit
}

// misplaced finds, in another namespace, what a change is the first to look for in this one. It takes only what a
// cluster has few of and shares: a Gateway, or the variables of its Kustomizations.
func (g *Graph) misplaced(user *clusters.Rendered, u use) (elsewhere validation.Ref, isFound bool) {
	isShared := u.to.Kind == gateway || isSubstitution(u)
	if !isShared || !g.cluster.Whole || !g.isNewlyUsed(u.to) || len(g.likelyMakers(user, u)) > 0 {
		return elsewhere, false
	}
	for _, l := range g.base.usesOfKind[u.to.Kind] {
		switch {
		case l.to.Name != u.to.Name:
		case !g.base.defines(l.to): // the team has one of this name from elsewhere
			return elsewhere, false
		case g.defined[l.to] != nil && !isFound:
			elsewhere, isFound = l.to, true
		}
	}
	return elsewhere, isFound
}

func isSubstitution(u use) bool { return strings.HasPrefix(u.field, "spec.postBuild.substituteFrom[") }

// leftOutFile gives a file beside the user's own that would define an object, and that no kustomization lists.
func (g *Graph) leftOutFile(user *clusters.Rendered, ref validation.Ref) string {
	for _, o := range g.leftOut() {
		defines := func(made validation.Ref) bool { return made.Kind == ref.Kind && made.Name == ref.Name }
		written := maps.Clone(o.Object)
		written["metadata"] = map[string]any{"name": o.Name(), "namespace": ref.Namespace}
		if o.Unit == user.Unit && (defines(o.Ref()) || slices.ContainsFunc(Products(written), defines)) {
			return o.File
		}
	}
	return ""
}

// affix matches what people add to a name to say what it is, and what kustomize adds.
var (
	affix     = regexp.MustCompile(`-(secrets?|config|configmap|cm|env|creds|credentials|sa|pvc|data|values)$`)
	hashAffix = regexp.MustCompile(`-[24-9bcdfghkmt]{10}$`)
	digits    = regexp.MustCompile(`\d+`)
)

// unusedNamesake finds an object that nothing uses, and that was probably meant. isSure is set if no other maker could
// explain the likeness: the name lacks only kustomize's hash, or is one slip away.
func (g *Graph) unusedNamesake(ref validation.Ref) (near validation.Ref, isSure bool) {
	for _, other := range g.definedIn[scopeOf(ref)] {
		unhashed := hashAffix.ReplaceAllString(other.Name, "")
		isNumbered := digits.ReplaceAllString(unhashed, "") == digits.ReplaceAllString(ref.Name, "")
		isSlip := unhashed == ref.Name || (!isNumbered && len(ref.Name) > 5 && suggest.IsOneSlip(ref.Name, unhashed)) || isReordered(ref.Name, unhashed)
		isVariant := affix.ReplaceAllString(unhashed, "") == affix.ReplaceAllString(ref.Name, "")
		// Many objects use one issuer, store, Gateway or class, so its use says nothing against a slip.
		isMeantEvenIfUsed := unhashed == ref.Name || (isSlip && ref.Kind.Group != "" && ref.Kind != role)
		isNear := isSlip || isVariant
		if !isNear || (!isMeantEvenIfUsed && g.isInUse(other)) {
			continue
		}
		if isBetter := near.Name == "" || (isSlip && !isSure) || (isSlip == isSure && other.Name < near.Name); isBetter {
			near, isSure = other, isSlip
		}
	}
	return near, isSure
}

// twinOf finds a Secret that nothing uses where a ConfigMap of its name is wanted, or the other way round.
func (g *Graph) twinOf(ref validation.Ref) (twin validation.Ref, exists bool) {
	twin = ref
	twin.Kind = map[validation.Kind]validation.Kind{validation.Secret: validation.ConfigMap, validation.ConfigMap: validation.Secret}[ref.Kind]
	return twin, g.defined[twin] != nil && !g.isInUse(twin)
}

// isReordered reports whether two names have the same words.
func isReordered(a, b string) bool {
	return len(a) == len(b) && slices.Equal(slices.Sorted(strings.SplitSeq(a, "-")), slices.Sorted(strings.SplitSeq(b, "-")))
}

// isInUse also counts a field of any shape, as long as its path says what kind of thing it names.
func (g *Graph) isInUse(ref validation.Ref) (isUsed bool) {
	word := strings.TrimPrefix(strings.ToLower(ref.Kind.Name), "persistentvolume")
	for _, o := range g.inNamespace[ref.Namespace] {
		if o == g.defined[ref] {
			continue
		}
		manifest.Strings(o.Object["spec"], "", func(field, text string) {
			isUsed = isUsed || (text == ref.Name && strings.Contains(strings.ToLower(field), word))
		})
	}
	return isUsed || g.used[ref]
}

func (g *Graph) judgeNamespace(_ *clusters.Rendered, u use) (severity validation.Severity, fix string) {
	const defineIt = "define it, or correct the name"
	var names []string
	for _, ref := range g.definedIn[scope{kind: validation.Namespace}] {
		names = append(names, ref.Name)
	}
	isNumbered := func(name string) bool {
		return digits.ReplaceAllString(name, "") == digits.ReplaceAllString(u.to.Name, "")
	}
	near := suggest.Nearest(u.to.Name, slices.DeleteFunc(append(slices.Clone(names), "default", "flux-system", "kube-system"), isNumbered))
	switch {
	case !g.cluster.Whole, g.mayMakeNamespace(u.to):
		return "", ""
	case g.stoppedResolving(u.to):
		return validation.Error, restoreIt
	case near != "":
		return errorIf(g.isNewlyUsed(u.to) || (suggest.IsOneSlip(near, u.to.Name) && len(near) > 5)), fmt.Sprintf("did you mean %s?", near)
	case g.isNewlyUsed(u.to):
		return errorIf(g.base.alwaysDefines(validation.Namespace)), defineIt
	case len(names) >= leastHabit:
		return validation.Warning, defineIt + ", unless it is made by other means"
	}
	return "", ""
}
