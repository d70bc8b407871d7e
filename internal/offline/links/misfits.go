package links

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/lib/ruleid"
	"github.com/penstock-dev/penstock/internal/lib/suggest"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// misfitFaults gives the links whose target is there, and lacks what is wanted of it: a key, a port, a listener or a pod's labels.
// Others may add to an object in the cluster, so one is an error only if the change under review brings it.
func (g *Graph) misfitFaults(o *clusters.Rendered) []validation.Finding {
	faults := g.misfits(o)
	if len(faults) == 0 || g.base == nil {
		return faults
	}
	var older []validation.Finding
	if before := g.base.byRef[o.Ref()]; before != nil {
		older = g.base.misfits(before)
	}
	for i, f := range faults {
		isOlder := slices.ContainsFunc(older, func(old validation.Finding) bool { return withoutHash(old.Message) == withoutHash(f.Message) })
		faults[i].Severity = errorIf(!isOlder)
	}
	return faults
}

// withoutHash takes a message that starts with an object. A generated one gets a new name with each edit, and keeps its faults.
func withoutHash(message string) string {
	object, rest, _ := strings.Cut(message, " ")
	return hashAffix.ReplaceAllString(object, "") + " " + rest
}

func (g *Graph) misfits(o *clusters.Rendered) (faults []validation.Finding) {
	add := func(field, message, fix string) {
		faults = append(faults, validation.Finding{Rule: ruleid.ReferenceMissing, Severity: validation.Warning, Field: field, Message: message, Fix: fix})
	}
	for _, u := range g.uses[o] {
		if u.part == "" || strings.ContainsAny(u.part, "${<( ") {
			continue
		}
		parts := g.partsOf(u.to)
		if len(parts) == 0 || slices.Contains(parts, u.part) || variablePart.MatchString(strings.Join(parts, " ")) {
			continue
		}
		noun, fix := "key", fmt.Sprintf("add it, or use one of: %.200s", strings.Join(parts, ", "))
		field := noun
		switch u.to.Kind {
		case service:
			noun, field = "port", "port"
		case gateway:
			noun, field = "listener", "sectionName"
		}
		if near := suggest.Nearest(u.part, parts); near != "" {
			fix = "did you mean " + near + "?"
		}
		field = strings.TrimSuffix(u.field, "name") + field
		if u.isSubPath {
			field = u.field
		}
		add(field, fmt.Sprintf("%s has no %s %q", u.to, noun, u.part), fix)
	}
	if workload := g.missedWorkload(o); workload != nil {
		add("spec.selector", "its selector matches no pod", fmt.Sprintf("make it agree with the labels of the pods of %s", workload.Ref()))
	}
	for i, port := range o.Maps("spec.ports") {
		if name := port.String("targetPort"); g.lacksTargetPort(o, name) {
			add(fmt.Sprintf("spec.ports[%d].targetPort", i), fmt.Sprintf("no pod that it selects has a port named %q", name), "use the name of a container's port, or its number")
		}
	}
	return faults
}

// filledInMarks matches the annotations that ask a controller to add keys to a Secret or ConfigMap.
var filledInMarks = regexp.MustCompile(`secret-generator|replicat|reflect|inject|service-account|sealedsecrets.bitnami.com/patch`)

// partsOf gives all the keys, ports or listeners of an object, or none if they cannot be told.
func (g *Graph) partsOf(ref validation.Ref) []string {
	o := g.defined[ref]
	if o == nil || o.Partial() || g.madeTwice[ref] || filledInMarks.MatchString(fmt.Sprint(o.Map("metadata.annotations"))) {
		return nil
	}
	keysOf := func(fields ...string) (keys []string) {
		for _, field := range fields {
			keys = append(keys, slices.Sorted(maps.Keys(o.Map(field)))...)
		}
		return keys
	}
	switch o.Kind().Name {
	case validation.Secret.Name, validation.ConfigMap.Name:
		return keysOf("data", "stringData", "binaryData")
	case "SealedSecret":
		return keysOf("spec.encryptedData", "spec.template.data")
	case "ExternalSecret":
		return externalKeys(o.Object)
	case service.Name:
		return portsOf(o.Object)
	case gateway.Name:
		return listenersOf(o.Object)
	}
	return nil
}

// externalKeys gives the keys of the Secret that an ExternalSecret makes. A template replaces those that are fetched, unless it says Merge.
func externalKeys(o validation.Object) (keys []string) {
	template := o.Map("spec.target.template")
	addsToAnother := slices.Contains([]string{"Merge", "None"}, o.String("spec.target.creationPolicy"))
	if addsToAnother || template.Has("templateFrom") {
		return nil
	}
	keys = slices.Sorted(maps.Keys(template.Map("data")))
	if len(keys) > 0 && template.String("mergePolicy") != "Merge" {
		return keys
	}
	if o.Has("spec.dataFrom") {
		return nil
	}
	for _, entry := range o.Maps("spec.data") {
		keys = append(keys, entry.String("secretKey"))
	}
	return keys
}

func listenersOf(o validation.Object) (names []string) {
	for _, listener := range o.Maps("spec.listeners") {
		names = append(names, listener.String("name"))
	}
	return names
}

func portsOf(o validation.Object) (ports []string) {
	if o.Has("spec.externalName") { // it takes any port
		return nil
	}
	for _, port := range o.Maps("spec.ports") {
		ports = append(ports, fmt.Sprint(port["port"]))
		if name := port.String("name"); name != "" {
			ports = append(ports, name)
		}
	}
	return ports
}
