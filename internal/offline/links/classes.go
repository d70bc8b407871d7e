package links

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// A class is named by a plain string, and is mostly made by a controller's chart, as its values say.
// Storage classes are not among these, since every cloud and driver brings its own under any name.

// classKeys gives what the strings under these keys name.
var classKeys = []namingField{
	{"gatewayClassName", gatewayClass}, {"ingressClassName", ingressClass}, {"priorityClassName", priorityClass}, {"volumeSnapshotClassName", snapshotClass},
}

// commonIngressClasses come with a distribution or a cloud, or need no object.
var commonIngressClasses = []string{"alb", "azure-application-gateway", "gce", "gce-internal", "istio", "openshift-default", "traefik", "webapprouting.kubernetes.azure.com"}

func isClass(kind validation.Kind) bool {
	return slices.ContainsFunc(classKeys, func(key namingField) bool { return key.kind == kind })
}

// addClasses looks at one map.
func (f *finder) addClasses(field string, o validation.Object) {
	for _, key := range classKeys {
		if name, isText := o[key.path].(string); isText && (key.kind != ingressClass || mayBeSwitchedOn(field, o)) {
			f.add(field+"."+key.path, key.kind, "", name)
		}
	}
	if name, isText := o["className"].(string); isText && strings.Contains(field, ".ingress") && mayBeSwitchedOn(field, o) {
		f.add(field+".className", ingressClass, "", name)
	}
}

// mayBeSwitchedOn rules out the Ingress in a chart's values that is not enabled, as by default most are not.
// A generic chart lists its own by name, and those are on by default.
func mayBeSwitchedOn(field string, ingress validation.Object) bool {
	return !strings.HasPrefix(field, "spec.values.") || ingress.Bool("enabled") || strings.HasPrefix(field, "spec.values.ingress.")
}

// snapshotClassName matches where the values of a storage driver name a class for it to make.
var snapshotClassName = regexp.MustCompile(`(?i)volumeSnapshotClass(es\[\d+\])?\.name$`)

// classesOf gives the classes that a chart which is out of sight is told to make.
func classesOf(release validation.Object) (made []validation.Ref) {
	if mayBeToldAnything(release) {
		return nil
	}
	if chartName(release) == "ingress-nginx" {
		class := release.Map("spec.values.controller.ingressClassResource")
		// The controller also serves the name under ingressClass, with or without an object.
		for _, name := range append(class.Strings("aliases"), cmp.Or(class.String("name"), "nginx"), release.String("spec.values.controller.ingressClass")) {
			if name != "" {
				made = append(made, validation.Ref{Kind: ingressClass, Name: name})
			}
		}
	}
	manifest.Strings(release.Map("spec")["values"], "", func(field, name string) {
		if strings.HasSuffix(field, ".name") && snapshotClassName.MatchString(field) {
			made = append(made, validation.Ref{Kind: snapshotClass, Name: name})
		}
	})
	return made
}

// namesItsOwn reports whether a chart is told which classes of a kind to make. It then makes no other.
func (g *Graph) namesItsOwn(release *clusters.Rendered, kind validation.Kind) bool {
	return isClass(kind) && slices.ContainsFunc(g.classes[release], func(made validation.Ref) bool { return made.Kind == kind })
}

// mayMakeClass reports whether a chart that is out of sight may make a class.
func (g *Graph) mayMakeClass(release *clusters.Rendered, class validation.Ref) (may bool) {
	if g.namesItsOwn(release, class.Kind) {
		return false
	}
	told := g.WithValues(release)
	if isGeneric(told) {
		return told.Has("spec.values.rawResources")
	}
	manifest.Strings(told.Map("spec")["values"], "", func(field, text string) {
		isAUse := strings.HasSuffix(field, "lassName")
		may = may || (text == class.Name && !isAUse && strings.Contains(strings.ToLower(field), "class"))
	})
	chart := chartName(release.Object)
	// Such a chart may name its class after the release, or as values from elsewhere say.
	if classMaker.MatchString(chart) && (mayBeToldAnything(told) || sharesAWord(class.Name, release.Name())) {
		return true
	}
	return may || sharesAWord(class.Name, chart)
}

// classMaker matches the names of the charts and kinds that usually bring a class.
var classMaker = regexp.MustCompile(`ingress|gateway|traefik|kong|contour|csi|ceph|snapshot`)
