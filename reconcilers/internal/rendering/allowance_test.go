package rendering

import (
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
)

func TestKeptRendersStayWithinTheirAllowance(t *testing.T) {
	a := &allowance{memory: 1024 << 20, kept: map[kube.ID]int64{}}
	for _, step := range []struct {
		why, namespace, name string
		mebibytes            int64
		wasApplied, fits     bool
	}{
		{why: "the first", namespace: "a", name: "first", mebibytes: 200, fits: true},
		{why: "over the namespace's 256", namespace: "a", name: "second", mebibytes: 57},
		{why: "in place of its own", namespace: "a", name: "first", mebibytes: 256, fits: true},
		{why: "a small one", namespace: "a", name: "root", mebibytes: 1, fits: true},
		{why: "one that has not grown", namespace: "a", name: "first", mebibytes: 256, fits: true},
		{why: "one that was applied", namespace: "a", name: "second", mebibytes: 57, wasApplied: true, fits: true},
		{why: "over the 512 of all", namespace: "b", name: "first", mebibytes: 199},
		{why: "another namespace", namespace: "b", name: "first", mebibytes: 198, fits: true},
	} {
		if err := a.claim(kube.ID{Namespace: step.namespace, Name: step.name}, step.mebibytes<<20, step.wasApplied); step.fits != (err == nil) {
			t.Errorf("%s: got %v", step.why, err)
		}
	}
	a.release(kube.ID{Namespace: "a", Name: "first"})
	if err := a.claim(kube.ID{Namespace: "a", Name: "third"}, 198<<20, false); err != nil {
		t.Errorf("after a release: %v", err)
	}
}
