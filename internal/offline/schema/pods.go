package schema

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/penstock-dev/penstock/validation"
)

// These are the constraints on the parts of a pod that depend on each other.

func checkPodTemplate(v *Verdict, field string, o validation.Object) {
	v.checkLabels(field+".metadata.labels", o.Map("metadata.labels"))
	v.checkAnnotations(field+".metadata.annotations", o.Map("metadata.annotations"))
}

func checkContainer(v *Verdict, field string, o validation.Object) {
	checkImage(v, field, o)
	taken := map[string]bool{}
	for i, mount := range o.Maps("volumeMounts") {
		at := mount.String("mountPath")
		if taken[at] { // a chart that lacks values may give several the same stump of a path
			v.incomplete(fmt.Sprintf("%s.volumeMounts[%d].mountPath", field, i), fmt.Sprintf("two volumes are mounted at %q", at), "give each its own path")
		}
		taken[at] = true
	}
}

func checkMount(v *Verdict, field string, o validation.Object) {
	subPath := o.String("subPath")
	if path.IsAbs(subPath) || slices.Contains(strings.Split(subPath, "/"), "..") {
		v.fault(field+".subPath", "a subPath must lie inside its volume", "write it with no leading / and no ..")
	}
}

func checkVolume(v *Verdict, field string, o validation.Object) {
	isNoSource := func(key string) bool { return key == "name" || o[key] == nil }
	if sources := slices.DeleteFunc(slices.Sorted(maps.Keys(o)), isNoSource); len(sources) > 1 {
		v.fault(field, "the volume has both "+sources[0]+" and "+sources[1], "remove one of the two; a patch does that with null")
	}
}

func checkEnvSource(v *Verdict, field string, o validation.Object) {
	const fix = "give it one of secretRef and configMapRef"
	switch {
	case o.Has("secretRef") && o.Has("configMapRef"):
		v.fault(field, "the entry has both secretRef and configMapRef", fix)
	case !o.Has("secretRef") && !o.Has("configMapRef"):
		v.incomplete(field, "the entry has nothing to read", fix)
	}
}

func checkToleration(v *Verdict, field string, o validation.Object) {
	if o.String("operator") == string(corev1.TolerationOpExists) && o.String("value") != "" {
		v.fault(field+".value", "the operator Exists takes no value", "remove the value, or use Equal")
	}
}

func checkPrivileges(v *Verdict, field string, o validation.Object) {
	if o.Bool("privileged") && o["allowPrivilegeEscalation"] == false {
		v.fault(field+".allowPrivilegeEscalation", "a privileged container cannot forbid privilege escalation", "remove one of the two")
	}
}
