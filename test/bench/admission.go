package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/test/rig"
)

const (
	admissionRate    = 100
	admissionSeconds = 15
)

var latencyBucket = regexp.MustCompile(`(?m)^penstock_admission_duration_seconds_bucket\{.*le="([^"]+)"\} (\S+)$`)

// latencies gives the webhook's own histogram: for each bound in seconds, how many requests took no longer.
func (t *trial) latencies() map[float64]float64 {
	page, err := rig.Fetch(t.Context(), "http://"+t.Penstock.MetricsAddr+"/metrics")
	rig.Must(t, err)
	buckets := map[float64]float64{}
	for _, line := range latencyBucket.FindAllStringSubmatch(string(page), -1) {
		bound, _ := strconv.ParseFloat(line[1], 64)
		count, _ := strconv.ParseFloat(line[2], 64)
		buckets[bound] += count
	}
	return buckets
}

// admission sends dry runs of three kinds, with an encrypted SSH key to check, to a cluster of 5,000 Flux objects.
func admission(t *trial) {
	server := rig.NewRepo(t, rig.Files{"a": "1"}).ServeSSH(t, rig.SSHOptions{})
	const idle = "suspend: true"
	t.create(rig.Secret("ssh", server.Credentials(t, "password")))
	t.create(rig.GitRepository("repo", server.URL, "secretRef: {name: ssh}, "+idle))
	t.create(each(numbered("k", 2500), func(name string) string { return t.kustomization(name, "", idle) }) +
		each(numbered("h", 2499), func(name string) string { return helmRelease(name, idle) }))
	var probes []kube.Manifest
	for _, o := range rig.Parse(t, t.ns, rig.GitRepository("new", server.URL, "secretRef: {name: ssh}")+
		t.kustomization("new", "", "dependsOn: [{name: k-1}]")+helmRelease("new", "dependsOn: [{name: h-1}]")) {
		m, err := kube.NewManifest(o)
		rig.Must(t, err)
		probes = append(probes, m)
	}
	t.settledRequests()
	before := t.latencies()
	var sending sync.WaitGroup
	var failed atomic.Int64
	tick := time.Tick(time.Second / admissionRate)
	for i := range admissionRate * admissionSeconds {
		<-tick
		sending.Go(func() {
			if _, err := t.Client.Apply(t.Context(), probes[i%len(probes)], kube.Write{Manager: "bench", DryRun: true}); err != nil {
				failed.Add(1)
			}
		})
	}
	sending.Wait()
	after := t.latencies()
	bounds := slices.Sorted(maps.Keys(after))
	total := after[bounds[len(bounds)-1]] - before[bounds[len(bounds)-1]]
	var figures []string
	for _, percent := range []float64{50, 99} {
		at := slices.IndexFunc(bounds, func(bound float64) bool { return after[bound]-before[bound] >= total*percent/100 })
		figures = append(figures, fmt.Sprintf("p%g ≤ %g ms", percent, bounds[at]*1000))
	}
	t.note("admission in the handler, 100 a second, 5,000 Flux objects", "%s, of %g requests; %d failed", strings.Join(figures, ", "), total, failed.Load())
}
