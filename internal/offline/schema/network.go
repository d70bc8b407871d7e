package schema

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	names "k8s.io/apimachinery/pkg/util/validation"

	"github.com/penstock-dev/penstock/validation"
)

// checkExposure finds what a Service has, and only one that is reached from outside the cluster may have.
func (v *Verdict) checkExposure(field string, o validation.Object) {
	const fix = "remove it, or set type to NodePort or LoadBalancer"
	if cmp.Or(o.String("type"), string(corev1.ServiceTypeClusterIP)) != string(corev1.ServiceTypeClusterIP) {
		return
	}
	if o.String("externalTrafficPolicy") != "" && len(o.Strings("externalIPs")) == 0 {
		v.incomplete(field+".externalTrafficPolicy", "a ClusterIP Service takes no externalTrafficPolicy", fix)
	}
	for i, port := range o.Maps("ports") {
		if number, _ := port["nodePort"].(int64); number != 0 {
			v.incomplete(fmt.Sprintf("%s.ports[%d].nodePort", field, i), "a ClusterIP Service takes no nodePort", fix)
		}
	}
}

func checkIngressRule(v *Verdict, field string, o validation.Object) {
	host := o.String("host")
	if host != "" && len(names.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) > 0 {
		// A chart that lacks its domain gives such a name as "shop.".
		v.incomplete(field+".host", quote(host)+" is not a host name", "use lower-case letters, digits, - and ., with no scheme, port or path")
	}
}
