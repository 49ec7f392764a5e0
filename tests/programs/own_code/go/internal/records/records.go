// Package records spends nearly all its time in the standard library and in a dependency.
package records

import (
	"sort"
	"strconv"

	"example.org/digest"
)

//go:noinline
func Build(count int) int {
	names := make([]string, count)
	seen := map[uint64]bool{}
	for i := range names {
		names[i] = "record " + strconv.Itoa(i*7919%count)
		seen[digest.Of(names[i])] = true
	}
	sort.Strings(names)
	return len(seen)
}
