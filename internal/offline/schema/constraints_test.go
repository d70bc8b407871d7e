package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
	"github.com/penstock-dev/penstock/validation"
)

// The sound objects that the cases edit.
const (
	inDefault = "metadata: {name: a, namespace: default}"
	pod       = "containers: [{name: web, image: web, ports: [{name: http, containerPort: 80, protocol: TCP}], env: [{name: A, value: b}], " +
		"volumeMounts: [{name: data, mountPath: /data}], livenessProbe: {tcpSocket: {port: 80}}, resources: {requests: {cpu: 500m}, limits: {cpu: 1}}}], " +
		"volumes: [{name: data, emptyDir: {}}]"
	deployment = "{apiVersion: apps/v1, kind: Deployment, " + inDefault + ", spec: {strategy: {type: Recreate}, selector: {matchLabels: {app: web}}, " +
		"template: {metadata: {labels: {app: web, tier: front}}, spec: {" + pod + "}}}}"
	statefulSet = "{apiVersion: apps/v1, kind: StatefulSet, " + inDefault + ", spec: {selector: {matchLabels: {app: web}}, " +
		"volumeClaimTemplates: [{metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], " +
		"template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, volumeMounts: [{name: disk, mountPath: /data}]}]}}}}"
	cronJob = "{apiVersion: batch/v1, kind: CronJob, " + inDefault + ", spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, " + pod + "}}}}}}"
	service = "{apiVersion: v1, kind: Service, " + inDefault + ", spec: {type: ClusterIP, ports: [{name: a, port: 80}, {name: b, port: 81}]}}"
	ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress, " + inDefault + ", spec: {rules: [{http: {paths: [{path: /a, pathType: Prefix, " +
		"backend: {service: {name: a, port: {number: 80}}}}]}}]}}"
	budget    = "{apiVersion: policy/v1, kind: PodDisruptionBudget, " + inDefault + ", spec: {minAvailable: 1}}"
	configMap = "{apiVersion: v1, kind: ConfigMap, " + inDefault + ", data: {a.b: c}}"
)

func testConstraints(t *testing.T, verdicts bothVerdicts) {
	for _, c := range []struct{ sound, old, wrong, want string }{
		{deployment, "TCP", "tcp", "did you mean TCP?"},
		{deployment, "matchLabels: {app: web}", "matchLabels: {app: db}", "does not match"},
		{deployment, "containers: [", "initContainers: [{name: web, image: a}], containers: [", "two containers"},
		{deployment, "name: web, image", "name: Web, image", "not a legal name"},
		{deployment, "name: data, mountPath", "name: date, mountPath", "did you mean data?"},
		{deployment, "500m", "1500m", "above the limit"},
		{deployment, "name: http", "name: metrics-endpoint", "name for a port"},
		{deployment, "containerPort: 80", "containerPort: 70000", "not a port"},
		{deployment, "value: b", "value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}", "both value"},
		{deployment, "tcpSocket: {port: 80}", "periodSeconds: 5", "nothing to try"},
		{deployment, "tcpSocket:", "exec: {command: [a]}, tcpSocket:", "both exec"},
		{deployment, "Recreate", "Recreate, rollingUpdate: {maxSurge: 1}", "takes no rollingUpdate"},
		{deployment, "volumes:", "restartPolicy: Never, volumes:", "other than Always"},
		{deployment, "name: a, namespace", "annotations: {'a.test:icon': b}, name: a, namespace", "key for an annotation"},
		{deployment, "{labels:", "{annotations: {'a b': c}, labels:", "key for an annotation"},
		{deployment, "tier: front", "tier: front end", "a valid label"},
		{deployment, "/data}", "/data}, {name: data, mountPath: /data}", "two volumes are mounted"},
		{deployment, "/data}", "/data, subPath: /a}", "inside its volume"},
		{deployment, "emptyDir: {}", "emptyDir: {}, secret: {secretName: a}", "both emptyDir and secret"},
		{deployment, "env:", "envFrom: [{prefix: A}], env:", "nothing to read"},
		{deployment, "env:", "envFrom: [{secretRef: {name: a}, configMapRef: {name: a}}], env:", "both secretRef"},
		{deployment, "env:", "securityContext: {privileged: true, allowPrivilegeEscalation: false}, env:", "cannot forbid"},
		{deployment, "volumes:", "tolerations: [{key: a, operator: Exists, value: b}], volumes:", "takes no value"},
		{deployment, "apps/v1", "app/v1", "apiVersion apps/v1?"},
		{deployment, "apps/v1", "apps/v2", "use apps/v1"},
		{deployment, "apps/v1", "extensions/v1beta1", "1.16 and later"},
		{deployment, "Deployment", "Deploymnet", "did you mean Deployment?"},
		{statefulSet, "ReadWriteOnce", "RWO", "not an allowed value"},
		{cronJob, "@daily", "0 25 * * *", "not a schedule"},
		{cronJob, "restartPolicy: Never, ", "", "need a restartPolicy"},
		{cronJob, "batch/v1", "batch/v1beta1", "1.25 and later"},
		{service, "name: b, ", "", "a name for each"},
		{service, "ClusterIP", "Loadbalancer", "did you mean LoadBalancer?"},
		{service, "ClusterIP", "ClusterIP, externalTrafficPolicy: Local", "no externalTrafficPolicy"},
		{service, "port: 81", "port: 81, nodePort: 30081", "no nodePort"},
		{service, "ClusterIP", "ClusterIP, selector: {app: a/b}", "a valid label"},
		{ingress, "{http:", "{host: 'https://a.test', http:", "not a host name"},
		{ingress, "path: /a", "path: a", "start with /"},
		{ingress, "networking.k8s.io", "networking.k8.io", "did you mean networking.k8s.io?"},
		{budget, "minAvailable: 1", "minAvailable: 1, maxUnavailable: 1", "both minAvailable"},
		{configMap, "a.b", "a/b", "not a legal key"},
	} {
		if faults, refusal := verdicts(rig.Parse(t, "", c.sound)[0]); len(faults) > 0 || refusal != nil {
			t.Fatalf("%s gave %v, and from the server %v", c.sound, faults, refusal)
		}
		faults, refusal := verdicts(rig.Parse(t, "", strings.Replace(c.sound, c.old, c.wrong, 1))[0])
		if len(faults) != 1 || !strings.Contains(faults[0].String(), c.want) || refusal == nil {
			t.Errorf("%q for %q gave %v, and from the server %v", c.wrong, c.old, faults, refusal)
		}
	}
}

func TestAKindOrGroupIsMisspeltOnlyIfNothingElseCouldServeIt(t *testing.T) {
	for written, want := range map[string]string{
		"helm.toolkit.fluxcd.io/v2 HelmRelese":          "error: did you mean HelmRelease?",
		"source.toolkit.fluxcd.io/v1 HelmRelease":       "error: did you mean apiVersion helm.toolkit.fluxcd.io/v2?",
		"ssource.toolkit.fluxcd.io/v1 GitRepository":    "error: did you mean source.toolkit.fluxcd.io?",
		"helm.toolkit.fluxcd.io/v1beta1 HelmRelease":    "error: use helm.toolkit.fluxcd.io/v2",
		"gateway.networking.k8s.io/v1 HttpRoute":        "error: did you mean HTTPRoute?",
		"gateway.envoyproxy.io/v1 BackendTLSPolicy":     "error: did you mean gateway.networking.k8s.io?",
		"policy.linkerd.io/v1 HTTPRoute":                "",
		"ceph.rook.io/v1 Backup":                        "",
		"external-secret.io/v1 ExternalSecret":          "warning: did you mean external-secrets.io?",
		"helm.toolkit.fluxcd.io/v2beta1 HelmRelease":    "",
		"apiregistration.k8s.io/v1 APIService":          "",
		"networking.x-k8s.io/v1alpha1 Ingress":          "",
		"resource.k8s.io/v1alpha9 Novelty":              "",
		"gateway.networking.k8s.io/v1alpha1 XListeners": "",
	} {
		apiVersion, kind, _ := strings.Cut(written, " ")
		got := ""
		for _, f := range NewCatalog(nil).Check(t.Context(), validation.Object{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": "a"}}, false).Faults {
			got += fmt.Sprintf("%s: %s", cmp.Or(f.Severity, validation.Error), f.Fix)
		}
		if got != want {
			t.Errorf("%s gave %q, want %q", written, got, want)
		}
	}
}

func TestAnOlderClusterServesRemovedAPIs(t *testing.T) {
	catalog := NewCatalog(nil)
	rig.Must(t, catalog.Kubernetes.Set("v1.24.3"))
	old := rig.Parse(t, "", strings.Replace(budget, "policy/v1", "policy/v1beta1", 1))[0]
	if faults := catalog.Check(t.Context(), old, false).Faults; len(faults) > 0 {
		t.Error(faults)
	}
	if !slices.Contains(catalog.Kubernetes.APIs(), "policy/v1beta1") || slices.Contains(Version(0).APIs(), "policy/v1beta1") {
		t.Error("charts are told of the wrong APIs")
	}
}

func TestOnlyTheVersionsOfTheInstalledFluxAreServed(t *testing.T) {
	installed := rig.Parse(t, "", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: source.toolkit.fluxcd.io, "+
		"names: {kind: Bucket}, versions: [{name: v1beta1, served: false}, {name: v1beta2, served: true}]}}")
	for version, isServed := range map[string]bool{"v1beta1": false, "v1beta2": true, "v1": false} {
		bucket := rig.Parse(t, "", "{apiVersion: source.toolkit.fluxcd.io/"+version+", kind: Bucket, "+inDefault+"}")[0]
		if faults := NewCatalog(installed).Check(t.Context(), bucket, false).Faults; (len(faults) == 0) != isServed {
			t.Errorf("%s gave %v", version, faults)
		}
	}
}

func TestValuesThatNoWorkloadCouldHave(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for values, want := range map[string]string{
		"resources: {limits: {memory: 2GiB}}":                               "a quantity",
		"image: {repository: a/b, tag: '1.2" + digest + "'}":                "name of an image",
		"image: {repository: 'a/b:latest', tag: '1.2'}":                     "name of an image",
		"cronjob: {schedule: '0 /4 * * *'}":                                 "not a schedule",
		"envFrom: [{secretKeyRef: {name: a, key: b}}]":                      "takes no secretKeyRef",
		"env: [{name: A, valueFrom: {secretKeyRef: {name: null, key: b}}}]": "it is empty",
		"envFrom: [{name: A, secretKeyRef: {name: a, key: b}}]":             "",
		"enabled: false, resources: {limits: {memory: 2GiB}}":               "",
		"resources: {limits: {memory: '${SIZE}', cpu: unlimited}}":          "",
		"image: {repository: 'host:5000/b', tag: '1.2@" + digest + "'}":     "",
		"image: {repository: a/b, tag: '" + digest + "'}":                   "",
		"cronjob: {schedule: '0 0 */4 * * *'}":                              "",
	} {
		got := validation.Findings(CheckValues(rig.Parse(t, "", "{app: {"+values+"}}")[0], "spec.values")).String()
		if (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", values, got, want)
		}
	}
}
