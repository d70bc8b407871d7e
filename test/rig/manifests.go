package rig

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The functions here write manifests in YAML's flow style, each as a document of
// its own, so they can be joined with +. spec is more fields, such as "wait: true".

// GitRepository follows the main branch, unless spec has a ref.
func GitRepository(name, url, spec string) string {
	if !strings.Contains(spec, "ref:") {
		spec = "ref: {branch: main}, " + spec
	}
	return fluxObject("source.toolkit.fluxcd.io/v1", "GitRepository", name, fmt.Sprintf("url: %q, %s", url, spec))
}

// Kustomization prunes, and builds a path of a GitRepository.
func Kustomization(name, source, path, spec string) string {
	if !strings.Contains(spec, "prune:") {
		spec = "prune: true, " + spec
	}
	return fluxObject("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, fmt.Sprintf("sourceRef: {kind: GitRepository, name: %s}, path: %q, %s", source, path, spec))
}

// fluxObject has a long interval, so that only a watch or a request explains a run.
func fluxObject(apiVersion, kind, name, spec string) string {
	if !strings.Contains(spec, "interval:") {
		spec = "interval: 1h, " + spec
	}
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", apiVersion, kind, name, spec)
}

// Secret holds the entries as they are.
func Secret(name string, entries map[string]string) string {
	data := map[string][]byte{}
	for key, value := range entries {
		data[key] = []byte(value)
	}
	encoded, _ := json.Marshal(data) //nolint:errchkjson // bytes always encode
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: %s}\n", name, encoded)
}

// ConfigMap has one entry, named value.
func ConfigMap(name, value string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: %q}}\n", name, value)
}

// Deployment has one replica, and so is unhealthy until MakeHealthy.
func Deployment(name, image string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: 1, selector: {matchLabels: {app: %[1]s}}, "+
		"template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: %q}]}}}}\n", name, image)
}
