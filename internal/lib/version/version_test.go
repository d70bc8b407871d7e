package version

import (
	"os"
	"strings"
	"testing"
)

func TestTheMakefileBuildsWithTheTagsOfARelease(t *testing.T) {
	makefile, err := os.ReadFile("../../../Makefile")
	if want := "TAGS = -tags=" + BuildTags + "\n"; err != nil || !strings.Contains(string(makefile), want) {
		t.Errorf("the Makefile lacks %q, or %v", want, err)
	}
}
