package timeline

import (
	"cmp"

	"github.com/study-tool/study/internal/base/top"
	"github.com/study-tool/study/steps/stats"
)

// A request stalled if it was silent for so many times as long as is usual, and for so many seconds longer.
const (
	stallFactor  = 10
	stallSeconds = 0.25
)

// Outliers are the requests of a timeline that stand out.
type Outliers struct {
	// Usual is the median time of the answered requests whose times stand, or NaN.
	Usual float64
	// Stalled has those that stalled, in the order in which they fell due.
	Stalled []Slow
	// Slowest has the worst of the stalled, and then the slowest of the rest.
	Slowest []Slow
}

// Slow is a request with the silence by which it stalled, which is 0 if it did not.
type Slow struct {
	*Request
	// The silence lasted from StallAt, counted from Due, for Stall.
	StallAt, Stall float64
}

// Outliers returns at most n as the slowest. A long reply is slow without stalling, so stalls come first.
func (t *Timeline) Outliers(n int) Outliers {
	u := t.usual()
	o := Outliers{Usual: u.end}

	judged := func(yield func(Slow) bool) {
		for _, s := range t.Spans {
			filled := s.To
			for _, q := range s.Requests {
				filled = min(filled, q.Due+q.End)
			}

			for i := range s.Requests {
				if !yield(u.judge(&s.Requests[i], s.Requests[i].Due < filled)) {
					return
				}
			}
		}
	}

	for q := range judged {
		if q.Stall > 0 {
			o.Stalled = append(o.Stalled, q)
		}
	}
	o.Slowest = top.Of(judged, n, func(a, b Slow) int { return cmp.Or(cmp.Compare(b.Stall, a.Stall), cmp.Compare(b.End, a.End)) })
	return o
}

// usual holds medians over the answered requests. One that none has is NaN, which no silence passes.
type usual struct{ first, work, gap, end float64 }

func (t *Timeline) usual() usual {
	count := 0
	for _, s := range t.Spans {
		count += len(s.Requests)
	}

	room := make([]float64, 0, count)
	median := func(of func(*Request) (value float64, has bool)) float64 {
		values := room
		for _, s := range t.Spans {
			for i := range s.Requests {
				if value, has := of(&s.Requests[i]); has && !s.Requests[i].Failed {
					values = append(values, value)
				}
			}
		}
		stats.Sort(values)
		return stats.Percentile(values, 0.5)
	}
	return usual{
		first: median(func(q *Request) (float64, bool) { return q.silentAtFirst(), true }),
		work:  median(func(q *Request) (float64, bool) { return max(q.work, 1), true }),
		gap:   median(func(q *Request) (float64, bool) { return q.Gap, q.Gap > 0 }),
		end:   median(func(q *Request) (float64, bool) { return q.End, !q.EndWithheld }),
	}
}

// judge allows a longer prompt a longer wait, and any wait up to its second token to the first
// wave, whose prompts all come at once.
func (u usual) judge(q *Request, inFirstWave bool) Slow {
	limit := func(usual float64) float64 { return max(stallFactor*usual, usual+stallSeconds) }

	slow := Slow{Request: q}
	silent := q.silentAtFirst()
	if silent > limit(u.first*max(1, q.work/u.work)) && !inFirstWave && !q.FirstWithheld && !q.EndWithheld {
		slow.Stall = silent
	}
	if q.Gap > max(limit(u.gap), slow.Stall) && (!inFirstWave || q.GapAt > q.First) && !q.GapWithheld {
		slow.StallAt = q.GapAt
		slow.Stall = q.Gap
	}
	return slow
}

// silentAtFirst is how long it took for anything to come back.
func (q *Request) silentAtFirst() float64 {
	if q.First < 0 {
		return q.End
	}
	return q.First
}
