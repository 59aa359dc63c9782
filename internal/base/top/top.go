// Package top picks the first few of many values.
package top

import (
	"iter"
	"slices"
)

// Of returns the first n that a stable sort of values would give. It holds no others, and
// compares most values once.
func Of[T any](values iter.Seq[T], n int, compare func(a, b T) int) []T {
	first := make([]T, 0, n+1)
	for value := range values {
		at := len(first)
		for at > 0 && compare(value, first[at-1]) < 0 {
			at--
		}
		if at < n {
			first = slices.Insert(first, at, value)
			first = first[:min(len(first), n)]
		}
	}
	return first
}
