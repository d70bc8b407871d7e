package links

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

// addRouting adds the Services, issuers and certificates that an Ingress, a Gateway or a route names.
func (f *finder) addRouting(o validation.Object) {
	switch kind := o.Kind(); {
	case kind == ingress:
		f.addIngress(o)
		f.addIssuer(o)
	case kind == gateway:
		f.addIssuer(o)
		f.hints(func() { f.addCertificates(o) })
	case kind.Group == gateway.Group:
		f.addBackends(o, "spec.rules", "backendRefs")
	case strings.HasPrefix(kind.Group, "traefik.") && strings.HasPrefix(kind.Name, "IngressRoute"):
		f.addBackends(o, "spec.routes", "services")
		f.addMiddlewares(o)
	}
}

func (f *finder) addIngress(o validation.Object) {
	for i, rule := range o.Maps("spec.rules") {
		for j, path := range rule.Maps("http.paths") {
			backend := path.Map("backend.service")
			port := backend.Map("port")
			// With this port, AWS's controller takes the name for an action in an annotation.
			if port["name"] != "use-annotation" {
				f.addPart(fmt.Sprintf("spec.rules[%d].http.paths[%d].backend.service", i, j), service, backend, cmp.Or(port["number"], port["name"]))
			}
		}
	}
}

// addParent takes a route's entry for a Gateway, which may ask for one of its listeners.
func (f *finder) addParent(field string, entry validation.Object) {
	before := len(f.found)
	f.addByKind(field, entry, gateway)
	if len(f.found) > before {
		f.found[before].part = entry.String("sectionName")
	}
}

func (f *finder) addMiddlewares(o validation.Object) {
	kind := validation.Kind{Group: o.Kind().Group, Name: "Middleware"}
	if o.Kind().Name != "IngressRoute" {
		return
	}
	for i, route := range o.Maps("spec.routes") {
		for j, entry := range route.Maps("middlewares") {
			if isFromAnotherProvider := strings.Contains(entry.String("name"), "@"); !isFromAnotherProvider {
				f.addEntry(fmt.Sprintf("spec.routes[%d].middlewares[%d]", i, j), kind, entry)
			}
		}
	}
}

func (f *finder) addIssuer(o validation.Object) {
	const annotation = "cert-manager.io/cluster-issuer"
	f.add("metadata.annotations."+annotation, clusterIssuer, "", o.Annotation(annotation))
}

func (f *finder) addCertificates(o validation.Object) {
	for i, listener := range o.Maps("spec.listeners") {
		for j, certificate := range listener.Maps("tls.certificateRefs") {
			f.addByKind(fmt.Sprintf("spec.listeners[%d].tls.certificateRefs[%d]", i, j), certificate, validation.Secret)
		}
	}
}

// addBackends takes the path of a route's rules, and the key under which each lists its Services.
func (f *finder) addBackends(o validation.Object, rules, backends string) {
	for i, rule := range o.Maps(rules) {
		for j, backend := range rule.Maps(backends) {
			isService := cmp.Or(backend.String("kind"), service.Name) == service.Name && backend.String("group") == ""
			isTraefiksOwn := strings.Contains(backend.String("name"), "@")
			if isService && !isTraefiksOwn {
				f.addPart(fmt.Sprintf("%s[%d].%s[%d]", rules, i, backends, j), service, backend, backend["port"])
			}
		}
	}
}
