package main

import (
	"fmt"
	"strings"
	"time"
)

// soak keeps 1,000 Kustomizations on a 40-second interval, with a commit every
// minute, and samples memory and goroutines.
func soak(t *trial) {
	names := numbered("app", 1000)
	repo, commit := t.source(apps(names, "0"))
	t.create(each(names, func(name string) string { return t.kustomization(name, name, "interval: 40s") }))
	t.awaitApplied(names, commit)
	var memory, goroutines []string
	tick := time.Tick(time.Minute)
	for round := range int(t.soak / time.Minute) {
		from := round * 50 % len(names)
		commit := repo.Commit(t, apps(names[from:from+50], fmt.Sprint(round+1)))
		t.request("GitRepository", "repo")
		t.awaitApplied(names, commit)
		<-tick
		memory = append(memory, fmt.Sprint(usageOf(t.processes, true).memory>>20))
		goroutines = append(goroutines, fmt.Sprint(t.Penstock.Metric(t, "go_goroutines ")))
	}
	t.note("soak at 1,000 Kustomizations: MiB at each minute", "%s", strings.Join(memory, ", "))
	t.note("soak at 1,000 Kustomizations: goroutines at each minute", "%s", strings.Join(goroutines, ", "))
}
