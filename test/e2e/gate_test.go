package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

// policy refuses the objects of a resource in the site's namespace that fail an expression.
func (s *site) policy(resource, expression, message string) string {
	return fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s, podtemplates]}]},
  validations: [{expression: "object.kind != 'PodTemplate'"}, {expression: %q, messageExpression: %q}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {
  policyName: %[1]s, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}}}}
`, s.NS, resource, expression, message)
}

// forbid puts a policy in force. It refuses every PodTemplate too, which shows when it is.
func (s *site) forbid(t *testing.T, resource, expression, message string) {
	t.Helper()
	s.Apply(t, "", s.policy(resource, expression, message))
	s.awaitPolicy(t)
}

func (s *site) awaitPolicy(t *testing.T) {
	t.Helper()
	rig.Eventually(t, func() error {
		_, err := s.Try(t, s.NS, "{apiVersion: v1, kind: PodTemplate, metadata: {name: probe}, template: {spec: {containers: [{name: a, image: a}]}}}", kube.Write{DryRun: true})
		if err == nil {
			return errors.New("the policy is not in force yet")
		}
		return rig.Holds(err.Error(), "ValidatingAdmissionPolicy")
	})
}

func TestARefusedRevisionWritesNothingAndListsEveryRefusal(t *testing.T) {
	s := newSite(t, rig.Files{"a.yaml": rig.ConfigMap("a", "1"), "old.yaml": rig.ConfigMap("old", "1")})
	s.forbid(t, "configmaps", "object.data.value != 'bad'", "'bad values are not allowed'")
	k := s.Sync("app", "", "")
	good := s.AwaitReady(t, k)
	s.Push(rig.Files{
		"a.yaml": rig.ConfigMap("a", "2"), "old.yaml": "", "new.yaml": rig.ConfigMap("new", "1"),
		"bad.yaml": rig.ConfigMap("bad-1", "bad") + rig.ConfigMap("bad-2", "bad") + rig.ConfigMap("Bad_Name", "1") +
			rig.GitRepository("slow", s.Repo.URL, "interval: 1m, timeout: 2m") + "---\n{apiVersion: example.com/v1, kind: Unheard, metadata: {name: x}}",
	})
	refused := s.AwaitFailed(t, k, "nothing was written", "/bad-1: ", "/bad-2: ", "bad values are not allowed", "/Bad_Name: ",
		"/slow: spec.timeout", "[interval-shorter-than-timeout]", `no matches for kind "Unheard"`)
	s.expect(map[string]string{"a": "1", "old": "1", "new": ""})
	equal(t, "the applied revision", refused.String("status.lastAppliedRevision"), good.String("status.lastAppliedRevision"))
	equal(t, "the inventory", inventory(refused), inventory(good))

	s.AwaitReady(t, k, s.Push(rig.Files{"bad.yaml": ""}))
	s.expect(map[string]string{"a": "2", "old": "", "new": "1"})
}

func TestANewNamespaceIsNotWrittenForARevisionThatIsRefused(t *testing.T) {
	s := newSite(t, rig.Files{"README": "first"})
	ns := s.NS + "-new"
	s.Push(rig.Files{"all.yaml": fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: fine, namespace: %[1]s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: homeless}}`, ns)})
	s.AwaitFailed(t, s.Apply(t, s.NS, rig.Kustomization("app", "repo", "", "")), "nothing was written:", "homeless: it has no namespace")
	equal(t, "the namespace's existence", s.Get(t, rig.Ref("Namespace", "", ns)) != nil, false)
}

func TestACommitCanBringItsOwnExemption(t *testing.T) {
	s := newSite(t, rig.Files{"README": "first"})
	inNamespace := func(manifest string) string {
		return strings.Replace(manifest, "metadata: {", "metadata: {namespace: "+s.NS+", ", 1)
	}
	k := s.Apply(t, s.NS, rig.Kustomization("app", "repo", "", ""))
	s.AwaitReady(t, k, s.Push(rig.Files{"policy.yaml": s.policy("configmaps", "object.data.value != 'bad'", "'no'")}))
	s.awaitPolicy(t)
	s.AwaitReady(t, k, s.Push(rig.Files{
		"policy.yaml": s.policy("configmaps", "object.data.value != 'bad' || object.metadata.name == 'exempt'", "'no'"),
		"a.yaml":      inNamespace(rig.ConfigMap("exempt", "bad")),
	}))
	s.expect(map[string]string{"exempt": "bad"})
}

func TestForceRecreatesOnlyForAnImmutableFieldAndAfterTheGate(t *testing.T) {
	frozen := func(value string) string {
		return strings.Replace(rig.ConfigMap("frozen", value), " data:", " immutable: true, data:", 1)
	}
	s := newSite(t, rig.Files{"frozen.yaml": frozen("1"), "plain.yaml": rig.ConfigMap("plain", "1")})
	s.forbid(t, "configmaps", "object.data.value != 'bad'", "'this field is immutable'")
	k := s.Sync("app", "", "")
	s.AwaitReady(t, k)
	uids := func() string {
		return s.Object("ConfigMap", "frozen").String("metadata.uid") + s.Object("ConfigMap", "plain").String("metadata.uid")
	}
	before := uids()

	s.Push(rig.Files{"frozen.yaml": frozen("2")})
	s.AwaitFailed(t, k, "immutable", "kustomize.toolkit.fluxcd.io/force")
	s.Push(rig.Files{"plain.yaml": rig.ConfigMap("plain", "bad")})
	s.Sync("app", "", "force: true")
	s.AwaitFailed(t, k, "/plain: ", "denied request")
	s.Push(rig.Files{"plain.yaml": rig.ConfigMap("plain", "1"), "frozen.yaml": frozen("bad")})
	s.AwaitFailed(t, k, "/frozen: ", "denied request")
	equal(t, "the objects' UIDs", uids(), before)

	s.AwaitReady(t, k, s.Push(rig.Files{"frozen.yaml": frozen("2")}))
	s.expect(map[string]string{"frozen": "2"})
}
