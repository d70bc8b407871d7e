package schema

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	names "k8s.io/apimachinery/pkg/util/validation"

	"github.com/penstock-dev/penstock/internal/lib/suggest"
	"github.com/penstock-dev/penstock/validation"
)

// constraints are the API server's rules that a type alone does not show. Each runs only on a value that fits its type.
// A test holds each against a real server, but for that of an image, which only a node refuses.
var constraints = map[reflect.Type]func(v *Verdict, field string, o validation.Object){
	reflect.TypeFor[appsv1.DeploymentSpec]():     checkWorkload,
	reflect.TypeFor[appsv1.DaemonSetSpec]():      checkWorkload,
	reflect.TypeFor[appsv1.ReplicaSetSpec]():     checkWorkload,
	reflect.TypeFor[appsv1.StatefulSetSpec]():    checkWorkload,
	reflect.TypeFor[appsv1.DeploymentStrategy](): checkStrategy,
	reflect.TypeFor[batchv1.JobSpec]():           checkJob,
	reflect.TypeFor[batchv1.CronJobSpec]():       checkSchedule,
	reflect.TypeFor[corev1.Pod](): func(v *Verdict, field string, o validation.Object) {
		checkMounts(v, join(field, "spec"), o.Map("spec"), nil)
	},
	reflect.TypeFor[corev1.PodSpec]():                   checkPod,
	reflect.TypeFor[corev1.Container]():                 checkContainer,
	reflect.TypeFor[corev1.PodTemplateSpec]():           checkPodTemplate,
	reflect.TypeFor[corev1.Volume]():                    checkVolume,
	reflect.TypeFor[corev1.VolumeMount]():               checkMount,
	reflect.TypeFor[corev1.EnvFromSource]():             checkEnvSource,
	reflect.TypeFor[corev1.Toleration]():                checkToleration,
	reflect.TypeFor[corev1.SecurityContext]():           checkPrivileges,
	reflect.TypeFor[corev1.ContainerPort]():             checkContainerPort,
	reflect.TypeFor[corev1.EnvVar]():                    checkEnv,
	reflect.TypeFor[corev1.Probe]():                     checkProbe,
	reflect.TypeFor[corev1.ResourceRequirements]():      checkResources,
	reflect.TypeFor[corev1.ServiceSpec]():               checkService,
	reflect.TypeFor[corev1.ConfigMap]():                 checkKeys,
	reflect.TypeFor[corev1.Secret]():                    checkKeys,
	reflect.TypeFor[networkingv1.HTTPIngressPath]():     checkIngressPath,
	reflect.TypeFor[networkingv1.IngressRule]():         checkIngressRule,
	reflect.TypeFor[policyv1.PodDisruptionBudgetSpec](): checkBudget,
}

// incomplete reports a fault that more fields would mend, so that it does not count in an object that is only a part.
func (v *Verdict) incomplete(field, message, fix string) {
	before := len(v.Faults)
	v.fault(field, message, fix)
	v.incompletes = append(v.incompletes, v.Faults[before:]...)
}

// IsForWantOfFields reports whether one of the verdict's faults may only mean that the object is not all there.
func (v *Verdict) IsForWantOfFields(f validation.Finding) bool {
	return f.Cause == validation.MissingField || slices.Contains(v.incompletes, f)
}

func checkWorkload(v *Verdict, field string, o validation.Object) {
	pod := o.Map("template.spec")
	checkMounts(v, field+".template.spec", pod, o.Maps("volumeClaimTemplates"))
	if policy := pod.String("restartPolicy"); policy != "" && policy != string(corev1.RestartPolicyAlways) {
		v.fault(field+".template.spec.restartPolicy", "only a Job's pods may have a restartPolicy other than Always", "remove it")
	}
	var written metav1.LabelSelector
	have := labels.Set{}
	for key, value := range o.Map("template.metadata.labels") {
		have[key], _ = value.(string)
	}
	inDoubt := v.holdsUnknown(o["selector"]) || v.holdsUnknown(map[string]any(o.Map("template.metadata.labels")))
	if inDoubt || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Map("selector"), &written) != nil {
		return
	}
	if selector, err := metav1.LabelSelectorAsSelector(&written); err == nil && !selector.Matches(have) {
		v.incomplete(field+".selector", "the selector does not match the template's labels", "give the template the labels "+selector.String())
	}
}

func checkStrategy(v *Verdict, field string, o validation.Object) {
	if o.String("type") == string(appsv1.RecreateDeploymentStrategyType) && o.Has("rollingUpdate") {
		v.fault(field+".rollingUpdate", "the strategy Recreate takes no rollingUpdate", "remove one of the two")
	}
}

func checkJob(v *Verdict, field string, o validation.Object) {
	pod := o.Map("template.spec")
	checkMounts(v, field+".template.spec", pod, nil)
	if policy := pod.String("restartPolicy"); policy == "" || policy == string(corev1.RestartPolicyAlways) {
		v.incomplete(field+".template.spec.restartPolicy", "a Job's pods need a restartPolicy other than Always, the default", "set it to Never or OnFailure")
	}
}

func checkSchedule(v *Verdict, field string, o validation.Object) {
	schedule := o.String("schedule")
	if strings.Contains(schedule, "TZ") { // only a CronJob that has one already may keep it
		v.doubt(field+".schedule", "a new CronJob cannot have a time zone in its schedule", "move it to timeZone")
	} else if _, err := cron.ParseStandard(schedule); err != nil {
		v.fault(field+".schedule", fmt.Sprintf("%s is not a schedule: %v", quote(schedule), err), `write five fields, as in "30 2 * * 0"; Sunday is 0`)
	}
}

var containerLists = []string{"initContainers", "containers"}

func checkPod(v *Verdict, field string, o validation.Object) {
	containers, volumes := map[string]bool{}, map[string]bool{}
	for _, list := range containerLists {
		for i, container := range o.Maps(list) {
			v.checkItemName(fmt.Sprintf("%s.%s[%d].name", field, list, i), container.String("name"), "containers", containers)
		}
	}
	for i, volume := range o.Maps("volumes") {
		v.checkItemName(fmt.Sprintf("%s.volumes[%d].name", field, i), volume.String("name"), "volumes", volumes)
	}
}

func (v *Verdict) checkItemName(field, name, what string, taken map[string]bool) {
	if taken[name] {
		v.fault(field, fmt.Sprintf("two %s are named %q", what, name), "give each its own name")
	} else if faults := names.IsDNS1123Label(name); len(faults) > 0 {
		v.fault(field, fmt.Sprintf("%q is not a legal name: %s", name, brief(faults[0])), "use up to 63 lower-case letters, digits and -")
	}
	taken[name] = true
}

// checkMounts takes a StatefulSet's claim templates for volumes too.
func checkMounts(v *Verdict, field string, pod validation.Object, claims []validation.Object) {
	var volumes []string
	for _, volume := range pod.Maps("volumes") {
		volumes = append(volumes, volume.String("name"))
	}
	for _, claim := range claims {
		volumes = append(volumes, claim.Name())
	}
	if v.holdsUnknown(strings.Join(volumes, " ")) {
		return
	}
	for _, list := range containerLists {
		for i, container := range pod.Maps(list) {
			for j, mount := range container.Maps("volumeMounts") {
				name, fix := mount.String("name"), "add the volume, or remove the mount"
				if slices.Contains(volumes, name) {
					continue
				}
				if near := suggest.Nearest(name, volumes); near != "" {
					fix = "did you mean " + near + "?"
				}
				v.incomplete(fmt.Sprintf("%s.%s[%d].volumeMounts[%d].name", field, list, i, j), fmt.Sprintf("the pod has no volume %q", name), fix)
			}
		}
	}
}

func checkContainerPort(v *Verdict, field string, o validation.Object) {
	v.checkPortNumber(field, "containerPort", o)
	if name := o.String("name"); name != "" {
		if faults := names.IsValidPortName(name); len(faults) > 0 {
			v.fault(field+".name", fmt.Sprintf("%q is not a legal name for a port: %s", name, faults[0]), "use up to 15 lower-case letters, digits and -")
		}
	}
}

func (v *Verdict) checkPortNumber(field, key string, o validation.Object) {
	if port, isNumber := o[key].(int64); isNumber && (port < 1 || port > 65535) {
		v.fault(join(field, key), fmt.Sprintf("%d is not a port", port), "use one from 1 to 65535")
	}
}

func checkEnv(v *Verdict, field string, o validation.Object) {
	if o.String("value") != "" && o.Has("valueFrom") {
		v.fault(field+".valueFrom", "a variable has both value and valueFrom", "remove one of the two")
	}
}

func checkProbe(v *Verdict, field string, o validation.Object) {
	const fix = "give it one of exec, httpGet, tcpSocket and grpc"
	handlers := slices.DeleteFunc([]string{"exec", "httpGet", "tcpSocket", "grpc"}, func(key string) bool { return !o.Has(key) })
	if len(handlers) == 0 {
		v.incomplete(field, "the probe has nothing to try", fix)
	} else if len(handlers) > 1 {
		v.fault(field, "the probe has both "+handlers[0]+" and "+handlers[1], fix)
	}
}

func checkResources(v *Verdict, field string, o validation.Object) {
	for _, name := range slices.Sorted(maps.Keys(o.Map("requests"))) {
		request, requestErr := resource.ParseQuantity(fmt.Sprint(o.Map("requests")[name]))
		limit, limitErr := resource.ParseQuantity(fmt.Sprint(o.Map("limits")[name]))
		if requestErr == nil && limitErr == nil && request.Cmp(limit) > 0 {
			v.fault(field+".requests."+name, fmt.Sprintf("the request (%s) is above the limit (%s)", &request, &limit), "lower the request, or raise the limit")
		}
	}
}

func checkService(v *Verdict, field string, o validation.Object) {
	v.checkExposure(field, o)
	v.checkLabels(field+".selector", o.Map("selector"))
	ports, taken := o.Maps("ports"), map[string]bool{}
	for i, port := range ports {
		at := fmt.Sprintf("%s.ports[%d]", field, i)
		v.checkPortNumber(at, "port", port)
		if name := port.String("name"); name != "" {
			v.checkItemName(at+".name", name, "ports", taken)
		} else if len(ports) > 1 {
			v.incomplete(at, "a Service with several ports needs a name for each", "add name")
		}
	}
}

func checkKeys(v *Verdict, _ string, o validation.Object) {
	for _, section := range []string{"data", "stringData", "binaryData"} {
		for _, key := range slices.Sorted(maps.Keys(o.Map(section))) {
			if len(names.IsConfigMapKey(key)) > 0 && !v.holdsUnknown(key) {
				v.fault(section+"."+key, "this is not a legal key", "use only letters, digits and - _ .")
			}
		}
	}
}

func checkIngressPath(v *Verdict, field string, o validation.Object) {
	isFree := o.String("pathType") == string(networkingv1.PathTypeImplementationSpecific) && o.String("path") == ""
	if !isFree && !strings.HasPrefix(o.String("path"), "/") {
		v.fault(field+".path", "the path does not start with /", "write an absolute one")
	}
}

func checkBudget(v *Verdict, field string, o validation.Object) {
	if o.Has("minAvailable") && o.Has("maxUnavailable") {
		v.fault(field, "a budget has both minAvailable and maxUnavailable", "remove one of the two")
	}
}
