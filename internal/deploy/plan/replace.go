package plan

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/penstock-dev/penstock/internal/deploy/apply"
	"github.com/penstock-dev/penstock/internal/deploy/remove"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

// mayReplace reports whether the user allows an object to be replaced, and whether that may mend its problem.
func (p *Plan) mayReplace(it *item, live flux.Marks, problem error) bool {
	isMarked := it.Marks.Force || live.Force
	isCovered := p.Force == ForceAll || (p.Force == ForceExceptStores && !remove.IsStore(it.Kind))
	isAllowed := isMarked || isCovered
	if it.Role != Member || !isAllowed {
		return false
	}
	// Data is not given up on a guess: a claim that may not shrink is invalid too, but not immutable.
	if remove.HoldsData(it.Kind) {
		return apply.SaysImmutable(problem)
	}
	return apply.MayPassAsNew(problem)
}

func (it *item) asTarget(live *kube.Response) remove.Target {
	return remove.Target{Address: it.Address, Marks: it.Marks, UID: live.UID}
}

// dryRunReplacement takes the successor through admission, which the failed update may
// never have reached, and makes sure that the live object can and may be deleted.
func (p *Plan) dryRunReplacement(ctx context.Context, it *item, live *kube.Response, problem error) error {
	err := p.DryRunCreate(ctx, it.body)
	if err != nil && !isFreedByPredecessor(err, it.body.Manifest, live) {
		return err
	}
	verdicts, err := p.Remover.Assess(ctx, remove.Replace, it.asTarget(live))
	if err != nil {
		return err
	}
	switch v := verdicts[0]; v.Fate {
	case remove.Doomed, remove.Terminating, remove.Gone:
	case remove.Unreadable:
		return verdicts.Err(v.Fate)
	default:
		return &apply.Mistake{Err: fmt.Errorf("%v; it is not replaced, since %s", problem, v.Reason)} //nolint:errorlint // the remedy of the cause no longer applies
	}
	err = p.Client.Delete(ctx, it.Address, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil && !kube.Gone(err) {
		return fmt.Errorf("it must be replaced, and cannot be deleted: %w", err)
	}
	return nil
}

// isFreedByPredecessor recognises a new object's lack of something that the one it replaces holds.
func isFreedByPredecessor(err error, successor kube.Manifest, live *kube.Response) bool {
	predecessor, _ := kube.Decode(live.JSON) // the response has been decoded once already
	switch {
	case apply.IsAllocated(err):
		return holdsAllocations(predecessor, successor.Object())
	case apply.ExceedsQuota(err):
		return fitsOnceFreed(err.Error(), predecessor, successor.Object())
	}
	return false
}

// holdsAllocations reports whether a Service has every address and node port that its successor asks for.
func holdsAllocations(predecessor, successor validation.Object) bool {
	allocations := func(service validation.Object) (held []string) {
		for _, port := range service.Maps("spec.ports") {
			if port.Has("nodePort") {
				held = append(held, fmt.Sprint(port["nodePort"]))
			}
		}
		if address := service.String("spec.clusterIP"); address != "" && address != "None" {
			held = append(held, address)
		}
		return held
	}
	held := allocations(predecessor)
	return !slices.ContainsFunc(allocations(successor), func(wanted string) bool { return !slices.Contains(held, wanted) })
}

var quotaFigures = regexp.MustCompile(`requested: (\S+), used: (\S+), limited: (\S+)`)

// fitsOnceFreed reports whether a quota has room for an object when its predecessor has gone:
// it is not overdrawn, and the new one asks for just what the old one has.
func fitsOnceFreed(message string, predecessor, successor validation.Object) bool {
	figures := quotaFigures.FindStringSubmatch(message)
	if figures == nil {
		return false
	}
	used, limits := quantities(figures[2]), quantities(figures[3])
	for name, limit := range limits {
		isOverdrawn := limit.Cmp(used[name]) < 0
		isUnused := new(used[name]).IsZero()
		if isOverdrawn || isUnused {
			return false
		}
	}
	return reflect.DeepEqual(requestsOf(predecessor), requestsOf(successor))
}

// quantities reads a list such as "pods=1,requests.cpu=500m".
func quantities(list string) map[string]resource.Quantity {
	parsed := map[string]resource.Quantity{}
	for entry := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(entry, "=")
		parsed[name], _ = resource.ParseQuantity(amount) // zero fits nothing
	}
	return parsed
}

// requestsOf sums what a Pod or a claim takes from a quota, beyond being counted.
func requestsOf(o validation.Object) map[string]int64 {
	sums := map[string]int64{}
	for _, holder := range slices.Concat(o.Maps("spec.containers"), []validation.Object{o.Map("spec")}) {
		requests, limits := holder.Map("resources.requests"), holder.Map("resources.limits")
		add := func(key string, amount any) {
			quantity, _ := resource.ParseQuantity(fmt.Sprint(amount)) // the server has validated it
			sums[key] += quantity.MilliValue()
		}
		for name, amount := range requests {
			add("requests."+name, amount)
		}
		for name, amount := range limits {
			add("limits."+name, amount)
			if _, isRequested := requests[name]; !isRequested { // the server's default
				add("requests."+name, amount)
			}
		}
	}
	return sums
}

const replacePoll = 200 * time.Millisecond

// replace deletes an object, waits until it has gone, and makes its successor.
func (p *Plan) replace(ctx context.Context, it *item) (written *kube.Response, err error) {
	verdicts, err := p.Remover.Remove(ctx, remove.Replace, remove.Target{Address: it.Address, Marks: it.Marks, UID: it.trial.uid})
	if err != nil {
		return nil, err
	}
	if v := verdicts[0]; !slices.Contains([]remove.Fate{remove.Deleted, remove.Terminating, remove.Gone}, v.Fate) {
		return nil, fmt.Errorf("it must be replaced, and was not deleted: %s", v.Reason)
	}
	lastProblem := fmt.Errorf("it was deleted to be replaced, and has not gone; see its finalizers: %w", context.DeadlineExceeded)
	err = wait.PollUntilContextCancel(ctx, replacePoll, true, func(ctx context.Context) (bool, error) {
		live, err := p.Client.GetMetadata(ctx, it.Address)
		if err == nil && live.UID == it.trial.uid {
			return false, nil
		}
		if err == nil || kube.Gone(err) {
			written, err = p.Write(ctx, it.body)
		}
		// Nothing stands in the object's place now, so it is worth outlasting a hiccup, or a quota that has yet to be counted again.
		if mayPass := apply.ExceedsQuota(err) || apply.IsAllocated(err) || apply.CauseOf(err) == apply.ClusterFault; mayPass {
			lastProblem = err
			return false, nil
		}
		return true, err
	})
	if wait.Interrupted(err) {
		return nil, lastProblem
	}
	return written, err
}
