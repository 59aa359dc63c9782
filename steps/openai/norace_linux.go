//go:build !race

package openai

func noteRead(uintptr) {}

const underRace = false
