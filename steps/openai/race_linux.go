//go:build race

package openai

import "syscall"

// noteRead tells the race detector, as an ordinary read does, that what was
// received had been sent first. It cannot see that in a raw system call, and
// would report a race with any server in the same process.
func noteRead(fd uintptr) { _, _ = syscall.Read(int(fd), nil) }

// underRace leaves writing to package net, whose calls the detector sees.
const underRace = true
