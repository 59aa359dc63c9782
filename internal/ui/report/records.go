package report

import (
	"context"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/bundle/sample"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

const (
	// maxRead is the most records that are read for a section, each of which takes memory. The page that
	// a run leaves has maxReadByRun, so that a long run needs little more than a short one.
	maxRead      = 1_000_000
	maxReadByRun = 300_000
	// maxHeld is how many bytes of records stay in memory from one section to the next,
	// and leastRecord is about the least that one takes there.
	maxHeld     = 32 << 20
	leastRecord = 700
)

// readLimit returns the most records that a section reads, and that in words.
func (b *builder) readLimit() (int, string) {
	if b.basis == ownRun {
		return maxReadByRun, plural(maxReadByRun, "record") + " (" + count(maxRead) + " by study report)"
	}
	return maxRead, plural(maxRead, "record")
}

// hasRecords reports whether the bundle holds a step's records, or was exported without them.
func (b *builder) hasRecords(id string) bool {
	return !b.has(attest.Redacted) && (!b.has(attest.PrivateRecords) || !sample.PrivacyOf(b.view, id).Records)
}

// requests is how many records the step's figures rest on.
func (m *measurement) requests() int { return result.OrZero(m.Requests) }

// recordsOf makes sure that a step's records are those that were signed. As many as there is
// room for are then read once, for all sections.
func (b *builder) recordsOf(m *measurement) (record.Set, error) {
	if set, known := b.sets[m.id]; known {
		return set, nil
	}

	set, err := b.view.Records(m.id)
	if err == nil {
		err = b.view.CheckRecords(context.Background(), set)
	}
	if err != nil {
		return record.Set{}, err
	}

	if m.requests()*leastRecord <= maxHeld {
		set.Held = b.room.Hold(set)
	}
	b.sets[m.id] = set
	return set, nil
}
