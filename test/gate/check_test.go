package gate

import (
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

func TestCheckAsksTheServer(t *testing.T) {
	t.Parallel()
	ns, dir := cluster.Namespace(t), t.TempDir()
	rig.WriteFiles(t, dir, rig.Files{
		"kustomization.yaml": "{namespace: " + ns + ", resources: [all.yaml]}",
		"all.yaml":           rig.ConfigMap("sound", "1") + strings.Replace(rig.Deployment("web", "web:1"), "selector:", "minReadySeconds: -1, selector:", 1),
	})
	if out := rig.Run(t, "check", dir); out.Code != 0 {
		t.Errorf("without a server: %+v", out)
	}
	out := cluster.CLI(t, "check", dir, "--server")
	if err := rig.Holds(out.Stdout, "all.yaml:4: error [server-refused]", "1 error"); err != nil || out.Code != 1 {
		t.Errorf("%v: %+v", err, out)
	}
	if cluster.Get(t, rig.Ref("ConfigMap", ns, "sound")) != nil {
		t.Error("the dry run wrote an object")
	}
}

func TestCheckAsksAThrowawayServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rig.WriteFiles(t, dir, rig.Files{
		"kustomization.yaml": "{namespace: apps, resources: [all.yaml]}",
		"all.yaml": `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test},
 spec: {group: example.test, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
---
{apiVersion: example.test/v1, kind: Widget, metadata: {name: sound}}
---
{apiVersion: example.test/v1, kind: Widget, metadata: {name: odd, finalizers: ["a b"]}}
---
{apiVersion: example.test/v1, kind: Gadget, metadata: {name: undefined}}
---
{apiVersion: v1, kind: Service, metadata: {name: portless}, spec: {type: NodePort}}
---
{apiVersion: v1, kind: Service, metadata: {name: elsewhere}, spec: {clusterIP: 172.20.0.10, ports: [{port: 53}]}}
` + rig.GitRepository("repo", "https://git.test/app", ""),
	})
	if out := rig.Run(t, "check", dir); out.Code != 0 {
		t.Errorf("without a server: %+v", out)
	}
	out := rig.Run(t, "check", dir, "--control-plane")
	err := rig.Holds(out.Stdout, "error [server-refused] Widget/apps/odd", "error [server-refused] Service/apps/portless", " 2 errors",
		"Service/apps/elsewhere: no verdict", "Gadget/apps/undefined: there is no schema")
	if err != nil || out.Code != 1 {
		t.Errorf("%v: %+v", err, out)
	}
}
