package hold

import (
	"context"
	"fmt"
	"slices"

	"github.com/penstock-dev/penstock/internal/deploy/plan"
	"github.com/penstock-dev/penstock/internal/deploy/remove"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

// Danger is something that an action would lose.
type Danger struct {
	Text string
	// ListedKind is set if it is a danger only to the holds that list this kind.
	ListedKind kube.Kind
}

// Finder finds the dangers of actions. What it cannot read, it takes for a danger.
type Finder struct {
	// Client is the owner's identity on the cluster that it applies to.
	Client kube.Client
	// Mirrors has the Flux objects of Penstock's own cluster.
	Mirrors kube.Mirrors
	// Policy is the one in force, and Active those of its holds that bind the owner.
	Policy *validation.GatePolicy
	Active []Active
	// NamespaceLabels gives the labels of a namespace of Penstock's own cluster.
	NamespaceLabels func(string) map[string]string
}

// KeepsData reports whether deleting any object of a kind is a danger to every hold. A CRD is one only if it has objects.
func KeepsData(kind kube.Kind) bool {
	return remove.HoldsData(kind) && kind != validation.Secret && kind != kube.CRD
}

// IsOwner reports whether objects of a kind take others along when they are deleted.
func IsOwner(kind kube.Kind) bool {
	return kind == validation.Kustomization || kind == validation.HelmRelease
}

// MayEndanger reports whether deleting an object of a kind can be a danger at all. It reads nothing.
func (f Finder) MayEndanger(kind kube.Kind) bool {
	return KeepsData(kind) || kind == kube.CRD || kind == validation.Policy || IsOwner(kind) || f.isListed(kind)
}

func (f Finder) isListed(kind kube.Kind) bool {
	return slices.ContainsFunc(f.Active, func(a Active) bool { return a.Lists(kind) })
}

// Mark fills in the actions' dangers, and gives them all.
func (f Finder) Mark(ctx context.Context, actions []plan.Action) (all []Danger) {
	for i, a := range actions {
		dangers := f.liftedHolds(a)
		if a.Destroys && f.MayEndanger(a.Kind) && f.mayExist(ctx, a) {
			dangers = append(dangers, f.lostWith(ctx, a.Address, "it", f.Client.Name == "", map[kube.ID]bool{})...)
		}
		actions[i].Dangers = nil
		for _, d := range dangers {
			actions[i].Dangers = append(actions[i].Dangers, d.Text)
		}
		all = append(all, dangers...)
	}
	return all
}

// mayExist is for a hook, which is planned without a look at its namesake.
func (f Finder) mayExist(ctx context.Context, a plan.Action) bool {
	if a.UID != "" {
		return true
	}
	_, err := f.Client.GetMetadata(ctx, a.Address)
	return !kube.Gone(err)
}

// lostWith gives what goes with an object. subject is how to speak of it, and isLocal says that it is on Penstock's own cluster.
func (f Finder) lostWith(ctx context.Context, object kube.Address, subject string, isLocal bool, seen map[kube.ID]bool) []Danger {
	if seen[object.ID] {
		return nil
	}
	seen[object.ID] = true
	switch {
	case object.Kind == kube.Namespace:
		return []Danger{{Text: subject + " takes all that is in it along"}}
	case KeepsData(object.Kind):
		return []Danger{{Text: subject + " holds data"}}
	case f.isListed(object.Kind):
		listed := Danger{Text: subject + " is of a kind that a hold lists", ListedKind: object.Kind}
		return append(f.lostInside(ctx, object, subject, isLocal, seen), listed)
	}
	return f.lostInside(ctx, object, subject, isLocal, seen)
}

func (f Finder) lostInside(ctx context.Context, object kube.Address, subject string, isLocal bool, seen map[kube.ID]bool) []Danger {
	// Only on the cluster that our client reaches can a CRD's objects be looked for.
	isClientLocal := f.Client.Name == ""
	isOnOurTarget := isLocal == isClientLocal
	mayHaveObjects := func() bool { return !isOnOurTarget || f.mayHaveObjects(ctx, object) }
	switch {
	case object.Kind == kube.CRD && mayHaveObjects():
		return []Danger{{Text: subject + " takes the objects of its kind along"}}
	case object.Kind == validation.Policy && isLocal && f.Policy != nil && len(f.Policy.Holds) > 0:
		return []Danger{{Text: subject + " has the holds"}}
	case IsOwner(object.Kind):
		return f.ownedBy(ctx, object, subject, isLocal, seen)
	}
	return nil
}

func (f Finder) mayHaveObjects(ctx context.Context, address kube.Address) bool {
	crd, err := f.Client.Get(ctx, address)
	if err != nil {
		return !kube.Gone(err)
	}
	hasAny, err := f.Client.HasAny(ctx, kube.Defines(crd))
	return hasAny || err != nil
}

// maxOwned bounds the dangers that are listed for one owner.
const maxOwned = 10

func (f Finder) ownedBy(ctx context.Context, address kube.Address, subject string, isLocal bool, seen map[kube.ID]bool) (dangers []Danger) {
	unknown := []Danger{{Text: subject + " may own data"}}
	owner := f.Mirrors.Get(address.ID)
	if !isLocal {
		var err error
		owner, err = f.Client.Get(ctx, address)
		if err != nil && !kube.Gone(err) {
			return unknown
		}
	}
	if !flux.DeletesItsObjects(owner) {
		return nil
	}
	if owner.Has("status.history") && !owner.Has("status.inventory") { // an older Flux's release
		return unknown
	}
	for _, object := range kube.Inventory(owner) {
		if f.MayEndanger(object.Kind) {
			dangers = append(dangers, f.lostWith(ctx, object, fmt.Sprintf("%s, which goes with it,", object), isLocal && flux.Target(owner) == "", seen)...)
		}
	}
	// Those that concern every hold come first, so that the cut cannot hide the only one.
	forAll := slices.DeleteFunc(slices.Clone(dangers), func(d Danger) bool { return d.ListedKind != kube.Kind{} })
	listed := slices.DeleteFunc(dangers, func(d Danger) bool { return d.ListedKind == kube.Kind{} })
	return slices.Concat(forAll[:min(len(forAll), maxOwned)], listed[:min(len(listed), maxOwned)])
}

// liftedHolds finds an update that takes a hold away, by changing the policy or the labels that it
// selects by. Were that harmless, one commit could lift the hold and the next delete the data.
func (f Finder) liftedHolds(a plan.Action) (dangers []Danger) {
	mayLift := a.Kind == validation.Policy || a.Kind == kube.Namespace || IsOwner(a.Kind)
	if !mayLift || a.Verb != plan.Update || f.Client.Name != "" || f.Policy == nil {
		return nil
	}
	before, after := a.Forms()
	if before == nil {
		return nil
	}
	was, is := kube.Unstructured(before).GetLabels(), kube.Unstructured(after).GetLabels()
	next, _ := validation.ParsePolicy(after) // it has passed the schema
	for _, h := range f.Policy.Holds {
		var isLifted bool
		switch a.Kind {
		case validation.Policy:
			isLifted = !h.IsAmong(next.Holds)
		case kube.Namespace:
			byNamespace := validation.Hold{NamespaceSelector: h.NamespaceSelector}
			isLifted = byNamespace.Selects(nil, was) && !byNamespace.Selects(nil, is)
		default:
			namespace := f.NamespaceLabels(a.Namespace)
			isLifted = h.Selects(was, namespace) && !h.Selects(is, namespace)
		}
		if isLifted {
			dangers = append(dangers, Danger{Text: fmt.Sprintf("it changes or lifts the hold %s", h.Name)})
		}
	}
	return dangers
}
