package schema

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/penstock-dev/penstock/internal/lib/suggest"
)

// enums gives the values that the API server takes for a type. An empty one gets the default.
var enums = map[reflect.Type][]string{
	reflect.TypeFor[metav1.LabelSelectorOperator](): {"In", "NotIn", "Exists", "DoesNotExist"},

	reflect.TypeFor[corev1.Protocol]():                      {"TCP", "UDP", "SCTP"},
	reflect.TypeFor[corev1.PullPolicy]():                    {"Always", "IfNotPresent", "Never"},
	reflect.TypeFor[corev1.RestartPolicy]():                 {"Always", "OnFailure", "Never"},
	reflect.TypeFor[corev1.DNSPolicy]():                     {"ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"},
	reflect.TypeFor[corev1.URIScheme]():                     {"HTTP", "HTTPS"},
	reflect.TypeFor[corev1.TerminationMessagePolicy]():      {"File", "FallbackToLogsOnError"},
	reflect.TypeFor[corev1.MountPropagationMode]():          {"None", "HostToContainer", "Bidirectional"},
	reflect.TypeFor[corev1.HostPathType]():                  {"Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"},
	reflect.TypeFor[corev1.SeccompProfileType]():            {"RuntimeDefault", "Localhost", "Unconfined"},
	reflect.TypeFor[corev1.PodFSGroupChangePolicy]():        {"Always", "OnRootMismatch"},
	reflect.TypeFor[corev1.TolerationOperator]():            {"Equal", "Exists", "Gt", "Lt"},
	reflect.TypeFor[corev1.TaintEffect]():                   {"NoSchedule", "PreferNoSchedule", "NoExecute"},
	reflect.TypeFor[corev1.NodeSelectorOperator]():          {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"},
	reflect.TypeFor[corev1.UnsatisfiableConstraintAction](): {"DoNotSchedule", "ScheduleAnyway"},
	reflect.TypeFor[corev1.ServiceType]():                   {"ClusterIP", "NodePort", "LoadBalancer", "ExternalName"},
	reflect.TypeFor[corev1.ServiceAffinity]():               {"None", "ClientIP"},
	reflect.TypeFor[corev1.ServiceExternalTrafficPolicy]():  {"Cluster", "Local"},
	reflect.TypeFor[corev1.ServiceInternalTrafficPolicy]():  {"Cluster", "Local"},
	reflect.TypeFor[corev1.IPFamily]():                      {"IPv4", "IPv6"},
	reflect.TypeFor[corev1.IPFamilyPolicy]():                {"SingleStack", "PreferDualStack", "RequireDualStack"},
	reflect.TypeFor[corev1.PersistentVolumeAccessMode]():    {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"},
	reflect.TypeFor[corev1.PersistentVolumeMode]():          {"Filesystem", "Block"},
	reflect.TypeFor[corev1.PersistentVolumeReclaimPolicy](): {"Retain", "Delete", "Recycle"},

	reflect.TypeFor[appsv1.DeploymentStrategyType]():      {"RollingUpdate", "Recreate"},
	reflect.TypeFor[appsv1.DaemonSetUpdateStrategyType](): {"RollingUpdate", "OnDelete"},
	reflect.TypeFor[appsv1.PodManagementPolicyType]():     {"OrderedReady", "Parallel"},
	reflect.TypeFor[batchv1.ConcurrencyPolicy]():          {"Allow", "Forbid", "Replace"},
	reflect.TypeFor[batchv1.CompletionMode]():             {"NonIndexed", "Indexed"},
	reflect.TypeFor[networkingv1.PathType]():              {"Prefix", "Exact", "ImplementationSpecific"},
	reflect.TypeFor[networkingv1.PolicyType]():            {"Ingress", "Egress"},
	reflect.TypeFor[storagev1.VolumeBindingMode]():        {"Immediate", "WaitForFirstConsumer"},
	reflect.TypeFor[autoscalingv2.MetricSourceType]():     {"Resource", "ContainerResource", "Pods", "Object", "External"},
	reflect.TypeFor[autoscalingv2.MetricTargetType]():     {"Utilization", "Value", "AverageValue"},
}

func (v *Verdict) checkEnum(field, value string, t reflect.Type) {
	allowed := enums[t]
	if allowed == nil || value == "" || slices.Contains(allowed, value) {
		return
	}
	fix := "use one of: " + strings.Join(allowed, ", ")
	if near := suggest.Nearest(value, allowed); near != "" {
		fix = "did you mean " + near + "?"
	}
	v.fault(field, quote(value)+" is not an allowed value", fix)
}
