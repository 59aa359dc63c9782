package record

import (
	"fmt"
	"os"
	"sort"

	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/repeats"
	"github.com/study-tool/study/internal/base/text"
)

// Folder is the folder of one attempt.
type Folder struct {
	Attempt int    `json:"attempt"`
	Dir     string `json:"dir"`
}

// Set returns the records in this folder alone, without scores.
func (f Folder) Set() Set { return Set{Folders: []Folder{f}} }

// Set is the records of a step, which may lie in several attempts.
//
// A pass hands out one Record again and again. Its strings, unless lent, may be kept, and so
// may Request, Answers and Tags, which must not be changed; Chunks, ChunkTokens
// and Scores are overwritten. Some faults show only at the end of a pass, so
// nothing gathered from one that returns an error may be used.
type Set struct {
	// Folders is oldest first.
	Folders []Folder
	// Whole counts each repetition from the latest attempt that began it.
	Whole bool
	// Only, unless it is nil, leaves out all other repetitions. Index makes that quicker.
	Only  []int
	Index Index
	// Scores is the folder whose scores.jsonl, if it has one, is joined.
	Scores string
	// Extracted joins the answers that the scorers read as well.
	Extracted bool
	// SkipChunks leaves Chunks and ChunkTokens unread, and SkipText leaves Text
	// and Reasoning.
	SkipChunks, SkipText bool
	// LendText spares copying Text, which is then overwritten like Chunks.
	LendText bool

	// Fills, if set, is filled by the first pass that does not skip the chunks.
	// Those passes must not overlap.
	Fills *Digest
	// Digest, if set, serves the passes that skip both the text and the chunks.
	// They wait until it is settled.
	Digest *Digest
	// Held, if set, is filled by the first pass, and serves those that skip the chunks.
	// Any pass may then find the text that it skips.
	Held *Held
}

// Counted calls fn for the latest try of each id and repetition, in the order
// in which they were written. An error from fn is returned as it is.
func (s Set) Counted(fn func(*Record) error) error {
	return s.All(func(r *Record, counted bool) error {
		if !counted {
			return nil
		}
		return fn(r)
	})
}

// All calls fn for every try, and says whether Counted would. Two records of
// one id and repetition in the same attempt are an error.
func (s Set) All(fn func(r *Record, counted bool) error) error {
	scores, err := openScores(s)
	if err != nil {
		return err
	}
	defer scores.close()

	joined := func(r *Record, counted bool) error {
		if err := scores.join(r); err != nil {
			return err
		}
		return fn(r, counted)
	}
	switch {
	case s.Fills.isOf(s) && !s.Fills.claimed && !s.SkipChunks:
		err = s.Fills.fill(s, joined)
	case s.SkipText && s.SkipChunks && s.digested():
		err = s.Digest.replay(joined)
	case s.Held.isOf(s) && !s.Held.claimed:
		err = s.Held.fill(s, joined)
	case s.isHeld():
		err = s.Held.replay(joined)
	default:
		err = s.read(joined)
	}
	if err != nil {
		return err
	}
	return scores.finish()
}

// read is All from the segments, without the scores.
func (s Set) read(fn func(r *Record, counted bool) error) error {
	tries := &tries{set: s, keys: repeats.New()}
	defer tries.keys.Close()

	// With one attempt every record counts, so one pass does everything.
	single := len(s.Folders) <= 1
	if !single {
		if err := s.headers().each(tries.note); err != nil {
			return err
		}
		if err := tries.settle(); err != nil {
			return err
		}
	}
	err := s.each(func(r *Record, at place) error {
		if single {
			if err := tries.note(r, at); err != nil {
				return err
			}
		}
		return fn(r, tries.counts(r, at))
	})
	if err == nil && single {
		err = tries.settle()
	}
	return err
}

func (s Set) headers() Set {
	s.SkipChunks, s.SkipText = true, true
	return s
}

// place says where a record lies. Positions run through the whole set, from 0.
type place struct {
	folder, position int
	path             string
	line             int
}

func (s Set) each(fn func(*Record, place) error) error {
	d := &decoder{skipChunks: s.SkipChunks, skipText: s.SkipText, lendText: s.LendText}
	var at place
	for i, folder := range s.Folders {
		paths, err := segments(folder.Dir)
		if err != nil {
			return err
		}
		for _, path := range paths {
			at.folder, at.path, at.line = i, path, 0
			if err := s.readOnly(d, &at, fn); err != nil {
				return err
			}
		}
	}
	return nil
}

func readSegment(d *decoder, at *place, fn func(*Record, place) error) error {
	f, err := os.Open(at.path)
	if err != nil {
		return err
	}
	defer f.Close()
	var stopped error
	err = eachLine(f, func(line []byte) bool {
		at.line++
		r, err := d.decode(line)
		switch {
		case err != nil:
			stopped = damaged(at.path, fmt.Errorf("line %d: %w", at.line, err))
		case at.position == MaxRecords:
			stopped = fmt.Errorf("%s: %w", at.path, errTooMany())
		default:
			stopped = fn(r, *at)
		}
		at.position++
		return stopped == nil
	})
	if err != nil {
		return damaged(at.path, err)
	}
	return stopped
}

// tries works out which records a later try replaces.
type tries struct {
	set  Set
	keys *repeats.Log
	// starts holds the position of each folder's first record.
	starts []int
	total  int
	// latest holds, by repetition, the last folder that has it.
	latest   [MaxRepetitions + 1]int
	replaced []byte // one bit a position
}

func (t *tries) note(r *Record, at place) error {
	for len(t.starts) <= at.folder {
		t.starts = append(t.starts, at.position)
	}
	t.total++
	t.latest[r.Repetition] = at.folder
	return t.keys.Add(r.ID, r.Repetition, at.position)
}

func (t *tries) settle() error {
	duplicate := -1
	err := t.keys.Each(func(earlier, later int) {
		if sort.SearchInts(t.starts, earlier+1) == sort.SearchInts(t.starts, later+1) {
			if duplicate < 0 || later < duplicate {
				duplicate = later
			}
			return
		}
		if t.replaced == nil {
			t.replaced = make([]byte, t.total/8+1)
		}
		t.replaced[earlier/8] |= 1 << (earlier % 8)
	})
	if err != nil || duplicate < 0 {
		return err
	}
	err = t.set.headers().each(func(r *Record, at place) error {
		if at.position != duplicate {
			return nil
		}
		return fault.New(fault.Failed, "%s: line %d: id %q occurs twice in repetition %d of one attempt; expected one record for each request",
			at.path, at.line, text.Excerpt(r.ID, 80), r.Repetition)
	})
	if err == nil {
		err = fault.New(fault.Failed, "the records changed while they were being read")
	}
	return err
}

func (t *tries) counts(r *Record, at place) bool {
	if t.set.Whole {
		return t.latest[r.Repetition] == at.folder
	}
	return at.position/8 >= len(t.replaced) || t.replaced[at.position/8]&(1<<(at.position%8)) == 0
}
