// Package timeline lays a measurement's requests out in time.
//
// Its repetitions, and the parts of one that was interrupted, follow each other with no pause.
// Every time is in seconds from the first send. Start with [Read].
package timeline

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/study-tool/study/steps/figure"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

// Timeline is the requests of a measurement that have times.
type Timeline struct {
	Spans []*Span
	// Width is the length of a [Bin].
	Width float64
	// Counted says that the server counted the tokens of every reply.
	Counted bool
}

// Span is an unbroken stretch of one repetition.
type Span struct {
	Repetition, Attempt int
	From, To            float64
	// Steady holds its steady window, if it has one.
	Steady   [][2]float64
	Requests []Request

	// shift moves a time from the clock of its records to that of the timeline.
	shift float64
	// bins is keyed by their number on the clock of its records.
	bins map[int]*Bin
}

// Request is one record's times.
type Request struct {
	ID string
	// Due is when it was sent or, at a set rate, when it should have been.
	Due float64
	// First and End count from Due. First is negative if there was no first token to time.
	First, End float64
	// The longest pause between two chunks is from GapAt, counted from Due, and lasts for Gap.
	GapAt, Gap float64
	// Cached of its Prompt tokens were. Both are 0 unless the server counted both.
	Prompt, Cached int32
	// work counts the tokens that had to be read, or written, before anything came back.
	work   float64
	Failed bool
	// These say that the measurement's result leaves a time out.
	FirstWithheld, EndWithheld, GapWithheld bool
}

// Bin is a short stretch of a span.
type Bin struct {
	From, To float64
	// Tokens arrived in it, each evenly over the gap before its chunk. Busy sums the time for which requests were open.
	Tokens, Busy float64
	// Withheld says that some of the tokens are of requests whose rates the result leaves out.
	Withheld bool
}

// The bins of a timeline: about one for every few requests, within these limits.
const (
	requestsPerBin = 4
	fewestBins     = 12
	mostBins       = 100
)

// mostExpected bounds the room that is set aside on the word of a result.
const mostExpected = 1 << 20

// Read makes one pass over the records of a result. It returns nil if they have no times.
func Read(set record.Set, m *result.Measurement) (*Timeline, error) {
	seconds := result.OrZero(m.Seconds)
	if seconds <= 0 {
		return nil, nil
	}

	bins := min(max(m.Requests/requestsPerBin, fewestBins), mostBins)
	t := &Timeline{Width: seconds / float64(bins), Counted: true}
	spans := map[[2]int]*Span{}
	unplaced := min(m.Requests, mostExpected)
	set.SkipText = true
	err := set.Counted(func(r *record.Record) error {
		if r.Start < 0 || r.E2E < 0 || r.E2E.Seconds() > 2*seconds { // The last is no part of this result.
			return nil
		}

		key := [2]int{r.Repetition, r.Attempt}
		if spans[key] == nil {
			spans[key] = &Span{Repetition: r.Repetition, Attempt: r.Attempt, From: math.Inf(1), bins: map[int]*Bin{}}
			// Growing by steps would take several times the memory.
			expected := min(unplaced, m.Requests/max(len(m.Repetitions), 1))
			unplaced -= expected
			spans[key].Requests = make([]Request, 0, max(expected, 0))
		}
		spans[key].add(r, m.Withheld, t.Width)
		t.Counted = t.Counted && (r.Status != record.OK || r.CompletionTokens >= 0)
		return nil
	})
	if err != nil || len(spans) == 0 {
		return nil, err
	}

	t.Spans = slices.SortedFunc(maps.Values(spans), func(a, b *Span) int {
		return cmp.Or(a.Repetition-b.Repetition, a.Attempt-b.Attempt)
	})
	end := 0.0
	for _, s := range t.Spans {
		s.place(end, m.Repetitions)
		end = s.To
	}
	return t, nil
}

// End is when the last request ended.
func (t *Timeline) End() float64 { return t.Spans[len(t.Spans)-1].To }

// At returns where a time on the clock of the span's records lies on the timeline.
func (s *Span) At(seconds float64) float64 { return seconds + s.shift }

func (s *Span) add(r *record.Record, withheld result.Withholdings, width float64) {
	sent := r.Start.Seconds()
	late := max(r.Late, 0).Seconds()
	q := Request{
		ID: r.ID, Due: sent - late, First: -1, End: late + r.E2E.Seconds(), Failed: r.Status != record.OK,
		FirstWithheld: figure.IsWithheld(withheld, "ttft_ms", r),
		EndWithheld:   figure.IsWithheld(withheld, "e2e_ms", r),
		GapWithheld:   figure.IsWithheld(withheld, "itl_ms", r),
	}
	if r.PromptTokens >= 0 && r.CachedTokens >= 0 {
		q.Prompt = int32(r.PromptTokens)
		q.Cached = int32(r.CachedTokens)
	}

	q.work = float64(r.CompletionTokens)
	if ms, ok := figure.TTFT(r); ok {
		q.First = ms / 1000
	}
	if q.First >= 0 && !figure.IsBurst(r) {
		q.work = float64(r.PromptTokens - max(r.CachedTokens, 0) + r.HiddenTokens)
	}
	if figure.HasGaps(r) {
		var longest, from time.Duration
		for i, at := range r.Chunks[1:] {
			if at-r.Chunks[i] > longest {
				longest = at - r.Chunks[i]
				from = r.Chunks[i]
			}
		}
		if longest > 0 {
			q.Gap = longest.Seconds()
			q.GapAt = late + from.Seconds()
		}
	}

	s.Requests = append(s.Requests, q)
	s.From = min(s.From, q.Due)
	s.To = max(s.To, q.Due+q.End)

	spoilt := figure.IsWithheld(withheld, "pass_tok_s", r)
	s.spread(sent, q.Due+q.End, width, func(b *Bin, share float64) {
		b.Busy += share * r.E2E.Seconds()
		b.Withheld = b.Withheld || spoilt
	})
	if r.Status == record.OK && r.CompletionTokens > 0 {
		s.addTokens(r, width)
	}
}

// addTokens counts hidden reasoning with the first chunk. Chunks that end in one bin are added together.
func (s *Span) addTokens(r *record.Record, width float64) {
	sent := r.Start.Seconds()
	add := func(from, to, tokens float64) {
		s.spread(from, to, width, func(b *Bin, share float64) { b.Tokens += share * tokens })
	}

	shares, ok := figure.SharesOf(r)
	if !ok || figure.IsBurst(r) {
		add(sent, sent+r.E2E.Seconds(), float64(r.CompletionTokens))
		return
	}

	at := func(chunk int) float64 { return sent + r.Chunks[chunk].Seconds() }
	add(sent, at(0), float64(r.CompletionTokens)-shares.Sum(1, len(r.Chunks)))
	for from := 1; from < len(r.Chunks); {
		edge := (math.Floor(at(from-1)/width) + 1) * width
		to := from + 1
		for to < len(r.Chunks) && at(to) <= edge {
			to++
		}
		add(at(from-1), at(to-1), shares.Sum(from, to))
		from = to
	}
}

// spread calls add with each bin that a stretch of time touches, and the share of it that lies there.
func (s *Span) spread(from, to, width float64, add func(b *Bin, share float64)) {
	first := int(from / width)
	last := min(int(to/width), first+4*mostBins)
	for i := first; i <= last; i++ {
		b := s.bins[i]
		if b == nil {
			b = &Bin{From: float64(i) * width, To: float64(i+1) * width}
			s.bins[i] = b
		}

		if first == last {
			add(b, 1)
		} else {
			add(b, (min(to, b.To)-max(from, b.From))/(to-from))
		}
	}
}

// place moves the span from the clock of its records, so that it begins at from.
func (s *Span) place(from float64, repetitions []result.Repetition) {
	s.shift = from - s.From
	s.From = from
	s.To += s.shift
	for i := range s.Requests {
		s.Requests[i].Due += s.shift
	}
	slices.SortFunc(s.Requests, func(a, b Request) int { return cmp.Compare(a.Due, b.Due) })

	for _, r := range repetitions {
		for _, w := range r.Windows {
			if r.Repetition == s.Repetition && w.Attempt == s.Attempt {
				s.Steady = append(s.Steady, [2]float64{s.At(w.FromMS / 1000), s.At(w.ToMS / 1000)})
			}
		}
	}
}

// Bins returns the span's bins in order, those in which nothing was open too. A sliver at
// either end is joined to its neighbour, since a rate over it would be mostly chance.
func (s *Span) Bins(width float64) (bins []Bin) {
	first := int(math.Floor((s.From - s.shift) / width))
	for i := first; s.At(float64(i)*width) < s.To && i <= first+4*mostBins; i++ {
		b := *cmp.Or(s.bins[i], &Bin{})
		b.From = max(s.At(float64(i)*width), s.From)
		b.To = min(s.At(float64(i+1)*width), s.To)

		if n := len(bins); n > 0 && min(b.To-b.From, bins[n-1].To-bins[n-1].From) < width/2 {
			before := bins[n-1]
			bins[n-1] = Bin{before.From, b.To, before.Tokens + b.Tokens, before.Busy + b.Busy, before.Withheld || b.Withheld}
		} else if b.To > b.From {
			bins = append(bins, b)
		}
	}
	return bins
}

// DueIn returns the requests that fell due in a bin.
func (s *Span) DueIn(b Bin) []Request {
	place := func(t float64) int {
		i, _ := slices.BinarySearchFunc(s.Requests, t, func(q Request, t float64) int { return cmp.Compare(q.Due, t) })
		return i
	}
	if b.From <= s.From {
		return s.Requests[:place(b.To)]
	}
	return s.Requests[place(b.From):place(b.To)]
}
