package clusters

import (
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
)

var plainVariable = regexp.MustCompile(`\$\{\w+\}`)

// guessPath fills in a path such as apps/${CLUSTER}/web, whose variable is encrypted or comes from outside. The value is
// taken to be a part of the entry point's own path, as prod is of clusters/prod, if just one of those gives a directory.
func (f *follower) guessPath(t *tree, written string) (dir string, isFound bool) {
	variables := slices.Compact(plainVariable.FindAllString(written, -1))
	if t == nil || len(variables) != 1 {
		return "", false
	}
	var fitting []string
	for part := range strings.SplitSeq(f.entry, "/") {
		dir := artifact.Confine(strings.ReplaceAll(written, variables[0], part))
		namesACluster := part != "." && !clusterName.MatchString(part)
		if namesACluster && isDir(t, dir) && !under(dir, f.entry) && !slices.Contains(fitting, dir) {
			fitting = append(fitting, dir)
		}
	}
	if len(fitting) != 1 {
		return "", false
	}
	return fitting[0], true
}
