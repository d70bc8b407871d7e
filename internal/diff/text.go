package diff

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/penstock-dev/penstock/internal/report"
)

// Text gives the changes for a terminal or a log. The dangers of all clusters come first.
func Text(clusters []Cluster) string {
	var b strings.Builder
	for _, c := range clusters {
		for _, danger := range c.Dangers {
			b.WriteString(report.Printable("! "+c.Entry+": "+danger) + "\n")
		}
	}
	for _, c := range clusters {
		fmt.Fprintf(&b, "\n%s: %s\n", report.Printable(c.Entry), c.summary())
		for _, change := range c.Changes {
			fmt.Fprintf(&b, "\n%s %s\n%s", change.Action, report.Printable(change.Object), printableLines(change.Patch))
		}
		for _, note := range c.Unchecked {
			b.WriteString("unchecked: " + report.Printable(note) + "\n")
		}
	}
	return cmp.Or(strings.TrimPrefix(b.String(), "\n"), noChanges)
}

const noChanges = "No cluster changes.\n"

func (c Cluster) summary() string {
	counts := map[string]int{}
	for _, change := range c.Changes {
		counts[change.Action]++
	}
	return fmt.Sprintf("%d added, %d changed, %d removed", counts["added"], counts["changed"], counts["removed"])
}

func printableLines(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(report.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return b.String()
}
