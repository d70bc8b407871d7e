package apply

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
)

// Managers is a class of field managers. An apply removes only fields that it owns alone,
// so the fields of these must first become its own.
type Managers int

const (
	// Nobody leaves every other manager its fields.
	Nobody Managers = iota
	// OwnPatches is what our own manager wrote other than by an apply. The classes below include it.
	OwnPatches
	// Kubectl is edits by hand, which Git undoes. As in Flux, other managers keep the fields that they add.
	Kubectl
	// HelmCLI is the helm command.
	HelmCLI
)

func (w Writer) supersedes(class Managers, entry metav1.ManagedFieldsEntry) bool {
	switch {
	case class == Nobody, entry.Subresource != "":
		return false
	case entry.Manager == w.Manager:
		return entry.Operation == metav1.ManagedFieldsOperationUpdate
	case class == Kubectl:
		return IsByHand(entry) || entry.Manager == "before-first-apply"
	}
	return class == HelmCLI && entry.Manager == "helm"
}

// IsByHand recognises a write that somebody made with kubectl.
func IsByHand(entry metav1.ManagedFieldsEntry) bool {
	return strings.HasPrefix(entry.Manager, "kubectl")
}

// HasFieldsToTake reports whether TakeFields would change a live object.
func (w Writer) HasFieldsToTake(live *kube.Response, from Managers) bool {
	return len(w.takeover(live, from)) > 0
}

// TakeFields makes the fields of a class of managers ours. The next apply removes those which its manifest lacks.
func (w Writer) TakeFields(ctx context.Context, ref kube.Address, from Managers) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := w.Client.GetMetadata(ctx, ref)
		if kube.Gone(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if ops := w.takeover(live, from); len(ops) > 0 {
			_, err = w.Client.Patch(ctx, ref, kube.Write{Manager: w.Manager}, append(ops, kube.Unchanged(live.ResourceVersion))...)
		}
		return err
	})
}

// takeover gives the patch that folds the superseded entries of managedFields into that of our apply.
func (w Writer) takeover(live *kube.Response, from Managers) []kube.Op {
	var ops []kube.Op
	_, hasLastApplied := live.Annotations[corev1.LastAppliedConfigAnnotation]
	if from == Kubectl && hasLastApplied {
		ops = append(ops, kube.Op{Op: "remove", Path: "/metadata/annotations/" + jsonpointer.Escape(corev1.LastAppliedConfigAnnotation)})
	}
	isSuperseded := func(entry metav1.ManagedFieldsEntry) bool {
		return w.supersedes(from, entry) && !w.holdsOnlyMarks(live, entry)
	}
	if !slices.ContainsFunc(live.ManagedFields, isSuperseded) {
		return ops
	}
	var others []metav1.ManagedFieldsEntry
	ours := metav1.ManagedFieldsEntry{Manager: w.Manager, Operation: metav1.ManagedFieldsOperationApply, FieldsType: "FieldsV1"}
	fields := fieldpath.NewSet()
	for _, entry := range live.ManagedFields {
		isOurs := entry.Manager == w.Manager && entry.Subresource == ""
		if !isOurs && !isSuperseded(entry) {
			others = append(others, entry)
			continue
		}
		marks := w.marksSetByHand(live, entry)
		if !marks.Empty() {
			others = append(others, withFields(entry, marks))
		}
		fields = fields.Union(fieldsOf(entry).Difference(marks))
		if ours.APIVersion == "" || isOurs {
			ours.APIVersion, ours.Time = entry.APIVersion, entry.Time
		}
	}
	return append(ops, kube.Op{Op: "replace", Path: "/metadata/managedFields", Value: append(others, withFields(ours, fields))})
}

// holdsOnlyMarks reports whether all that is left of an edit by hand is its marks to keep.
func (w Writer) holdsOnlyMarks(live *kube.Response, entry metav1.ManagedFieldsEntry) bool {
	marks := w.marksSetByHand(live, entry)
	return !marks.Empty() && marks.Equals(fieldsOf(entry))
}

// marksSetByHand gives the fields by which somebody has asked with kubectl that an object be kept. They are not undone
// like other edits: a later prune would then delete the object. A mark that our apply sets too is Git's to remove.
func (w Writer) marksSetByHand(live *kube.Response, entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	marks := fieldpath.NewSet()
	if !IsByHand(entry) {
		return marks
	}
	edited, applied := fieldsOf(entry), w.appliedFields(live)
	for section, values := range map[string]map[string]string{"labels": live.Labels, "annotations": live.Annotations} {
		for key, value := range values {
			mark := fieldpath.MakePathOrDie("metadata", section, key)
			if flux.IsMarkToKeep(key, value) && edited.Has(mark) && !applied.Has(mark) {
				marks.Insert(mark)
				marks.Insert(fieldpath.MakePathOrDie("metadata", section)) // the edit may have made the map too
			}
		}
	}
	return marks.Intersection(edited)
}

func (w Writer) appliedFields(live *kube.Response) *fieldpath.Set {
	for _, entry := range live.ManagedFields {
		if entry.Manager == w.Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" {
			return fieldsOf(entry)
		}
	}
	return fieldpath.NewSet()
}

func withFields(entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	encoded, _ := fields.ToJSON() // they came from JSON
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return entry
}

// fieldsOf gives an entry's fields, or none if they cannot be read.
func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return fields
	}
	if err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
		return fieldpath.NewSet()
	}
	return fields
}
