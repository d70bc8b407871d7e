// Package incidents replays public Flux bug reports, each of which must not happen here.
package incidents

import (
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

var cluster *rig.Cluster

func TestMain(m *testing.M) {
	rig.Main(m, func(t rig.T) { cluster = rig.Start(t) })
}
