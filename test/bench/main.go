// Command bench measures Penstock from outside, through the API server, and Flux
// beside it if given a folder of Flux's controllers. docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/penstock-dev/penstock/test/rig"
)

// options are the flags.
type options struct {
	flux, engines, checkRepo, profile string
	only                              *regexp.Regexp
	scale                             int
	soak, limit                       time.Duration
}

// scenario measures one or more rows on a fresh cluster.
type scenario struct {
	name string
	// penstockOnly marks what Flux has no counterpart of, or never finishes.
	penstockOnly bool
	// images adds the image kinds and their controllers.
	images bool
	// latency is added to each request of the engine.
	latency time.Duration
	run     func(*trial)
	// floor, if set, replays the scenario's bare applies with no engine.
	floor func(*trial)
}

var scenarios = []scenario{
	{name: "kustomizations", run: kustomizations, floor: kustomizationsFloor},
	{name: "helm", run: helmReleases},
	{name: "configmaps", latency: 50 * time.Millisecond, run: configMaps, floor: configMapsFloor},
	{name: "chain", run: chain},
	{name: "images", images: true, run: images},
	{name: "faults", penstockOnly: true, run: faults},
	{name: "failover", penstockOnly: true, run: failover},
	{name: "probes", penstockOnly: true, run: probes},
	{name: "admission", penstockOnly: true, run: admission},
	{name: "ui", penstockOnly: true, run: overview},
	{name: "limits-git", penstockOnly: true, run: largeRepository("a Git repository of 200 MiB, and two one-line commits", ".bin")},
	{name: "limits-ignored", penstockOnly: true, run: largeRepository("the same, with all of that ignored", ".png")},
	{name: "limits-history", penstockOnly: true, run: longHistory},
	{name: "limits-layers", penstockOnly: true, run: oversizedLayers},
	{name: "limits-expressions", penstockOnly: true, run: costlyExpressions},
	{name: "limits-values", penstockOnly: true, run: manyValues},
	{name: "limits-releases", penstockOnly: true, run: largeReleases},
	{name: "limits-substitutions", penstockOnly: true, run: largeSubstitutions},
	{name: "limits-unrelated", penstockOnly: true, run: unrelatedObjects},
	{name: "limits-loops", penstockOnly: true, run: loopingCharts},
	{name: "limits-stall", penstockOnly: true, latency: time.Microsecond, run: stalledServer},
	{name: "crowd", penstockOnly: true, run: crowdedSource},
	{name: "soak", penstockOnly: true, run: soak},
}

func main() {
	var o options
	flag.StringVar(&o.flux, "flux", "", "folder with Flux's source, kustomize, helm and two image controllers")
	flag.StringVar(&o.engines, "engines", "floor,penstock,flux,tuned", "which to run; flux and tuned need -flux")
	only := flag.String("only", "", "run the scenarios that match this expression")
	flag.IntVar(&o.scale, "scale", 1, "multiply each size by this")
	flag.StringVar(&o.checkRepo, "check", "", "also time penstock check on these checkouts, with commas between them")
	flag.DurationVar(&o.soak, "soak", 0, "also run the soak for this long")
	flag.DurationVar(&o.limit, "limit", 10*time.Minute, "give up on a row after this long")
	flag.StringVar(&o.profile, "profile", "", "write Penstock's CPU profile of each row into this folder")
	flag.Parse()
	var err error
	if o.only, err = regexp.Compile(*only); err != nil {
		fmt.Fprintln(os.Stderr, "-only:", err)
		os.Exit(2)
	}
	var results table
	ok := true
	for _, s := range scenarios {
		for engine := range strings.SplitSeq(o.engines, ",") {
			if o.wants(s, engine) {
				ok = rig.Do(func(t *rig.Standalone) { newTrial(t, o, s, engine, &results).start(s) }) && ok
			}
		}
	}
	for checkout := range strings.FieldsFuncSeq(o.checkRepo, func(r rune) bool { return r == ',' }) {
		ok = rig.Do(func(t *rig.Standalone) { timeCheck(t, checkout, &results) }) && ok
	}
	if results.print(os.Stdout); !ok {
		os.Exit(1)
	}
}

func (o options) wants(s scenario, engine string) bool {
	switch {
	case !o.only.MatchString(s.name), s.name == "soak" && o.soak == 0:
		return false
	case engine == floor:
		return s.floor != nil
	}
	return engine == penstock || o.flux != "" && !s.penstockOnly
}
