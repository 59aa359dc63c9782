package sample

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/study-tool/study/internal/base/top"
	"github.com/study-tool/study/steps/record"
)

// The most that [Choose] takes: samples and their weight in all, and of one step
// the slowest, and those whose prompts are random words.
const (
	maxChosen    = 6000
	maxWeight    = 64 << 20
	maxSlowest   = 50
	maxSynthetic = 60
)

// Counts are of all a step's samples, chosen or not.
type Counts struct {
	All, Wrong, Failed, CutOff int
	// Against has an entry for each of the steps, in their order.
	Against []Comparison
}

// Comparison counts the requests that two steps both have, and those that differ at all or in score.
type Comparison struct{ Paired, Differ, InScore int }

// Chosen is a sample of one of several steps.
type Chosen struct {
	*Sample
	// Step is its step's place among them, and Order its own among that step's sends.
	Step, Order int
	// Against says how it differs from its like in each step, if that has one.
	Against []Difference

	rank int
}

// entry is what is kept of every sample while choosing.
type entry struct {
	key uint64
	outcome
	took           time.Duration
	weight         int32
	failed, cutOff bool
}

// index holds a step's entries, sorted by key.
type index []entry

func (x index) find(key uint64) *entry {
	if i, ok := slices.BinarySearchFunc(x, key, func(e entry, key uint64) int { return cmp.Compare(e.key, key) }); ok {
		return &x[i]
	}
	return nil
}

// pairs calls fn with each entry that both have.
func (x index) pairs(other index, fn func(ours *entry, d Difference)) {
	for i, j := 0, 0; i < len(x) && j < len(other); {
		switch cmp.Compare(x[i].key, other[j].key) {
		case -1:
			i++
		case 1:
			j++
		default:
			fn(&x[i], x[i].difference(other[j].outcome))
			i++
		}
	}
}

// Choose returns all the steps' samples if they are few, and else a choice that takes in turn
// from the failed, the cut off, the wrong, the differing, the slowest and the rest. A request that
// is chosen of one step is chosen of all that send a file's rows. The first are those that can least be spared.
func Choose(all []*Step) ([]Counts, []Chosen, error) {
	indexes := make([]index, len(all))
	for i, s := range all {
		var err error
		if indexes[i], err = s.index(); err != nil {
			return nil, nil, err
		}
	}

	counts := make([]Counts, len(all))
	wishes := make([][]uint64, len(all))
	for i, s := range all {
		counts[i], wishes[i] = survey(indexes, i)
		if s.synthetic {
			wishes[i] = wishes[i][:min(len(wishes[i]), maxSynthetic)]
		}
	}
	ranks := grant(indexes, inTurn(wishes))

	var chosen []Chosen
	for i, s := range all {
		records, err := s.withKeys(func(key uint64) bool { return ranks[key] > 0 && (!s.synthetic || slices.Contains(wishes[i], key)) })
		if err != nil {
			return nil, nil, err
		}

		chosen = slices.Grow(chosen, len(records))
		for order, sample := range s.describe(records) {
			key := keyOf(records[order])
			ours := indexes[i].find(key)
			if ours == nil {
				return nil, nil, fmt.Errorf("the records of %s changed while they were being read", s.ID)
			}

			c := Chosen{Sample: sample, Step: i, Order: order, Against: make([]Difference, len(all)), rank: ranks[key]}
			for j, other := range indexes {
				if like := other.find(key); like != nil {
					c.Against[j] = ours.difference(like.outcome)
				}
			}
			chosen = append(chosen, c)
		}
	}
	slices.SortFunc(chosen, func(a, b Chosen) int { return cmp.Or(a.rank-b.rank, a.Step-b.Step, a.Order-b.Order) })
	return counts, chosen, nil
}

func (s *Step) index() (index, error) {
	x := make(index, 0, min(max(s.measured.Requests, 0), 1<<20))
	err := s.each(func(r *record.Record) error {
		x = append(x, entry{keyOf(r), s.outcomeOf(r), took(r), int32(min(weight(r), maxWeight/16)), r.Status != record.OK, s.isCutOff(r)})
		return nil
	})
	slices.SortFunc(x, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
	return x, err
}

// survey counts the samples of one step, and lists their keys in the order in which they are wanted.
func survey(indexes []index, step int) (Counts, []uint64) {
	var failed, cutOff, wrong, inScore, inReply, slow, rest []uint64
	note := func(class *[]uint64, count *int, is bool, e *entry) {
		if is {
			*count++
		}
		if is && len(*class) < maxChosen {
			*class = append(*class, e.key)
		}
	}

	ours := indexes[step]
	c := Counts{Against: make([]Comparison, len(indexes))}
	for i := range ours {
		e := &ours[i]
		note(&rest, &c.All, true, e)
		note(&failed, &c.Failed, e.failed, e)
		note(&cutOff, &c.CutOff, e.cutOff, e)
		note(&wrong, &c.Wrong, e.wrong, e)
	}

	for j, other := range indexes {
		against := &c.Against[j]
		ours.pairs(other, func(e *entry, d Difference) {
			against.Paired++
			note(&inReply, &against.Differ, d != 0, e)
			note(&inScore, &against.InScore, d&InScore != 0, e)
		})
	}

	for _, e := range top.Of(slices.Values(ours), maxSlowest, func(a, b entry) int { return cmp.Compare(b.took, a.took) }) {
		slow = append(slow, e.key)
	}
	return c, inTurn([][]uint64{failed, cutOff, wrong, inScore, inReply, slow, rest})
}

// inTurn takes the first of each list, then the second of each, and so on, and none twice.
func inTurn(lists [][]uint64) (keys []uint64) {
	taken := make(map[uint64]bool, maxChosen)
	for i, more := 0, true; more; i++ {
		more = false
		for _, list := range lists {
			if i >= len(list) {
				continue
			}
			more = true
			if !taken[list[i]] {
				taken[list[i]] = true
				keys = append(keys, list[i])
			}
		}
	}
	return keys
}

// grant ranks, from 1, as many of the keys as there is room for.
func grant(indexes []index, keys []uint64) map[uint64]int {
	ranks := make(map[uint64]int, min(len(keys), maxChosen))
	samples := 0
	weight := 0
	for _, key := range keys {
		if samples >= maxChosen || weight >= maxWeight {
			break
		}

		ranks[key] = len(ranks) + 1
		for _, x := range indexes {
			if e := x.find(key); e != nil {
				samples++
				weight += int(e.weight)
			}
		}
	}
	return ranks
}
