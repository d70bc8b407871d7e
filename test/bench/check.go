package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/penstock-dev/penstock/test/rig"
)

// timeCheck gives the median of five runs. Each is cold: check keeps no render between runs.
func timeCheck(t rig.T, checkout string, results *table) {
	rig.Binary(t)
	var times []time.Duration
	var out rig.Output
	for range 5 {
		started := time.Now()
		if out = rig.Run(t, "check", checkout); out.Code > 1 {
			t.Fatalf("penstock check: %s", out.Stderr)
		}
		times = append(times, time.Since(started))
	}
	slices.Sort(times)
	lines := strings.Split(strings.TrimSpace(out.Stdout), "\n")
	results.note("check on "+filepath.Base(checkout), fmt.Sprintf("%.2f s; %s", times[2].Seconds(), lines[len(lines)-1]))
}
