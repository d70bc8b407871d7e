package remove

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
)

// A check looks at one kind of evidence. If that saves the object, it sets the verdict and gives true.
type check func(*removal, context.Context, *Verdict) (saved bool)

// checks gives the evidence that each purpose needs, in the order in which it is looked at.
func (p Purpose) checks() []check {
	switch p {
	case Replace:
		// The owner renders the object, and so is about to own it, whoever does now.
		return []check{(*removal).isAnotherOfThatName, (*removal).isMarkedToKeep, (*removal).isPenstocks, (*removal).isFoundation, (*removal).isWithheld}
	case Hook:
		// A hook bears no marks of its release, so only the marks of others can speak for it.
		return []check{(*removal).isDefinition, (*removal).isMarkedToKeep, (*removal).hasOtherOwner, (*removal).isPenstocks, (*removal).isFoundation}
	case Undo, Reinstall:
		// The spec still renders these, so no other owner is about to adopt them.
		return []check{
			(*removal).isNotOurs, (*removal).isMarkedToKeep, (*removal).hasOtherOwner, (*removal).predatesTheFailure,
			(*removal).isPenstocks, (*removal).isFoundation, (*removal).holdsWhatStays,
		}
	}
	return []check{
		(*removal).isNotOurs, (*removal).isMarkedToKeep, (*removal).hasOtherOwner, (*removal).isClaimed,
		(*removal).isPenstocks, (*removal).isWithheld, (*removal).isFoundation, (*removal).holdsWhatStays, (*removal).isInDoubt, (*removal).isHeld,
	}
}

// judge reads an object, and dooms it if no evidence saves it.
func (m *removal) judge(ctx context.Context, v *Verdict) {
	found := m.find(ctx, v)
	if !found {
		return
	}
	for _, saves := range m.purpose.checks() {
		if saved := saves(m, ctx, v); saved {
			return
		}
	}
	if v.Live.DeletionTimestamp != nil {
		v.is(Terminating, "")
	} else {
		v.is(Doomed, "")
	}
}

// find reads the object's metadata. If it cannot, it sets the verdict.
func (m *removal) find(ctx context.Context, v *Verdict) (found bool) {
	if v.Name == "" { // it had a generateName
		v.is(Gone, "")
		return false
	}
	spellings := []kube.ID{v.ID}
	if m.purpose == Prune { // its name may come from an inventory
		spellings = kube.Spellings(v.ID)
	}
	for _, id := range spellings {
		live, address, err := m.Client.Locate(ctx, kube.Address{ID: id, Version: v.Version})
		switch {
		case err == nil:
			v.Live, v.Address = live, address
			v.Namespace = live.Namespace // it may have been listed before its kind was known to have none
			return true
		case meta.IsNoMatchError(err):
			m.judgeUnservedKind(ctx, v)
			return false
		case !apierrors.IsNotFound(err):
			v.couldNotRead("it", err)
			return false
		}
	}
	v.is(Gone, "")
	return false
}

func (v *Verdict) couldNotRead(what string, err error) {
	fate := Unreadable
	if apierrors.IsForbidden(err) {
		fate = Failed
	}
	v.is(fate, fmt.Sprintf("%s could not be read: %v", what, err))
}

// judgeUnservedKind tells a kind whose CRD is gone, and its objects with it, from one that is only not served just now.
func (m *removal) judgeUnservedKind(ctx context.Context, v *Verdict) {
	definitions, err := m.definitions()
	if err != nil && !apierrors.IsForbidden(err) { // a kubeconfig that may not look has only discovery to go by
		v.couldNotRead("the list of CRDs", err)
		return
	}
	for _, definition := range definitions {
		if kube.GroupOfCRD(definition.Name) != v.Kind.Group {
			continue
		}
		crd, err := m.Client.Client().Get(ctx, kube.Address{ID: kube.ID{Kind: kube.CRD, Name: definition.Name}})
		if err != nil && !kube.Gone(err) {
			v.couldNotRead("the CRD "+definition.Name, err)
			return
		}
		if kube.Defines(crd) == v.Kind {
			v.is(Unreadable, fmt.Sprintf("the CRD %s serves no version of it", definition.Name))
			return
		}
	}
	v.is(Gone, "")
}

func (*removal) isAnotherOfThatName(_ context.Context, v *Verdict) bool {
	if v.UID == "" || v.UID == v.Live.UID {
		return false
	}
	v.is(Left, "it has been made anew since it was planned")
	return true
}

func (*removal) isDefinition(_ context.Context, v *Verdict) bool {
	if v.Kind != kube.CRD {
		return false
	}
	v.is(Left, "deleting a CRD would delete its objects")
	return true
}

func (m *removal) isWithheld(_ context.Context, v *Verdict) bool {
	isExempt := m.WithholdsOnly != nil && !m.WithholdsOnly(v.Kind)
	if m.Withhold == "" || isExempt {
		return false
	}
	v.is(Withheld, m.Withhold)
	return true
}

func (m *removal) isHeld(_ context.Context, v *Verdict) bool {
	if m.Allows == nil || m.Allows(v.ID) || v.Live.DeletionTimestamp != nil {
		return false
	}
	v.is(Doubted, "it has yet to be put to the holds")
	return true
}

func (m *removal) isMarkedToKeep(_ context.Context, v *Verdict) bool {
	for _, marks := range []flux.Marks{v.Marks, flux.MarksOf(v.Live.Labels, v.Live.Annotations)} {
		if mark := m.keepingMark(v.Kind, marks, v.Marks.Force); mark != "" {
			v.is(Left, "it is marked "+mark)
			return true
		}
	}
	return false
}

// keepingMark names the mark that forbids the deletion, or gives "".
func (m *removal) keepingMark(kind kube.Kind, marks flux.Marks, forcedByManifest bool) string {
	if m.purpose == Hook && isProgram(kind) { // it could never run again
		return ""
	}
	// An object's own force mark is as deliberate as its mark to keep. A Kustomization's spec.force is not.
	isForced := marks.Force || forcedByManifest
	mayBeReplaced := isForced || !HoldsData(kind)
	if m.purpose == Replace && mayBeReplaced {
		return ""
	}
	// The other tool's marks count only where data is at stake: charts and rendered manifests are full of them.
	heedsKustomize := !m.isRelease() || HoldsData(kind)
	heedsHelm := m.isRelease() || HoldsData(kind)
	switch {
	case heedsKustomize && marks.NoPrune:
		return "kustomize.toolkit.fluxcd.io/prune: disabled"
	case heedsKustomize && marks.LeftAlone:
		return "to be left alone"
	case heedsHelm && marks.HelmKeep:
		return "helm.sh/resource-policy: keep"
	}
	return ""
}

// predatesTheFailure saves what was there before a failed revision began. Undoing the revision is no reason to delete that.
func (m *removal) predatesTheFailure(_ context.Context, v *Verdict) bool {
	// The server keeps only whole seconds, so an earlier revision's manifest has a say too.
	isOlder := v.Live.CreationTimestamp.Time.Before(m.Began.Truncate(time.Second)) || m.renders().Has(v.ID)
	isAtStake := m.purpose == Undo || HoldsData(v.Kind)
	if !isOlder || !isAtStake {
		return false
	}
	v.is(Needed, "it is older than the revision that failed")
	return true
}
