package sample

import (
	"cmp"
	"slices"
	"time"

	"github.com/study-tool/study/steps/record"
)

// Filter says which samples are wanted. One must pass all that is set.
type Filter struct {
	Wrong, Failed, CutOff bool
	// ID is that of the one request, or session, that is wanted.
	ID   string
	Tags map[string]string
	// Differs is a step that gave another reply, or score, for the same row and repetition.
	Differs *Step
	// Slowest keeps only so many, and gives the slowest first.
	Slowest int
}

// Found counts what [Step.Find] saw.
type Found struct {
	All, Shown int
	// Unpaired counts the samples that the step to compare with lacks.
	Unpaired int
}

// batchWeight bounds the records that are held at once. Each batch reads the suite again.
const batchWeight = 256 << 20

// Find calls show with each sample that passes, in the order in which they were sent.
func (s *Step) Find(f Filter, show func(*Sample) error) (found Found, _ error) {
	theirs, err := f.Differs.outcomes()
	if err != nil {
		return found, err
	}

	var batch []*record.Record
	held := 0
	flush := func() error {
		found.Shown += len(batch)
		err := s.showAll(batch, f.Differs, theirs, show)
		batch = nil
		held = 0
		return err
	}

	err = s.each(func(r *record.Record) error {
		found.All++
		if f.Differs != nil {
			other, paired := theirs[keyOf(r)]
			if !paired {
				found.Unpaired++
			}
			if !paired || s.outcomeOf(r).difference(other) == 0 {
				return nil
			}
		}
		if !s.passes(f, r) {
			return nil
		}

		batch = append(batch, s.set.Keep(r))
		held += weight(r)
		switch {
		case f.Slowest > 0 && len(batch)/2 > max(f.Slowest, 1000):
			batch = slowest(batch, f.Slowest)
		case f.Slowest == 0 && held > batchWeight:
			inOrderSent(batch)
			return flush()
		}
		return nil
	})
	if err != nil {
		return found, err
	}

	if f.Slowest > 0 {
		batch = slowest(batch, f.Slowest)
	} else {
		inOrderSent(batch)
	}
	err = flush()
	return found, err
}

func (s *Step) passes(f Filter, r *record.Record) bool {
	for name, value := range f.Tags {
		if r.Tag(name) != value {
			return false
		}
	}
	return (!f.Wrong || s.wrong(r)) && (!f.Failed || r.Status != record.OK) && (!f.CutOff || s.isCutOff(r)) &&
		(f.ID == "" || f.ID == r.ID || f.ID == r.Session) && (f.Slowest == 0 || r.E2E >= 0)
}

// took is how long a request took from when it was due, answered or not. It is negative if unknown.
func took(r *record.Record) time.Duration {
	if r.E2E < 0 {
		return record.Unknown
	}
	return max(r.Late, 0) + r.E2E
}

func slowest(records []*record.Record, n int) []*record.Record {
	slices.SortStableFunc(records, func(a, b *record.Record) int { return cmp.Compare(took(b), took(a)) })
	return slices.Delete(records, min(n, len(records)), len(records))
}

// outcomes returns those of all the step's samples by key. A nil step has none.
func (s *Step) outcomes() (map[uint64]outcome, error) {
	if s == nil {
		return nil, nil
	}

	all := map[uint64]outcome{}
	return all, s.each(func(r *record.Record) error {
		all[keyOf(r)] = s.outcomeOf(r)
		return nil
	})
}

// withKeys returns the step's records that are wanted, in the order in which they were sent.
func (s *Step) withKeys(wanted func(key uint64) bool) (records []*record.Record, _ error) {
	err := s.each(func(r *record.Record) error {
		if wanted(keyOf(r)) {
			records = append(records, s.set.Keep(r))
		}
		return nil
	})
	inOrderSent(records)
	return records, err
}

// showAll shows each record, with its like in the other step if there is one.
func (s *Step) showAll(records []*record.Record, other *Step, theirs map[uint64]outcome, show func(*Sample) error) error {
	samples := s.describe(records)
	if other != nil && len(records) > 0 {
		ours := map[uint64]*Sample{}
		for i, r := range records {
			ours[keyOf(r)] = samples[i]
			samples[i].Differs = s.outcomeOf(r).difference(theirs[keyOf(r)]).names()
		}

		likes, err := other.withKeys(func(key uint64) bool { return ours[key] != nil })
		if err != nil {
			return err
		}
		for i, like := range other.describe(likes) {
			like.joinMessages()
			ours[keyOf(likes[i])].Other = like
		}
	}

	for _, sample := range samples {
		sample.joinMessages()
		if err := show(sample); err != nil {
			return err
		}
	}
	return nil
}
