package derive

import (
	"cmp"
	"encoding/json"
	"math"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/figure"
	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/record"
)

const (
	// A trial sends for so many times as long as a request or a session took in the one before,
	// so that its load is full for most of it. Half as many of its own must fit in.
	wavesInClosedLoop = 3
	wavesInOpenLoop   = 6
	// deviations is how far chance is taken to move a count of arrivals.
	deviations = 4
	// mostExact is the count of arrivals past which chance moves it by too little to undo.
	mostExact = 1e6
)

// Trial is a measurement of one repetition, at one load.
type Trial struct {
	// Job sends it, as the repetition that has its number.
	Job  *steps.Job
	Load float64
	// A closed loop begins so many Sessions, and sends so many Requests, even if its duration is over.
	Sessions, Requests int
	// rate is how many requests or sessions fall due a second. It is zero in a closed loop.
	rate float64
	// climbs says that it need not be long enough to prove a percentile.
	climbs bool
}

// Number is from 1.
func (t *Trial) Number() int { return t.Job.Repetition }

func (t *Trial) measure() *plan.Measure  { return t.Job.Step.Sends() }
func (t *Trial) slo() *plan.SLO          { return t.measure().Search.SLO }
func (t *Trial) duration() time.Duration { return time.Duration(t.measure().Duration) }
func (t *Trial) isClosed() bool          { return t.measure().Search.Vary == plan.VaryConcurrency }

// slots is the concurrency of a closed loop, or zero.
func (t *Trial) slots() int {
	if !t.isClosed() {
		return 0
	}
	return t.measure().Concurrency
}

// planned is how many requests or sessions fall due in an open loop, or zero.
func (t *Trial) planned() float64 { return float64(t.rate * figure.Seconds(t.duration())) }

func (t *Trial) waves() float64 {
	if t.isClosed() {
		return wavesInClosedLoop
	}
	return wavesInOpenLoop
}

// pace is what is known of a workload before a trial.
type pace struct {
	// wave is how long a request or a session took in the last trial that did not fail, and
	// turns how many requests it made. Both are zero at first.
	wave  time.Duration
	turns float64
	// lap is nil unless a trace's speed is varied.
	lap *lap
}

// newTrial sizes the trial with the given number.
func newTrial(search *steps.Job, number int, load float64, climbs bool, known pace) *Trial {
	m := search.Step.Sends().At(load)
	t := &Trial{Job: repetitionsOf(search, m, []int{number}), Load: load, Requests: 1, rate: m.Rate, climbs: climbs}
	t.Job.Repetition = number
	t.Sessions = wavesInClosedLoop * t.slots()
	if !climbs {
		t.Requests = t.slo().Needs()
	}
	if known.lap != nil {
		t.rate = known.lap.rate(load)
	}

	seconds := t.waves() * figure.Seconds(known.wave)
	if t.rate > 0 && !climbs {
		arrivals := float64(t.Requests) / max(known.turns, 1)
		seconds = max(seconds, (arrivals+float64(deviations*math.Sqrt(arrivals)))/t.rate)
	}

	const longest = 1e6 // Seconds, which keeps an absurd rate from overflowing.
	least := time.Duration(math.Ceil(min(seconds, longest)*1e3)) * time.Millisecond
	least = max(least, cmp.Or(time.Duration(m.Duration), leastReplay))
	if known.lap != nil {
		least = known.lap.whole(least, load)
	}
	m.Duration = plan.Duration(least)

	// A trial is credited with its load, so luck must not make that lighter or heavier.
	if n := math.Ceil(t.planned()); m.Rate > 0 && m.Arrival == "poisson" && n <= mostExact {
		m.Rate = workload.RateFor(m, number, int(n))
	}
	return t
}

// anyFailures lets a trial end with failed requests, which its objective then judges.
var anyFailures = []*plan.Call{{Name: "complete", Params: json.RawMessage(`{"max_failed_share": 1}`)}}

// repetitionsOf returns the job of a measurement m that has only some of a search's trials,
// which must be in order. A request is never tried again in it, since one that a
// server turns away for its load has failed.
func repetitionsOf(search *steps.Job, m *plan.Measure, trials []int) *steps.Job {
	m.Repetitions = trials[len(trials)-1]
	m.Retry = plan.RetryNever

	job := *search
	job.Step = &plan.Step{Kind: plan.KindMeasure, Body: m}
	job.Only = trials
	job.Live = anyFailures
	job.Digest = nil
	return &job
}

// upTo returns a job as one of its attempts had it, with the given duration.
func upTo(job *steps.Job, attempt int, duration time.Duration) *steps.Job {
	m := *job.Step.Sends()
	m.Duration = plan.Duration(duration)

	then := *job
	then.Step = &plan.Step{Kind: job.Step.Kind, Body: &m}
	then.Inherited = []record.Folder{}
	for _, folder := range job.Set().Folders {
		if folder.Attempt == attempt {
			then.Attempt = folder.Attempt
			then.Dir = folder.Dir
			break
		}
		then.Inherited = append(then.Inherited, folder)
	}
	return &then
}
