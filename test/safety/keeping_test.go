package safety

import (
	"fmt"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

const noPrune = "kustomize.toolkit.fluxcd.io/prune"

func TestMarksToKeepCountWhereverTheyAre(t *testing.T) {
	const ifNotPresent = "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent"
	rest := rig.WithMetadata(rig.ConfigMap("labelled", "1"), "labels: {"+noPrune+": disabled}, annotations: {"+noPrune+": enabled}") +
		rig.WithMetadata(rig.Claim("for-helm"), "annotations: {helm.sh/resource-policy: keep}") + rig.ConfigMap("by-hand", "1") + rig.ConfigMap("goes", "1")
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1"), "rest.yaml": rest + rig.WithMetadata(rig.ConfigMap("in-git", "1"), "annotations: {"+ifNotPresent+"}")})
	app := s.Sync("app", "", "")
	expectKept := s.watch(s.Ref("ConfigMap", "labelled"), s.Ref(claim, "for-helm"), s.Ref("ConfigMap", "by-hand"), s.Ref("ConfigMap", "in-git"))
	s.ready(s.push(rig.Files{"rest.yaml": rest + rig.WithMetadata(rig.ConfigMap("in-git", "1"), "annotations: {"+ifNotPresent+", "+noPrune+": disabled}")}), app)
	s.Patch(t, s.Ref("ConfigMap", "by-hand"), `{"metadata": {"annotations": {"`+noPrune+`": "Disabled"}}}`)
	s.ready(s.push(rig.Files{"rest.yaml": ""}), app)
	s.awaitDeleted(s.Ref("ConfigMap", "goes"))
	expectKept()
}

func TestAMarkSetByHandOutlastsTheCorrectionOfDrift(t *testing.T) {
	markedInGit := rig.WithMetadata(rig.ConfigMap("in-git-too", "1"), "annotations: {"+noPrune+": disabled}")
	rest := rig.ConfigMap("annotated", "1") + rig.ConfigMap("labelled", "1") + rig.Claim("for-helm") + rig.ConfigMap("enabled", "1")
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1"), "rest.yaml": rest + rig.ConfigMap("in-git-too", "1")})
	app := s.Sync("app", "", "")
	annotated, labelled, forHelm := s.Ref("ConfigMap", "annotated"), s.Ref("ConfigMap", "labelled"), s.Ref(claim, "for-helm")
	enabled, inGitToo := s.Ref("ConfigMap", "enabled"), s.Ref("ConfigMap", "in-git-too")
	expectKept := s.watch(annotated, labelled, forHelm)
	reconcile := func() {
		token := s.Request(t, app)
		s.Await(t, app, func(o validation.Object) error { return rig.Holds(o.String("status.lastHandledReconcileAt"), token) })
	}

	s.Patch(t, annotated, `{"metadata": {"annotations": {"`+noPrune+`": "Disabled", "note": "by hand"}}, "data": {"extra": "1"}}`)
	s.Patch(t, labelled, `{"metadata": {"labels": {"`+noPrune+`": "disabled"}}}`)
	s.Patch(t, forHelm, `{"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}`)
	s.Patch(t, enabled, `{"metadata": {"annotations": {"`+noPrune+`": "enabled"}}}`)
	s.Patch(t, inGitToo, `{"metadata": {"annotations": {"`+noPrune+`": "disabled"}}}`)
	s.ready(s.push(rig.Files{"rest.yaml": rest + markedInGit}), app)
	reconcile()
	s.expect(annotated, "metadata.annotations", "map["+noPrune+":Disabled]")
	s.expect(annotated, "data.extra", "<nil>")
	s.expect(enabled, "metadata.annotations", "<nil>")

	// What is left of the edit is no drift, so nothing is written again.
	version := s.Get(t, annotated).String("metadata.resourceVersion")
	reconcile()
	s.expect(annotated, "metadata.resourceVersion", version)

	// A mark that Git has taken up is Git's to remove.
	s.ready(s.push(rig.Files{"rest.yaml": rest + rig.ConfigMap("in-git-too", "1")}), app)
	s.ready(s.push(rig.Files{"rest.yaml": ""}), app)
	s.awaitDeleted(enabled, inGitToo)
	expectKept()
}

func TestAReleaseKeepsWhatItsManifestOrTheLiveObjectAsksFor(t *testing.T) {
	marked := func(name, policy string) string {
		return rig.WithMetadata(rig.ConfigMap(name, "1"), fmt.Sprintf("annotations: {helm.sh/resource-policy: %q}", policy))
	}
	s := newSite(t, rig.Chart("chart", marked("loose", " Keep"), marked("stripped", "keep"), rig.ConfigMap("by-hand", "1"), marked("goes", "delete")))
	app := s.release("app", "chart", "")
	s.ready("", app)
	expectKept := s.watch(s.Ref("ConfigMap", "loose"), s.Ref("ConfigMap", "stripped"), s.Ref("ConfigMap", "by-hand"))
	s.Patch(t, s.Ref("ConfigMap", "stripped"), `{"metadata": {"annotations": {"helm.sh/resource-policy": null}}}`)
	s.Patch(t, s.Ref("ConfigMap", "by-hand"), `{"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}`)
	s.Delete(t, app)
	s.AwaitGone(t, app)
	s.awaitDeleted(s.Ref("ConfigMap", "goes"))
	expectKept()
}

func TestANamespaceOrCRDStaysWhileItHoldsWhatStays(t *testing.T) {
	in := func(ns, manifest string) string { return rig.WithMetadata(manifest, "namespace: "+ns) }
	s := newSite(t, rig.Files{
		"containers.yaml": namespace("@NS@-used") + namespace("@NS@-kept") + namespace("@NS@-empty") + crd(textFields),
		"kept.yaml":       rig.WithMetadata(in("@NS@-kept", rig.Claim("data")), "annotations: {"+noPrune+": disabled}"),
		"used.yaml":       in("@NS@-used", rig.ConfigMap("inside", "1")) + in("@NS@", widget("v1", "w", "")),
		"stays.yaml":      in("@NS@", rig.ConfigMap("stays", "1")),
	})
	app := s.apply(rig.Kustomization("app", "repo", "", ""))
	used, kept := rig.Ref("Namespace", "", s.NS+"-used"), rig.Ref("Namespace", "", s.NS+"-kept")
	s.ready("", app)
	expectKept, expectClaimKept := s.watch(used, s.crd()), s.watch(kept)
	s.ready(s.push(rig.Files{"kept.yaml": ""}), app)
	s.ready(s.push(rig.Files{"containers.yaml": ""}), app)
	s.awaitDeleted(rig.Ref("Namespace", "", s.NS+"-empty"))
	s.awaitPending(app, "StillNeeded", "-used: ", "widgets.")
	s.awaitEvent(app, "PruneSkipped", "PersistentVolumeClaim data")
	expectKept()

	s.ready(s.push(rig.Files{"used.yaml": ""}), app)
	s.awaitDeleted(used, s.crd())
	expectClaimKept()
}

func binding(name, role string) string {
	return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s}, roleRef: {apiGroup: rbac.authorization.k8s.io, "+
		"kind: ClusterRole, name: %s}, subjects: [{kind: ServiceAccount, name: deployer, namespace: @NS@}]}\n", name, role)
}

func TestAnOwnerNeverPrunesWhatARevertWouldNeed(t *testing.T) {
	const account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}}\n"
	itself := child("app", "", "serviceAccountName: deployer")
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1")})
	source := rig.GitRepository("repo", s.Repo.URL, "")
	foundations := account + binding("deployer", "cluster-admin") + source + itself
	s.push(rig.Files{"foundations.yaml": foundations})
	app := s.apply(foundations)
	s.ready("", app)
	expectKept := s.watch(s.Ref("ServiceAccount", "deployer"), s.Ref(rbac+"RoleBinding", "deployer"), s.Source, app)

	s.ready(s.push(rig.Files{"foundations.yaml": ""}), app)
	s.awaitPending(app, "StillNeeded", "RoleBinding/", "ServiceAccount/", "GitRepository/", "the Kustomization itself")
	expectKept()

	// A binding whose rights another one gives is not needed.
	s.ready(s.push(rig.Files{"foundations.yaml": account + binding("renamed", "cluster-admin") + source + itself}), app)
	s.awaitDeleted(s.Ref(rbac+"RoleBinding", "deployer"))

	// A deleted owner uses its account to the end.
	s.Delete(t, app)
	s.AwaitGone(t, app)
	s.awaitDeleted(s.Ref("ConfigMap", "a"), s.Ref(rbac+"RoleBinding", "renamed"))
}

func TestPenstockDoesNotPruneItself(t *testing.T) {
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: penstock-@NS@}}"
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1"), "penstock.yaml": role})
	app := s.Sync("app", "", "")
	expectKept := s.watch(rig.Ref(rbac+"ClusterRole", "", "penstock-"+s.NS))
	s.ready("", app)
	s.ready(s.push(rig.Files{"penstock.yaml": ""}), app)
	s.awaitEvent(app, "PruneSkipped", "Penstock cannot run without it")
	expectKept()
}

func TestNothingIsLeftBehind(t *testing.T) {
	role := func(name string) string {
		return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: '" + name + "'}}\n"
	}
	odd := []string{"two__bars", "team:reader", "a:b__c"}
	s := newSite(t, rig.Files{
		"all.yaml": crd(textFields, "name: v1, served: true, storage: true", "name: v2, served: true, storage: false") +
			widget("v1", "stays", "") + widget("v1", "goes", "") + role(odd[0]) + role(odd[1]) + role(odd[2]) + role("stays__too"),
	})
	app := s.Sync("app", "", "")
	s.ready("", app)
	expectKept := s.watch(s.widget("v2", "stays"), s.Ref(rbac+"Role", "stays__too"))
	s.ready(s.push(rig.Files{
		"all.yaml": crd(textFields, "name: v1, served: false, storage: false", "name: v2, served: true, storage: true") + widget("v2", "stays", "") + role("stays__too"),
	}), app)
	s.awaitDeleted(s.widget("v2", "goes"), s.Ref(rbac+"Role", odd[0]), s.Ref(rbac+"Role", odd[1]), s.Ref(rbac+"Role", odd[2]))
	expectKept()
}

func TestAnObjectOfAKindThatIsNotServedStaysInTheInventory(t *testing.T) {
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1"), "w.yaml": widget("v1", "w", "")})
	s.apply(crd(textFields))
	app := s.Sync("app", "", "")
	s.ready("", app)
	s.apply(crd(textFields, "name: v1, served: false, storage: true"))
	s.AwaitGone(t, s.widget("v1", "w"))
	s.ready(s.push(rig.Files{"w.yaml": ""}), app)
	s.awaitPending(app, "EvidenceMissing", "serves no version")
	s.apply(crd(textFields))
	s.awaitUnlisted(app, s.widget("v1", "w"))
	s.AwaitGone(t, s.widget("v1", "w"))
}
