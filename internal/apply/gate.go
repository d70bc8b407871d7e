package apply

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/redact"
	"github.com/penstock-dev/penstock/validation"
)

var errTwice = errors.New("the render holds it twice; remove one")

// settleTime is how long the server may take to start serving a CRD or enforcing a policy that was just written.
const settleTime = 5 * time.Second

func isPolicy(it *item) bool {
	return it.Kind == kube.Kind{Group: "penstock.dev", Name: "GatePolicy"} ||
		it.Kind.Group == admissionGroup && strings.Contains(it.Kind.Name, "AdmissionPolicy")
}

// gate judges and dry-runs every pending item. Two kinds of write go first:
// policies, so that a commit can bring its own exemption, and what the rest
// cannot be dry-run without. The second happens only if nothing else is refused.
func (s *Set) gate(ctx context.Context, items []*item) error {
	s.Phase("dry-run")
	policies := filter(items, func(it *item) bool { return it.pending() && isPolicy(it) })
	if err := s.examine(ctx, items, policies); err != nil {
		return err
	}
	if !slices.ContainsFunc(policies, (*item).refused) {
		if err := s.write(ctx, filter(policies, (*item).passed)); err != nil {
			return err
		}
	}
	policyChanged := slices.ContainsFunc(policies, (*item).written)
	for batch := filter(items, func(it *item) bool { return it.pending() && it.probe == nil }); ; {
		if err := s.examineUntilSettled(ctx, items, batch, policyChanged); err != nil {
			return err
		}
		batch = filter(items, func(it *item) bool { return len(it.needs) > 0 })
		needed := map[*item]bool{}
		for _, it := range batch {
			for _, need := range it.needs {
				needed[need] = true
			}
		}
		first := filter(items, func(it *item) bool { return needed[it] && it.passed() })
		if len(first) == 0 || slices.ContainsFunc(items, (*item).refused) {
			return s.verdict(items)
		}
		if err := s.write(ctx, first); err != nil {
			return err
		}
	}
}

func (i *item) passed() bool  { return i.pending() && i.probe != nil && i.refusal == nil }
func (i *item) refused() bool { return i.refusal != nil && len(i.needs) == 0 }
func (i *item) written() bool { return i.Action == Created || i.Action == Configured }

// examineUntilSettled looks again, for a short while, at refusals that a write just before may be about to lift.
func (s *Set) examineUntilSettled(ctx context.Context, all, batch []*item, policyChanged bool) error {
	deadline := time.Now().Add(settleTime)
	backoff := wait.Backoff{Duration: 25 * time.Millisecond, Factor: 2, Steps: 10, Cap: time.Second}
	for {
		if err := s.examine(ctx, all, batch); err != nil {
			return err
		}
		written := filter(all, (*item).written)
		batch = filter(batch, func(it *item) bool {
			return it.refused() && (policyChanged || !IsDenial(it.refusal) && slices.ContainsFunc(written, func(other *item) bool { return provides(other, it) }))
		})
		if len(batch) == 0 || time.Now().After(deadline) {
			return nil
		}
		select {
		case <-time.After(backoff.Step()):
		case <-ctx.Done():
			return nil
		}
	}
}

// examine gives each item of the batch a probe, or a refusal and maybe needs.
func (s *Set) examine(ctx context.Context, all, batch []*item) error {
	batch = filter(batch, func(it *item) bool { return !errors.Is(it.refusal, errTwice) })
	for _, it := range batch {
		it.needs = nil
		findings, err := s.Judge(it.body)
		if it.refusal = err; len(findings) > 0 {
			it.refusal = ruleRefusal(findings)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := Each(ctx, filter(batch, func(it *item) bool { return it.refusal == nil }), func(it *item) { it.refusal = s.dryRun(ctx, it) })
	providers := filter(all, func(it *item) bool { return it.pending() && stage(it.Kind) <= 1 })
	for _, it := range batch {
		if it.refusal != nil && !IsDenial(it.refusal) {
			it.needs = filter(providers, func(other *item) bool { return other != it && provides(other, it) })
		}
	}
	return err
}

// ruleRefusal is the faults that Penstock's own rules found.
type ruleRefusal validation.Findings

func (r ruleRefusal) Error() string { return validation.Findings(r).String() }

var deniedByPolicy = regexp.MustCompile(`admission webhook ".*" denied the request|AdmissionPolicy '.*denied request|violates PodSecurity`)

// IsDenial tells a refusal by a rule, policy or webhook from the server's own errors.
func IsDenial(err error) bool {
	return errors.As(err, new(ruleRefusal)) || err != nil && deniedByPolicy.MatchString(err.Error())
}

// provides reports whether writing one item may lift the other's refusal.
func provides(provider, refused *item) bool {
	switch provider.Kind {
	case kube.Namespace:
		return provider.Name == refused.Namespace && (apierrors.IsNotFound(refused.refusal) || apierrors.IsForbidden(refused.refusal))
	case kube.CRD:
		// A changed schema can be what the object needs, too.
		return strings.HasSuffix(provider.Name, "."+refused.Kind.Group) && provider.defines() == refused.Kind.Name
	}
	switch {
	case provider.Namespace != "" && provider.Namespace != refused.Namespace:
		return false
	case provider.Kind.Group == rbacGroup && refused.Kind.Group == rbacGroup:
		role := refused.desired.Object().Map("roleRef")
		return role.String("kind") == provider.Kind.Name && role.String("name") == provider.Name
	case provider.Kind.Name == "StorageClass": // a claim grows only if its class allows it
		return refused.Kind == kube.Kind{Name: "PersistentVolumeClaim"} && strings.Contains(refused.refusal.Error(), "storageclass")
	}
	// A bare Pod is refused until its service account and classes exist.
	return refused.Kind == kube.Kind{Name: "Pod"} && strings.Contains(refused.refusal.Error(), provider.Name)
}

// defines gives the kind of a CRD, which is too large to decode for each of its objects.
func (i *item) defines() string {
	if i.definedKind == "" {
		i.definedKind = i.desired.Object().String("spec.names.kind")
	}
	return i.definedKind
}

// verdict lists every refusal. An item that merely waits for a refused one is left out.
func (s *Set) verdict(items []*item) error {
	refused := &Refused{}
	anyRefused := slices.ContainsFunc(items, (*item).refused)
	for _, it := range items {
		if it.written() {
			refused.Wrote = append(refused.Wrote, it.Ref)
		}
		if it.refused() || it.refusal != nil && !anyRefused {
			for line := range strings.SplitSeq(s.explain(it, it.refusal), "\n") {
				refused.Reasons = append(refused.Reasons, fmt.Sprintf("%s: %s", it.Ref, line))
			}
		}
	}
	if len(refused.Reasons) == 0 {
		return nil
	}
	return refused
}

// explain gives an object's error with a fix where one is known, and with no secret value.
func (s *Set) explain(it *item, err error) string {
	message, sensitive := err.Error(), s.Sensitive
	switch {
	case meta.IsNoMatchError(err):
		message += "; install its CRD first, with dependsOn, or correct apiVersion"
	case IsImmutable(err):
		message += "; to recreate the object, annotate it kustomize.toolkit.fluxcd.io/force: enabled"
	}
	if it.Kind == validation.Secret {
		secret := it.desired.Object()
		for _, section := range []string{"data", "stringData"} {
			for _, value := range secret.Map(section) {
				sensitive = append(slices.Clip(sensitive), fmt.Sprint(value))
			}
		}
		for _, value := range secret.SecretData() {
			sensitive = append(sensitive, string(value.Bytes))
		}
	}
	return redact.Text(message, sensitive)
}
