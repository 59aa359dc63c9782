package headroom

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestOnlyASmallHeapGetsMoreRoom(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		t.Skip("GOGC is set")
	}
	await := func(want uint64) {
		t.Helper()
		gogc := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 1000 {
			metrics.Read(gogc)
			if gogc[0].Value.Uint64() == want {
				return
			}
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
		t.Fatalf("GOGC is %d, want %d", gogc[0].Value.Uint64(), want)
	}

	await(400)
	large := make([]byte, room)
	await(100)
	runtime.KeepAlive(large)
	await(400)
}
