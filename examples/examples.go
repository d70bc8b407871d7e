// Package examples holds what `penstock dev` syncs when it is run outside a checkout.
package examples

import "embed"

// Files is the example application, and a spec that the gate refuses.
//
//go:embed kustomization.yaml app refused
var Files embed.FS
