package schema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/penstock-dev/penstock/validation"
)

// CheckValues judges the values of a chart that was not rendered. It knows only the blocks that charts pass on
// to a workload as they are: resources, an image, env, envFrom, and a CronJob's schedule.
func CheckValues(values validation.Object, field string) []validation.Finding {
	v := Verdict{placeholders: true}
	v.checkValues(values, field)
	return v.Faults
}

func (v *Verdict) checkValues(values validation.Object, field string) {
	if values["enabled"] == false {
		return
	}
	// A value may be a template, or hold a variable.
	literal := func(key string) string {
		if text := values.String(key); !strings.ContainsAny(text, "${") && !strings.HasPrefix(text, "ENC[") {
			return text
		}
		return ""
	}
	switch {
	case strings.HasSuffix(field, ".resources.limits"), strings.HasSuffix(field, ".resources.requests"):
		for _, key := range []string{"cpu", "memory"} {
			if _, err := resource.ParseQuantity(literal(key)); err != nil && numberWithUnit.MatchString(literal(key)) {
				v.fault(field+"."+key, "it must be a quantity", "write it as in 500m, 2 or 128Mi")
			}
		}
	case strings.HasSuffix(field, ".image"):
		repository, tag := literal("repository"), literal("tag")
		// Some charts take a digest for the tag, or its two halves for the two.
		isDigest := strings.HasPrefix(tag, "sha256:") || strings.HasPrefix(tag, "@") || strings.Contains(repository, "@")
		if repository != "" && tag != "" && !isDigest {
			v.checkImageName(field+".tag", repository+":"+tag)
		}
		v.checkImageCase(field+".repository", repository)
	case strings.HasSuffix(field, ".cronjob") && len(strings.Fields(literal("schedule"))) == 5:
		if _, err := cron.ParseStandard(literal("schedule")); err != nil && !strings.Contains(literal("schedule"), "TZ") {
			checkSchedule(v, field, values)
		}
	}
	v.checkEnvFrom(values, field)
	v.checkEnvList(values, field)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if nested, isMap := values[key].(map[string]any); isMap {
			v.checkValues(nested, field+"."+key)
		}
	}
}

// checkEnvFrom finds a name that stands beside its secretRef or configMapRef, for want of an indent, and an entry that is meant for env.
func (v *Verdict) checkEnvFrom(values validation.Object, field string) {
	for i, entry := range values.Maps("envFrom") {
		at := fmt.Sprintf("%s.envFrom[%d]", field, i)
		for _, source := range []string{"secret", "configMap"} {
			whole, oneKey := source+"Ref", source+"KeyRef"
			if isLeftEmpty(entry, whole) && entry.Has("name") {
				v.fault(at+".name", whole+" is empty, and the name stands beside it", "indent the name under "+whole)
			}
			if len(entry) == 1 && entry.Has(oneKey) {
				v.fault(at+"."+oneKey, "envFrom takes no "+oneKey, "write "+whole+", or move it to the valueFrom of a variable in env")
			}
		}
	}
}

// checkEnvList judges a list of variables that is written as a container's is.
func (v *Verdict) checkEnvList(values validation.Object, field string) {
	for i, variable := range values.Maps("env") {
		for _, source := range []string{"valueFrom.secretKeyRef", "valueFrom.configMapKeyRef"} {
			for _, key := range []string{"name", "key"} {
				if isLeftEmpty(variable.Map(source), key) {
					v.fault(fmt.Sprintf("%s.env[%d].%s.%s", field, i, source, key), "it is empty", "give it a value")
				}
			}
		}
	}
}

// isLeftEmpty reports whether a key is written with nothing after it.
func isLeftEmpty(o validation.Object, key string) bool {
	value, isWritten := o[key]
	return isWritten && value == nil
}

var (
	numberWithUnit = regexp.MustCompile(`^[\d.]+[A-Za-z]+$`)
	// imageEnd is what may follow the last slash of an image. The name is left free, since it is often a stand-in for kustomize.
	imageEnd = regexp.MustCompile(`^[^:@]*(:[^:@\s]+)?(@(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}))?$`)
)

// checkImage finds what the API server takes, and no node can pull.
func checkImage(v *Verdict, field string, container validation.Object) {
	v.checkImageName(field+".image", container.String("image"))
	v.checkImageCase(field+".image", container.String("image"))
}

// checkImageCase finds a capital letter in a repository's path, as a GitHub account's name often has. A word that is all
// capitals, or a name with no slash, is taken for a stand-in.
func (v *Verdict) checkImageCase(field, image string) {
	parts := strings.Split(image, "/")
	if len(parts) < 2 || strings.ContainsAny(image, "${<") {
		return
	}
	if isHost := strings.ContainsAny(parts[0], ".:"); isHost {
		parts = parts[1:]
	}
	for _, part := range parts {
		name, _, _ := strings.Cut(part, ":")
		if name != strings.ToLower(name) && name != strings.ToUpper(name) {
			v.fault(field, quote(image)+" has a capital letter in its repository, so no node can pull it", "write "+strings.ToLower(name))
			return
		}
	}
}

func (v *Verdict) checkImageName(field, image string) {
	if !imageEnd.MatchString(image[strings.LastIndex(image, "/")+1:]) && !strings.ContainsAny(image, "${") {
		v.fault(field, quote(image)+" is not the name of an image", "write NAME:TAG, and for a digest add @sha256: and its 64 digits")
	}
}
