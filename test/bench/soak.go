package main

import (
	"fmt"
	"strings"
	"time"
)

// soak keeps 1,000 Kustomizations on a one-minute interval, with a commit every
// half minute, and samples memory and goroutines.
func soak(t *trial) {
	names := numbered("app", 1000)
	repo, commit := t.source(apps(names, "0"))
	t.create(each(names, func(name string) string { return t.kustomization(name, name, "interval: 1m") }))
	t.awaitApplied(names, commit)
	var memory, goroutines []string
	tick := time.Tick(30 * time.Second)
	for round := range int(t.soak / (30 * time.Second)) {
		from := round * 50 % len(names)
		commit := repo.Commit(t, apps(names[from:from+50], fmt.Sprint(round+1)))
		t.request("GitRepository", "repo")
		t.awaitApplied(names, commit)
		if <-tick; round%2 == 1 {
			memory = append(memory, fmt.Sprint(usageOf(t.processes, true).memory>>20))
			goroutines = append(goroutines, fmt.Sprint(t.Penstock.Metric(t, "go_goroutines ")))
		}
	}
	t.note("soak at 1,000 Kustomizations: MiB at each minute", "%s", strings.Join(memory, ", "))
	t.note("soak at 1,000 Kustomizations: goroutines at each minute", "%s", strings.Join(goroutines, ", "))
}
