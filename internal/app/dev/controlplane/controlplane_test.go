package controlplane

import "testing"

func TestNoFreeAddressIsGivenTwice(t *testing.T) {
	given := map[string]bool{}
	for range 1000 { // so many random ports all but surely hold a pair
		address, err := FreeAddress()
		if err != nil || given[address] {
			t.Fatalf("got %q again, or the error %v", address, err)
		}
		given[address] = true
	}
}
