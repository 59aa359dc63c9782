package table

import (
	"cmp"
	"strings"

	"github.com/study-tool/study/internal/base/repeats"
)

// promptKeys is how many keys are also kept as they are, so that in a file of
// ordinary size a repeat is refused, by name, before its row is used.
const promptKeys = 50_000

// Unique refuses rows that share an id and a repetition, in constant memory.
// It must be closed.
type Unique struct {
	// Keys that only ascend, as the numbers of rows do, cannot repeat. So early is
	// made from ascending at the first key that does not, and is nil until then.
	early     map[uniqueKey]int
	ascending []placedKey
	previous  uniqueKey

	log   *repeats.Log
	last  Row
	count int
}

type uniqueKey struct {
	id         string
	repetition int
}

type placedKey struct {
	uniqueKey
	line int
}

func (k uniqueKey) follows(other uniqueKey) bool {
	return cmp.Or(k.repetition-other.repetition, len(k.id)-len(other.id), strings.Compare(k.id, other.id)) > 0
}

const uniqueHint = "give each row an id of its own"

// Add notes the key of a row.
func (u *Unique) Add(r *Row, id string, repetition int) error {
	if u.log == nil {
		u.log = repeats.New()
	}

	key := uniqueKey{id, repetition}
	if u.early == nil && u.count > 0 && !key.follows(u.previous) {
		u.early = make(map[uniqueKey]int, len(u.ascending))
		for _, k := range u.ascending {
			u.early[k.uniqueKey] = k.line
		}
		u.ascending = nil
	}
	if line, ok := u.early[key]; ok {
		return r.Errorf("id %s is already used on %s", r.Quote(id), r.Place(line)).WithHint(uniqueHint)
	}

	switch {
	case len(u.early)+len(u.ascending) == promptKeys || len(id) > 256:
	case u.early == nil:
		u.ascending = append(u.ascending, placedKey{key, r.Line})
	default:
		u.early[key] = r.Line
	}
	u.previous = key
	u.last = *r
	u.count++
	return u.log.Add(id, repetition, r.Line)
}

// Finish reports a repeat that Add could not see.
func (u *Unique) Finish() error {
	if u.early == nil || u.count == len(u.early) {
		return nil
	}
	earlier, later, err := u.log.First()
	if err != nil || later < 0 {
		return err
	}
	u.last.Line = later
	return u.last.Errorf("its id is already used on %s", u.last.Place(earlier)).WithHint(uniqueHint)
}

// Close releases what Add took.
func (u *Unique) Close() {
	if u.log != nil {
		u.log.Close()
	}
}
