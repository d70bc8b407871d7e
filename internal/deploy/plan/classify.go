package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/deploy/apply"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

func isPolicy(it *item) bool {
	isAdmissionPolicy := it.Kind.Group == apply.AdmissionGroup && strings.Contains(it.Kind.Name, "AdmissionPolicy")
	return it.Kind == validation.Policy || isAdmissionPolicy
}

func (it *item) breaksRules() bool { return errors.As(it.problem, new(ruleFaults)) }

// cause counts a fault that our rules found as a policy's denial.
func (it *item) cause() apply.Cause {
	if it.breaksRules() {
		return apply.PolicyDenial
	}
	return apply.CauseOf(it.problem)
}

// mayChange reports whether an item is yet to be written, and may alter the cluster when it is.
func (it *item) mayChange() bool {
	if it.state == passed {
		return it.trial.verb != ""
	}
	return it.state != done
}

// classify gives each item that did not pass its state.
func (p *Plan) classify(troubled []*item) {
	if len(troubled) == 0 {
		return
	}
	changing := where(p.items, (*item).mayChange)
	definitions := where(changing, func(it *item) bool { return isPolicy(it) || apply.StageOf(it.Kind) <= apply.Definitions })
	for _, it := range troubled {
		providers := where(definitions, func(other *item) bool { return other != it && mayLift(other, it) })
		it.prerequisites = where(providers, p.mayGoFirst)
		if len(it.prerequisites) == 0 && p.Staged && !p.InOrder && !it.isFinalUnderStaging() {
			it.prerequisites = earlierStages(changing, it)
		}
		switch {
		case len(it.prerequisites) > 0:
			it.state = waiting
		case p.leavesToCommit(it, providers, changing):
			it.state = deferred
		case it.cause() == apply.ClusterFault:
			it.state = unanswered
		default:
			it.state = refused
		}
	}
}

// isFinalUnderStaging is a problem that was found without the server, which no write can change.
func (it *item) isFinalUnderStaging() bool {
	return it.breaksRules() || errors.As(it.problem, new(*apply.Mistake))
}

// mayGoFirst reports whether an item may be written as a prerequisite. Those never delete.
func (p *Plan) mayGoFirst(it *item) bool {
	if !it.isWrittenByPlan() || it.isToBeReplaced() {
		return false
	}
	// A changed schema waits for the hooks, which may be there to prepare for it.
	changesSchema := it.Kind == kube.CRD && it.trial != nil && it.trial.verb == Update
	return it.Role == Ahead || !changesSchema || !p.HooksFirst
}

// mayLift reports whether writing a policy or a definition may lift another item's problem.
func mayLift(provider, it *item) bool {
	cause, message := it.cause(), it.problem.Error()
	switch {
	case cause == apply.ClusterFault, errors.As(it.problem, new(*apply.Mistake)):
		return false
	case cause == apply.PolicyDenial: // so that a commit can bring its own exemption
		return isPolicy(provider) && !isPolicy(it)
	case isPolicy(provider):
		return false
	case provider.Namespace != "" && provider.Namespace != it.Namespace:
		return false
	case cause == apply.WebhookDenial:
		return mayLiftWebhookDenial(provider, it, message)
	case provider.Kind == kube.Namespace:
		mayLackIt := apply.LacksNamespace(it.problem) || cause == apply.Forbidden
		return provider.Name == it.Namespace && provider.isAbsent() && mayLackIt
	case provider.Kind == kube.CRD: // a changed schema can be what the object needs, too
		return provider.defines() == it.Kind && cause != apply.Forbidden
	case provider.Kind.Group == kube.RBACGroup && it.Kind.Group == kube.RBACGroup:
		role := it.Manifest.Object().Map("roleRef")
		return role.String("kind") == provider.Kind.Name && role.String("name") == provider.Name && cause != apply.Invalid
	case provider.Kind.Name == "StorageClass": // a claim grows only if its class allows it
		return it.Kind == kube.Kind{Name: "PersistentVolumeClaim"} && strings.Contains(message, "storageclass")
	}
	// A bare Pod is refused until its service account and classes exist.
	return it.Kind == kube.Kind{Name: "Pod"} && cause == apply.Forbidden && strings.Contains(message, provider.Name)
}

func (it *item) isToBeReplaced() bool { return it.trial != nil && it.trial.verb == Replace }

// isAbsent reports whether an item does not exist yet, as far as its dry run has shown.
func (it *item) isAbsent() bool { return it.trial == nil || it.trial.verb == Create }

// mayLiftWebhookDenial has to guess, since a webhook may look at anything: a definition that is new, or that the denial names.
func mayLiftWebhookDenial(provider, it *item, message string) bool {
	if apply.StageOf(provider.Kind) >= apply.StageOf(it.Kind) {
		return false
	}
	if provider.isAbsent() {
		return true
	}
	// A Namespace's new label could exempt the object from the webhook, and that deserves a commit of its own.
	return provider.Kind != kube.Namespace && strings.Contains(message, provider.Name)
}

// earlierStages gives what a staged plan writes before an item. With no earlier stage left, a
// webhook may still be waiting for a sibling of the same stage.
func earlierStages(changing []*item, it *item) []*item {
	stage := apply.StageOf(it.Kind)
	writable := where(changing, func(other *item) bool { return !other.isToBeReplaced() })
	earlier := where(writable, func(other *item) bool { return apply.StageOf(other.Kind) < stage })
	if len(earlier) > 0 || it.cause() != apply.WebhookDenial {
		return earlier
	}
	return where(writable, func(other *item) bool { return apply.StageOf(other.Kind) == stage && other.state == passed })
}

// leavesToCommit reports whether something that happens before the item's own write may lift its problem.
// providers are the definitions that may do so, and cannot go first.
func (p *Plan) leavesToCommit(it *item, providers, changing []*item) bool {
	switch {
	case !p.InOrder, it.Role == Ahead, it.isFinalUnderStaging():
		return false
	case p.Staged, len(providers) > 0:
		return true
	case it.Role == Record:
		return false
	case apply.IsAllocated(it.problem): // the release may be about to free it
		return true
	case p.Certain:
		return false
	}
	hooksMayHelp := p.HooksFirst || it.isHook()
	switch it.cause() {
	case apply.PolicyDenial:
		return hooksMayHelp && apply.LacksParameters(it.problem)
	case apply.WebhookDenial, apply.Invalid:
		return p.HooksFirst && apply.SaysImmutable(it.problem) // charts delete such an object in a hook
	case apply.Missing:
		// A hook's Job may make anything, unless it lacks the same namespace.
		hookIsElsewhere := slices.ContainsFunc(p.items, func(hook *item) bool { return hook.isHook() && hook.Namespace != it.Namespace })
		hookCanRun := !apply.LacksNamespace(it.problem) || hookIsElsewhere
		return hooksMayHelp && hookCanRun
	case apply.Forbidden:
		return hooksMayHelp || slices.ContainsFunc(changing, func(other *item) bool { return other != it && grantsAccess(other.Kind) })
	}
	// The release may bring, or mend, the backend of the webhook that does not answer.
	return strings.Contains(it.problem.Error(), "failed calling webhook")
}

func grantsAccess(kind kube.Kind) bool {
	return kind.Group == kube.RBACGroup || kind == kube.Kind{Name: "ResourceQuota"} || kind == kube.Kind{Name: "LimitRange"}
}
