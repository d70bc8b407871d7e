package main

import (
	"fmt"
	"io"
	"slices"
	"time"
)

// result is one row on one engine.
type result struct {
	engine   string
	took     time.Duration
	requests int
	cpu      time.Duration
	memory   int64
}

// table collects results, in the order of their first appearance.
type table struct {
	order []string
	rows  map[string][]result
	notes [][2]string
}

func (t *table) add(row string, r result) {
	if t.rows == nil {
		t.rows = map[string][]result{}
	}
	if !slices.Contains(t.order, row) {
		t.order = append(t.order, row)
	}
	t.rows[row] = append(t.rows[row], r)
}

func (t *table) note(row, figure string) { t.notes = append(t.notes, [2]string{row, figure}) }

// print writes Markdown. Each ratio is against the better of the two Fluxes.
func (t *table) print(w io.Writer) {
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }
	if len(t.order) > 0 {
		say("| Scenario | Engine | Time | Requests | CPU | Peak memory | Against Flux |\n|---|---|--:|--:|--:|--:|---|")
	}
	for _, row := range t.order {
		for i, r := range t.rows[row] {
			label := row
			if i > 0 {
				label = ""
			}
			if r.engine == floor {
				say("| %s | %s | %.2f s | %d | | | |", label, r.engine, r.took.Seconds(), r.requests)
				continue
			}
			say("| %s | %s | %.2f s | %d | %.2f s | %d MiB | %s |", label, r.engine, r.took.Seconds(), r.requests, r.cpu.Seconds(), r.memory>>20, ratios(r, t.rows[row]))
		}
	}
	if len(t.notes) > 0 {
		say("\n| Scenario | Penstock |\n|---|---|")
	}
	for _, note := range t.notes {
		say("| %s | %s |", note[0], note[1])
	}
}

func ratios(r result, all []result) string {
	var times []time.Duration
	var memories []int64
	for _, other := range all {
		if other.engine == flux || other.engine == tuned {
			times, memories = append(times, other.took), append(memories, other.memory)
		}
	}
	if r.engine != penstock || len(times) == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f× faster, %.2f× the memory", float64(slices.Min(times))/float64(r.took), float64(r.memory)/float64(slices.Min(memories)))
}
