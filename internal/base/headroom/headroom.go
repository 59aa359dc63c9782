// Package headroom spares a program with a small heap most of its garbage collections.
// Importing it is enough, and $GOGC turns it off.
//
// A collection scans all of the program's variables, which takes milliseconds however little
// is live. By default the first comes before the packages are even initialized.
package headroom

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// room is about how far a small heap may grow between two collections. A larger one doubles, as usual.
const room = 16 << 20

func init() {
	if os.Getenv("GOGC") == "" {
		adjust(100)
	}
}

// percent returns the GOGC for a heap of which so many bytes are live. It moves in whole
// hundreds, since each change stops the world.
func percent(live uint64) int {
	const smallest = 4 << 20 // The runtime's least goal, which GOGC scales too.
	return 100 * int(max(1, room/max(live, smallest)))
}

// adjust sets the goal of the next collection, and has itself called after that.
func adjust(was int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	now := percent(live[0].Value.Uint64())
	if now != was {
		debug.SetGCPercent(now)
	}
	runtime.AddCleanup(new([64]byte), adjust, now)
}
