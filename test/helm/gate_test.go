package helm

import (
	"fmt"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

// forbid denies the creation of ConfigMaps with the value "forbidden", in the site's namespace and in NAMESPACE-new.
func (s *site) forbid() {
	s.Helper()
	cluster.Apply(s, "", fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {
 matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
 validations: [{expression: "!(request.namespace in ['%[1]s', '%[1]s-new']) || object.?data.?value.orValue('') != 'forbidden'", message: not this value}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}`, s.ns))
	rig.Eventually(s, func() error {
		_, err := cluster.Try(s, s.ns, rig.ConfigMap("probe", "forbidden"), kube.Write{DryRun: true})
		return rig.Holds(fmt.Sprint(err), "not this value")
	})
}

func TestGateRefusesBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, "---\n{apiVersion: v1, kind: Secret, metadata: {name: '{{ .Release.Name }}'}, stringData: {value: '{{ .Values.value }}'}}\n",
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: post-upgrade}}, data: {value: '{{ .Values.hook }}'}}\n",
		when("policy", rig.ConfigMap("bad", "forbidden")),
		when("schema", "---\n{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 99999}]}}\n"),
		when("field", "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, colour: red}\n"),
		when("rule", rig.GitRepository("bad", "ssh://git@git.example.com/app", "")))
	s.forbid()
	for value, message := range map[string]string{"policy": "not this value", "schema": "99999", "field": "colour", "rule": "ssh-secret-required"} {
		ref := s.release(value, "values: {value: "+value+"}")
		cluster.AwaitFailed(t, ref, "InstallFailed", "nothing was written", message)
		s.expectAbsent(s.ref("Secret", value))
		s.awaitHistory(value, "")
		cluster.Delete(t, ref)
	}

	created := s.release("created", "values: {value: policy}, install: {createNamespace: true}, releaseName: created, targetNamespace: "+s.ns+"-new")
	cluster.AwaitFailed(t, created, "nothing was written but [Namespace/", "not this value")
	s.expectAbsent(rig.Ref("Secret", s.ns+"-new", "created"))
	s.setValue(created, "one")
	cluster.AwaitReady(t, created)

	ref := s.release("app", "")
	cluster.AwaitReady(t, ref)
	s.setValue(ref, "two")
	cluster.AwaitReady(t, ref, "app.v2")
	cluster.Patch(t, ref, `{"spec": {"values": {"value": "three", "hook": "forbidden"}}}`)
	cluster.AwaitFailed(t, ref, "UpgradeFailed", "ConfigMap/"+s.ns+"/hook", "not this value")
	expect(t, "value", string(s.get("Secret", "app").SecretData()["value"].Bytes), "two")
	cluster.Patch(t, ref, `{"spec": {"values": {"value": "two", "hook": null}}}`)
	cluster.AwaitReady(t, ref, "app.v2")
	s.awaitHistory("app", "1:superseded 2:deployed")

	cluster.Patch(t, ref, `{"metadata": {"annotations": {"penstock.dev/gate": "disabled"}}, "spec": {"values": {"value": "policy"}}}`)
	cluster.AwaitFailed(t, ref, "could not be applied", "not this value")
	expect(t, "value", string(s.get("Secret", "app").SecretData()["value"].Bytes), "policy")
	cluster.Delete(t, ref)
}

func TestGateJudgesCustomResourcesByTheChartsOwnSchema(t *testing.T) {
	t.Parallel()
	const group = "own.example.com"
	s := newSite(t, configTemplate, crd(group, "size: {type: integer, maximum: {{ .Values.most }} }", ""), widget(group, "size: {{ .Values.value }}"))
	ref := s.release("app", "values: {most: 5, value: '1'}")
	cluster.AwaitReady(t, ref)
	s.setValue(ref, "9")
	cluster.AwaitFailed(t, ref, "nothing was written:", "size")
	s.awaitValue("app", "1")
	cluster.Patch(t, ref, `{"spec": {"values": {"most": 10}}}`)
	cluster.AwaitReady(t, ref, "app.v2")
}

func TestGateAllowsWhatHooksMakePossible(t *testing.T) {
	t.Parallel()
	const group = "hooks.example.com"
	s := newSite(t, crd(group, "size: {type: integer}", "helm.sh/hook: pre-install"), widget(group, "size: 1"),
		"---\n{apiVersion: v1, kind: Namespace, metadata: {name: '{{ .Release.Namespace }}-made', annotations: {helm.sh/hook: pre-install}}}\n",
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: '{{ .Release.Namespace }}-made'}}\n")
	cluster.AwaitReady(t, s.release("app", ""), "app.v1")
	expect(t, "size", s.get(group+"/v1/Widget", "widget")["size"], any(int64(1)))
	expect(t, "the object exists", cluster.Get(t, rig.Ref("ConfigMap", s.ns+"-made", "inside")) != nil, true)
}
