package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-dev/penstock/test/rig"
)

// usage is what processes and their children have used, from Linux's /proc.
type usage struct {
	cpu time.Duration
	// memory is the proportional set size, which counts shared pages once.
	memory int64
}

const clockTick = 10 * time.Millisecond

func usageOf(processes []*rig.Process, withMemory bool) (total usage) {
	ours := map[string]bool{}
	for _, p := range processes {
		ours[strconv.Itoa(p.PID())] = true
	}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		stat, _ := os.ReadFile(dir + "/stat")
		// After the name: the state, the parent, nine more, then user and system time, own and of ended children.
		fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
		if len(fields) < 15 || !ours[filepath.Base(dir)] && !ours[fields[1]] {
			continue
		}
		for _, field := range fields[11:15] {
			ticks, _ := strconv.Atoi(field)
			total.cpu += time.Duration(ticks) * clockTick
		}
		if withMemory {
			rollup, _ := os.ReadFile(dir + "/smaps_rollup")
			_, after, _ := strings.Cut(string(rollup), "\nPss:")
			var kib int64
			_, _ = fmt.Sscan(after, &kib)
			total.memory += kib << 10
		}
	}
	return total
}
