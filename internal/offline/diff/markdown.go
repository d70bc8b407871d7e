package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/report"
)

func init() { formats["markdown"] = writeMarkdown }

const (
	// maxComment is the most that GitHub takes in a comment.
	maxComment = 65_536
	// mostOpen is how many changes of a cluster are shown unfolded.
	mostOpen = 5
	// mostInLine is how many bytes of a danger or a note are shown.
	mostInLine = 1000
)

// detail is how much of the changes a comment shows.
type detail struct {
	// patchBytes bounds each patch, and items each list.
	patchBytes, items int
}

// writeMarkdown gives the changes as a comment for a pull request. Whatever comes from a manifest is inside code.
// One that is too long loses first the ends of its patches, then the patches, then the ends of its lists, and last of all dangers.
func writeMarkdown(b *strings.Builder, clusters []Cluster) {
	d, dangers := detail{maxComment, maxComment}, maxComment
	for {
		var comment strings.Builder
		writeDangers(&comment, clusters, dangers)
		d.writeClusters(&comment, clusters)
		if d.patchBytes < maxComment {
			comment.WriteString("\nThis was cut to fit a comment. `penstock diff -o text` prints all of it.\n")
		}
		switch {
		case comment.Len() <= maxComment:
			b.WriteString(comment.String())
			return
		case d.patchBytes > 256:
			d.patchBytes /= 2
		case d.patchBytes > 0:
			d.patchBytes = 0
		case d.items > 0:
			d.items /= 2
		default:
			dangers /= 2
		}
	}
}

func writeDangers(b *strings.Builder, clusters []Cluster, most int) {
	count := 0
	for _, c := range clusters {
		for _, danger := range c.Dangers {
			if count == 0 {
				b.WriteString("### Read this first\n\n")
			}
			count++
			if count <= most {
				fmt.Fprintf(b, "- %s: %s\n", code(c.Entry), code(danger))
			}
		}
	}
	writeRest(b, count, most)
}

func writeRest(b *strings.Builder, count, shown int) {
	if count > shown {
		fmt.Fprintf(b, "\nAnd %d more.\n", count-shown)
	}
}

func (d detail) writeClusters(b *strings.Builder, clusters []Cluster) {
	for i, c := range clusters[:min(len(clusters), d.items)] {
		fmt.Fprintf(b, "\n### %s: %s\n", code(c.Entry), c.summary())
		for _, note := range c.Unchecked[:min(len(c.Unchecked), d.items)] {
			fmt.Fprintf(b, "\nUnchecked: %s\n", code(note))
		}
		writeRest(b, len(c.Unchecked), d.items)
		twin := slices.IndexFunc(clusters[:i], func(other Cluster) bool { return slices.Equal(other.Changes, c.Changes) })
		if twin >= 0 && len(c.Changes) > 0 {
			fmt.Fprintf(b, "\nThe same changes as in %s.\n", code(clusters[twin].Entry))
		} else {
			d.writeChanges(b, c.Changes)
		}
	}
	if len(clusters) > d.items {
		fmt.Fprintf(b, "\nThe changes of %s are left out.\n", report.Count(len(clusters)-d.items, "cluster"))
	}
}

func (d detail) writeChanges(b *strings.Builder, changes []Change) {
	if len(changes) == 0 {
		return
	}
	open := ""
	if len(changes) <= mostOpen {
		open = " open"
	}
	fmt.Fprintf(b, "\n<details%s><summary>%s</summary>\n", open, report.Count(len(changes), "object"))
	for _, change := range changes[:min(len(changes), d.items)] {
		fmt.Fprintf(b, "\n%s %s\n", change.Action, code(strings.TrimSpace(change.Object+" "+change.Move)))
		patch := change.Patch
		if len(patch) > d.patchBytes {
			patch = patch[:strings.LastIndex(patch[:d.patchBytes], "\n")+1] + "...\n"
		}
		if d.patchBytes > 0 && patch != "" {
			fmt.Fprintf(b, "\n%sdiff\n%s%[1]s\n", ticks(patch, 3), printableLines(patch))
		}
	}
	writeRest(b, len(changes), d.items)
	b.WriteString("\n</details>\n")
}

func code(text string) string {
	if len(text) > mostInLine {
		text = strings.ToValidUTF8(text[:mostInLine], "") + "..."
	}
	fence := ticks(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + report.Printable(text) + fence
}

// ticks gives a run of backticks that text does not hold.
func ticks(text string, least int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
