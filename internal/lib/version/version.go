// Package version tells which build this is.
package version

import "runtime/debug"

// BuildTags leave out what libraries bring and Penstock never uses: kustomize's Go plugins, for which the linker
// keeps every exported function, and Google Cloud Storage's gRPC extras. Without them the program is a third larger.
const BuildTags = "kustomize_disable_go_plugin_support,disable_grpc_modules"

// release is set by the linker in a release build.
var release string

// String gives the release, or else the module's version, or else "dev".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
