package links

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/validation"
)

// A mount's subPath picks one key of a ConfigMap or Secret. If there is no such key, the container gets an empty directory.

// addPodSubPaths takes a pod's spec.
func (f *finder) addPodSubPaths(field string, pod validation.Object) {
	sources := map[string]validation.Ref{}
	for _, volume := range pod.Maps("volumes") {
		if source := volume.Map("configMap"); hasAllKeys(source) {
			sources[volume.String("name")] = validation.Ref{Kind: validation.ConfigMap, Name: source.String("name")}
		} else if source := volume.Map("secret"); hasAllKeys(source) {
			sources[volume.String("name")] = validation.Ref{Kind: validation.Secret, Name: source.String("secretName")}
		}
	}
	for _, list := range []string{"initContainers", "containers"} {
		for i, container := range pod.Maps(list) {
			for j, mount := range container.Maps("volumeMounts") {
				f.addSubPath(fmt.Sprintf("%s.%s[%d].volumeMounts[%d]", field, list, i, j), sources[mount.String("name")], mount)
			}
		}
	}
}

// addPersistence takes an entry under persistence in a generic chart's values, which is a volume with its mounts.
func (f *finder) addPersistence(field string, kind validation.Kind, entry validation.Object) {
	f.addEntry(field, kind, entry)
	if !hasAllKeys(entry) {
		return
	}
	source := validation.Ref{Kind: kind, Name: entry.String("name")}
	f.addSubPath(field, source, entry)
	for i, mount := range entry.Maps("globalMounts") {
		f.addSubPath(fmt.Sprintf("%s.globalMounts[%d]", field, i), source, mount)
	}
	controllers := entry.Map("advancedMounts")
	for _, controller := range slices.Sorted(maps.Keys(controllers)) {
		containers := controllers.Map(controller)
		for _, container := range slices.Sorted(maps.Keys(containers)) {
			for i, mount := range containers.Maps(container) {
				f.addSubPath(fmt.Sprintf("%s.advancedMounts.%s.%s[%d]", field, controller, container, i), source, mount)
			}
		}
	}
}

// hasAllKeys reports whether a volume has a file for each key of what it names, under the key's own name.
func hasAllKeys(source validation.Object) bool {
	return source != nil && !source.Has("items") && !source.Bool("optional")
}

func (f *finder) addSubPath(field string, source validation.Ref, mount validation.Object) {
	key := path.Clean(mount.String("subPath"))
	// The kubelet keeps the files of such a volume in ..data.
	if key == "." || strings.HasPrefix(key, "..") {
		return
	}
	before := len(f.found)
	f.add(field+".subPath", source.Kind, f.namespace, source.Name)
	if len(f.found) > before {
		f.found[before].part, f.found[before].isSubPath = key, true
	}
}
