package differential

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/rig"
)

// withoutCase are the exceptions that no case names, each with the reason.
var withoutCase = map[string]string{
	"stalled":        "it holds after every failure, so those conditions are never compared",
	"artifacts":      "it holds for every source, so files are compared and not digests",
	"watched-inputs": "each step asks for a run",
	"quiet-events":   "events are not compared",
	"healing":        "it needs a workload that turns healthy late; test/incidents has it",
	"first-hooks":    "it needs a Job that fails, and no pod runs here",
	"lasting-marks":  "test/safety has it",
	"chart-path":     "test/safety has it",
	"plain-http":     "it needs an address other than loopback",
}

func TestExceptionsAndTheManualNameTheSameDifferences(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(rig.Root(t), "docs", "compatibility.md"))
	rig.Must(t, err)
	_, section, _ := strings.Cut(string(page), "## Differences")
	section, _, _ = strings.Cut(section, "\n## ")

	named := map[string]bool{}
	for name := range withoutCase {
		named[name] = true
	}
	for _, c := range loadCases(t) {
		for _, s := range c.steps() {
			for _, e := range s.Differs {
				named[e.Name] = true
			}
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllStringSubmatch(section, -1) {
		if !named[row[1]] {
			t.Errorf("no case shows the difference %s; add one, or say why not in withoutCase", row[1])
		}
		delete(named, row[1])
	}
	for name := range named {
		t.Errorf("the exception %s has no row in docs/compatibility.md", name)
	}
}
