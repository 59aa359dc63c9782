package top

import (
	"slices"
	"testing"
)

func TestOfIsTheStartOfAStableSort(t *testing.T) {
	values := []int{31, 52, 10, 33, 11, 90, 30, 5, 12}
	byTens := func(a, b int) int { return a/10 - b/10 }
	sorted := slices.SortedStableFunc(slices.Values(values), byTens)
	for n := range len(values) + 2 {
		if got, want := Of(slices.Values(values), n, byTens), sorted[:min(n, len(sorted))]; !slices.Equal(got, want) {
			t.Errorf("the first %d: got %v, want %v", n, got, want)
		}
	}
}
