package record

import (
	"errors"
	"os"
	"testing"
	"time"
)

func TestHeldRecordsStandInForTheSegments(t *testing.T) {
	stopped := errors.New("stopped")
	for name, c := range map[string]struct {
		room  Room
		stop  error
		holds bool
	}{
		"room for all":  {1 << 30, nil, true},
		"too many":      {100 << 10, nil, false},
		"a failed pass": {1 << 30, stopped, false},
	} {
		t.Run(name, func(t *testing.T) {
			many := streamed(2*heldBlock, time.Millisecond)
			other := full()
			other.ID = "other"
			other.TokenIDs = []int{7}
			first := write(t, t.TempDir(), append([]Record{full(), other, New("bare")}, many...)...)
			second := write(t, t.TempDir(), try(many[7].ID, many[7].Repetition, 2))
			set := setOf(first, second)
			set.SkipChunks = true
			want := allTries(t, set)

			room := c.room
			set.Held = room.Hold(set)
			filling := set
			filling.SkipChunks = false
			filling.SkipText = true
			filling.LendText = true
			equal(t, filling.Counted(func(*Record) error { return c.stop }), c.stop)
			equal(t, allTries(t, set), want)
			equal(t, room < c.room, c.holds)

			check(t, os.RemoveAll(first))
			readsSegments := func(s Set) bool { return errors.Is(s.Counted(func(*Record) error { return nil }), os.ErrNotExist) }
			narrower := set
			narrower.Only = []int{1}
			equal(t, []bool{readsSegments(set), readsSegments(filling), readsSegments(narrower)}, []bool{!c.holds, true, true})
		})
	}
}
