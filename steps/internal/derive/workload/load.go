package workload

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps/figure"
	"github.com/study-tool/study/steps/internal/derive/draw"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/suite"
)

// Load is one way of making load. It decides when each session begins, where a lone
// request is a session of one turn, and holds records to that.
type Load interface {
	// Drive has d send one queue of a repetition.
	Drive(d Driver, repetition int)
	// Audit returns a test of one attempt's records of a repetition.
	Audit(repetition int) TimeAudit
}

// Driver sends a queue, and returns once every session has ended.
type Driver interface {
	// Closed keeps so many sessions open.
	Closed(sessions int)
	// Open begins each session when it is due, or once fewer than limit are open. Zero is no limit.
	Open(due Schedule, limit int)
}

// Position says where a session stands in its queue.
type Position struct {
	// Place counts the sessions before it, those of earlier laps too. It is negative if that is unknown.
	Place, Lap int
	// Row is its first. An audit may lack it.
	Row *suite.Row
}

// Schedule returns how long after the first session one is due. It is asked about each in turn.
type Schedule func(Position) time.Duration

// TimeAudit is shown each record that has its times, in the order in which they were written.
type TimeAudit interface {
	See(r *record.Record, at Position) error
	End() error
}

// LoadOf returns the load of a step's [Settings]. period is its trace's, if it has one.
func LoadOf(m *plan.Measure, period time.Duration) Load {
	switch {
	case m.Replays():
		return replay{speed: m.Suite.Trace.Speed, period: period, limit: m.Concurrency}
	case m.Rate > 0:
		return atRate{m}
	}
	return closedLoop{m.Concurrency}
}

// closedLoop begins a session whenever one ends.
type closedLoop struct{ sessions int }

func (l closedLoop) Drive(d Driver, _ int) { d.Closed(l.sessions) }
func (l closedLoop) Audit(int) TimeAudit   { return &overlap{limit: l.sessions} }

// atRate begins so many sessions a second, evenly or by chance.
type atRate struct{ *plan.Measure }

func (l atRate) Drive(d Driver, repetition int) { d.Open(l.schedule(repetition), l.Concurrency) }

func (l atRate) schedule(repetition int) Schedule {
	random := rand.NewPCG(uint64(l.Seed), uint64(repetition))
	gaps := 0.0
	return func(Position) time.Duration {
		due := clamp(gaps / l.Rate * 1e9)
		if l.Arrival == "poisson" {
			gaps += draw.Exponential(random)
		} else {
			gaps++
		}
		return due
	}
}

// RateFor returns the rate to set so that a repetition's first n arrivals, with their gaps, come at
// exactly the rate of m. Chance would otherwise put them off it by 1/√n.
func RateFor(m *plan.Measure, repetition, n int) float64 {
	next := atRate{m}.schedule(repetition)
	for range n {
		next(Position{})
	}
	return float64(m.Rate*m.Rate) * figure.Seconds(next(Position{})) / float64(n)
}

func (l atRate) Audit(repetition int) TimeAudit {
	next := l.schedule(repetition)
	var times []time.Duration
	return &punctuality{overlap: overlap{limit: l.Concurrency}, due: func(at Position) (time.Duration, bool) {
		if at.Place < 0 {
			return 0, false
		}
		for len(times) <= at.Place {
			times = append(times, next(at))
		}
		return times[at.Place], true
	}}
}

// replay sends each row at its trace's time.
type replay struct {
	speed  float64
	period time.Duration
	limit  int
}

func (l replay) Drive(d Driver, _ int) { d.Open(l.due, l.limit) }

func (l replay) due(at Position) time.Duration {
	return clamp((float64(float64(at.Lap-1)*float64(l.period)) + float64(at.Row.At)) / l.speed)
}

func (l replay) Audit(int) TimeAudit {
	return &punctuality{overlap: overlap{limit: l.limit}, due: func(at Position) (time.Duration, bool) {
		if at.Row == nil {
			return 0, false
		}
		return l.due(at), true
	}}
}

// clamp keeps a time, in nanoseconds, from overflowing when another is added to it.
func clamp(ns float64) time.Duration { return time.Duration(min(math.Round(ns), 1<<61)) }

// clockSlack allows for times that are rounded, or taken by two clocks.
const clockSlack = time.Millisecond

// overlap checks that no more requests were open than a limit, on average. Zero is none.
type overlap struct {
	limit    int
	from, to time.Duration
	seconds  float64
	requests int
}

func (o *overlap) See(r *record.Record, _ Position) error {
	if r.Status != record.OK {
		return nil
	}
	if o.requests == 0 {
		o.from = r.Start
	}
	o.from = min(o.from, r.Start)
	o.to = max(o.to, r.Start+r.E2E)
	o.seconds += r.E2E.Seconds()
	o.requests++
	return nil
}

func (o *overlap) End() error {
	room := float64(1.05*(o.to-o.from).Seconds()*float64(o.limit)) + float64(clockSlack.Seconds()*float64(o.requests))
	if o.limit > 0 && o.seconds > room {
		return mismatch("their times have more requests open at once than its concurrency of %d", o.limit)
	}
	return nil
}

// punctuality checks that each session fell due when its schedule says, so that no lateness is hidden.
type punctuality struct {
	overlap
	due func(Position) (time.Duration, bool)
	// origin is when the schedule began, by the record with the id witness.
	origin  time.Duration
	witness string
}

func (p *punctuality) See(r *record.Record, at Position) error {
	if due, known := p.due(at); known && r.Turn <= 1 {
		origin := r.Start - r.Late - due
		if p.witness == "" {
			p.origin = origin
			p.witness = r.ID
		}
		if off := (origin - p.origin).Abs(); off > clockSlack {
			return mismatch("%.80q and %.80q fell due %v further apart or nearer than their schedule has them", r.ID, p.witness, off)
		}
	}
	return p.overlap.See(r, at)
}
