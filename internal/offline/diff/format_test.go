package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/test/golden"
)

func TestEachFormatMatchesItsSample(t *testing.T) {
	clusters := []Cluster{
		{
			Entry:     "clusters/one",
			Changes:   []Change{{Object: "ConfigMap/apps/`c`", Action: "changed", Patch: "@@ -1,1 +1,1 @@\n-a: plain\n+a: ``` \x1b[2J\n"}},
			Unchecked: []string{"HelmRelease/apps/web: not rendered"},
		},
		{
			Entry:   "clusters/two",
			Dangers: []string{"Namespace/apps would be pruned"},
			Changes: []Change{{Object: "Namespace/apps", Action: "removed", Patch: "@@ -1,1 +0,0 @@\n-kind: Namespace\n"}},
		},
	}
	for _, name := range Formats() {
		format, err := Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		golden.Match(t, name, format(clusters))
	}
}

func TestACommentOfDangersAloneSaysWhatItLeavesOut(t *testing.T) {
	var comment strings.Builder
	writeMarkdown(&comment, []Cluster{{Entry: "prod", Dangers: slices.Repeat([]string{"ConfigMap/apps/c would be pruned"}, 4096)}})
	if text := comment.String(); len(text) > maxComment || !strings.Contains(text, "And 3072 more.\n\nThe changes of 1 cluster are left out.") {
		t.Errorf("%d bytes, ending in: %s", len(text), text[len(text)-200:])
	}
}

func TestACommentFitsAndKeepsItsDangers(t *testing.T) {
	markdown, err := Lookup("markdown")
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []struct{ changes, lines int }{{1, 100_000}, {300, 100}, {20_000, 1}} {
		c := Cluster{Entry: "prod", Dangers: []string{"Namespace/apps would be pruned"}}
		for i := range size.changes {
			c.Changes = append(c.Changes, Change{Object: fmt.Sprint("ConfigMap/apps/c", i), Action: "added", Patch: strings.Repeat("+a: b\n", size.lines)})
		}
		comment := markdown([]Cluster{c})
		isWhole := strings.Count(comment, "```")%2 == 0 && strings.Contains(comment, "</details>")
		if len(comment) > maxComment || !isWhole || !strings.Contains(comment, "would be pruned") || !strings.Contains(comment, "cut to fit") {
			t.Errorf("%+v gave %d bytes: %.300s", size, len(comment), comment)
		}
	}
}
