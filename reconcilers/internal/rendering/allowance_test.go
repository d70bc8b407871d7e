package rendering

import (
	"strings"
	"testing"

	"github.com/penstock-dev/penstock/internal/kube"
)

func TestKeptRendersStayWithinTheirAllowance(t *testing.T) {
	gone := map[string]bool{}
	a := &allowance{memory: 400, exists: func(id kube.ID) bool { return !gone[id.Name] }, kept: map[kube.ID]int64{}}
	expect := func(fits bool, namespace, name string, size int64) {
		t.Helper()
		err := a.claim(kube.ID{Namespace: namespace, Name: name}, size)
		if fits != (err == nil) || err != nil && !strings.Contains(err.Error(), "--render-memory") {
			t.Errorf("%d bytes for %s/%s gave %v", size, namespace, name, err)
		}
	}
	expect(true, "tenant", "first", 60)
	expect(false, "tenant", "second", 60)
	expect(true, "other", "second", 60)
	expect(true, "tenant", "first", 90) // in place of its own 60
	expect(false, "tenant", "first", 101)
	expect(false, "tenant", "second", 11) // the first still has its 90
	expect(true, "tenant", "second", 10)
	a.release(kube.ID{Namespace: "tenant", Name: "first"})
	expect(true, "tenant", "third", 90)
	gone["third"] = true
	expect(true, "tenant", "fourth", 90)
	expect(true, "other", "fifth", 40) // all together now have 200
	expect(false, "newcomer", "large", 4)
	expect(true, "newcomer", "small", 3)
}
