package derive

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/dsl/plan/params"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/internal/derivetest"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

type (
	want     = derivetest.Want
	contains = derivetest.Contains
)

const (
	ms = time.Millisecond
	// The lab's server has so many slots, and a request takes one for service.
	labSlots = 5
	service  = 100 * ms
	labRows  = 1000
)

// lab plays a search's trials on a server with exact times, and stores them as observing would.
type lab struct {
	t       *testing.T
	job     *steps.Job
	records []record.Record
	spans   []workload.Span
	means   result.CacheMeans
	// meddle may change each record before the referee sees it.
	meddle func(*Trial, *record.Record, *workload.Span)
	// readings are those of the server's GPU.
	readings []byte
}

func newLab(t *testing.T, vary string, low, high float64) *lab {
	m := searchOf(vary, low, high)
	m.Search.SLO = &plan.SLO{TTFT: params.Bounds{"p99": 100}}
	m.Suite = &plan.Suite{File: &plan.Source{}}
	m.Duration = plan.Duration(time.Second)
	m.API = plan.APIChat
	return &lab{t: t, job: &steps.Job{Attempt: 1, Step: &plan.Step{Kind: plan.KindSearch, Body: m}}, means: result.CacheSalt}
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// store writes the records into a new folder.
func (l *lab) store() {
	l.job.Dir = l.t.TempDir()
	w, err := record.NewWriter(l.job.Dir)
	l.must(err)
	for i := range l.records {
		l.must(w.Write(&l.records[i]))
	}
	observed := workload.Observed{Plan: workload.Plan{SuiteSize: labRows, Rows: labRows, LapMark: "#"}, CacheMeans: l.means, Spans: l.spans}
	l.must(errors.Join(w.Close(), observed.Write(l.job.Dir), os.WriteFile(filepath.Join(l.job.Dir, steps.GPUFile), l.readings, 0o644)))
}

// play runs the search to its end, or for so many trials.
func (l *lab) play(trials int) *lab {
	for range trials {
		l.store()
		trial, err := Open(l.job).Next()
		l.must(err)
		if trial == nil {
			return l
		}
		l.send(trial)
	}
	l.store()
	return l
}

func (l *lab) send(t *Trial) {
	span := workload.Span{Repetition: t.Number(), Complete: true, Peak: t.slots(), Cores: 1, WallUS: 1e6}
	referee := NewReferee(t)
	var ends []time.Duration
	stop := time.Hour
	for i := 0; ; i++ {
		r := record.New(strconv.Itoa(i))
		r.Start = 0
		if !t.isClosed() {
			r.Start = time.Duration(float64(i)/t.Load*1e6) * time.Microsecond
		} else if i >= t.slots() {
			r.Start = ends[i-t.slots()]
		}
		if r.Start >= t.duration() && i >= max(t.Sessions, t.Requests) || r.Start > stop {
			break
		}

		served := r.Start
		if i >= labSlots {
			served = max(served, ends[i-labSlots])
		}
		ends = append(ends, served+service)
		r.Repetition = t.Number()
		r.Attempt = l.job.Attempt
		r.E2E = served + service - r.Start
		r.TTFT = r.E2E - service/2
		r.Chunks = []time.Duration{r.TTFT, r.TTFT + service/4, r.E2E}
		r.CompletionTokens = 3
		if l.meddle != nil {
			l.meddle(t, &r, &span)
		}

		l.records = append(l.records, r)
		if referee.Hopeless(&r) {
			stop = min(stop, r.Start+r.E2E)
		}
	}
	l.spans = append(l.spans, span)
}

func (l *lab) audit(job *steps.Job, out steps.Output) error { return Audit(l.t.Context(), job, out) }

func (l *lab) result() derivetest.Result {
	l.t.Helper()
	return derivetest.Run(l.t, l.audit, l.job).Conforms("result/measure")
}

func TestTheAnswerIsSummedUpFromItsOwnTrials(t *testing.T) {
	newLab(t, plan.VaryConcurrency, 1, 16).play(MaxTrials).result().Has(want{
		"outcome": "found", "best": 5, "fails_at": 6, "reason": contains("it fails at 6: ttft_ms.p99 is over 100"),
		"trials/0/verdict": "short", "trials/0/requests": 10, "trials/3/load": 8, "trials/3/ended_early": true,
		"trials/5/load": 5, "trials/5/requests": 100, "trials/5/limits/0/value": 50,
		"requests": 200, "missing": 0, "repetitions/0/repetition": 6, "repetitions/1/repetition": 7,
		"occupancy/requested_cap": 5, "requests_per_s": derivetest.Near{Value: 50, Within: 0.5},
	})
}

func TestOverloadFailsARateThatNoLatencyLimits(t *testing.T) {
	l := newLab(t, plan.VaryRate, 20, 80)
	l.job.Step.Searches().SLO = &plan.SLO{}
	l.job.Step.Sends().Duration = plan.Duration(8 * time.Second)
	l.job.Step.Searches().Precision = 0.2
	l.play(MaxTrials).result().Has(want{"best": 47.6, "fails_at": 56.6, "reason": contains("overloaded"), "offered_per_s": derivetest.Near{Value: 47.6, Within: 0.1}})
}

func TestALowRateIsGivenTheTimeToProveItsPercentile(t *testing.T) {
	newLab(t, plan.VaryRate, 1, 2).play(MaxTrials).result().Has(want{
		"outcome": "highest_holds", "best": 2, "fails_at": nil, "trials/0/requests": 1, "trials/1/requests": 140,
	})
}

func TestATrialAtARandomRateOffersItsLoad(t *testing.T) {
	l := newLab(t, plan.VaryRate, 20, 80)
	l.job.Step.Sends().Arrival = "poisson"
	for number := 1; number <= 50; number++ {
		trial := newTrial(l.job, number, 35, false, pace{})
		due := &dueWithin{trial.duration(), 0}
		workload.LoadOf(trial.measure(), 0).Drive(due, number)
		if planned := 35 * trial.duration().Seconds(); math.Abs(due.count-planned) > 1.01 {
			t.Errorf("trial %d has %v arrivals of %v", number, due.count, planned)
		}
	}
}

// dueWithin counts the arrivals of a duration.
type dueWithin struct {
	duration time.Duration
	count    float64
}

func (*dueWithin) Closed(int) {}

func (d *dueWithin) Open(due workload.Schedule, _ int) {
	for due(workload.Position{}) < d.duration {
		d.count++
	}
}

func TestASearchSaysWhyItHasNoSureAnswer(t *testing.T) {
	t.Run("the lowest load fails", func(t *testing.T) {
		l := newLab(t, plan.VaryConcurrency, 1, 16)
		l.meddle = func(_ *Trial, r *record.Record, _ *workload.Span) {
			r.Status = record.Error
			r.Error = "HTTP 400: too long"
		}
		l.play(MaxTrials).result().Has(want{"outcome": "lowest_fails", "best": nil, "fails_at": 1, "requests": 0, "reason": contains("too long")})
	})

	t.Run("the client stalls", func(t *testing.T) {
		l := newLab(t, plan.VaryConcurrency, 1, 16)
		l.meddle = func(t *Trial, _ *record.Record, span *workload.Span) {
			if t.Load > 2 {
				span.StallMaxUS = 300e3
				span.StallTotalUS = 900e3
			}
		}
		l.play(MaxTrials).result().Has(want{"outcome": "client_limit", "best": 2, "fails_at": nil, "reason": contains("the client stalled")})
	})

	t.Run("a cache may help unseen", func(t *testing.T) {
		l := newLab(t, plan.VaryConcurrency, 1, 16)
		l.means = result.CacheUnguarded
		l.play(MaxTrials).result().Has(want{"outcome": "unjudged", "best": nil, "reason": contains("synthetic")})
	})
}

func TestAnotherProcessOnTheGPUSetsNoLimit(t *testing.T) {
	// In the trials that it shares, the other process makes every first token late.
	search := func(shares func(trial int) bool) derivetest.Result {
		l := newLab(t, plan.VaryConcurrency, 1, 16)
		l.job.Step.Searches().SLO.TTFT["p99"] = 60
		l.job.Served = &plan.Serve{Container: plan.Container{GPUs: 1}}
		l.meddle = func(trial *Trial, r *record.Record, span *workload.Span) {
			others := 0
			if shares(trial.Number()) {
				others = 1
				r.TTFT += 20 * ms
				r.Chunks[0] = r.TTFT
			}
			if span.GPUBytes[1] == 0 {
				span.GPUBytes[0] = int64(len(l.readings))
				l.readings = fmt.Appendf(l.readings, `{"device":"nvidia.com/gpu=0","memory_mib":9000,"utilization":90,"others":%d}`+"\n", others)
				span.GPUBytes[1] = int64(len(l.readings))
			}
		}
		return l.play(MaxTrials).result()
	}

	search(func(trial int) bool { return trial == 6 }).Has(want{
		"outcome": "found", "best": 5, "fails_at": 6, "trials/5/load": 5, "trials/5/verdict": "unjudged",
	})
	search(func(trial int) bool { return trial > 2 }).Has(want{
		"outcome": "unjudged", "best": nil, "fails_at": nil, "reason": contains("1 other process(es) computed"),
	})
}

// cutOff ends the attempt in the middle of its last trial, and begins another.
func (l *lab) cutOff(errorKind string) {
	last := &l.records[len(l.records)-1]
	last.Status = record.Error
	last.Error = "cut off"
	last.ErrorKind = errorKind
	l.spans = l.spans[:len(l.spans)-1]
	l.store()

	l.job.Inherited = append(l.job.Inherited, record.Folder{Attempt: l.job.Attempt, Dir: l.job.Dir})
	l.job.Attempt++
	l.records = nil
	l.spans = nil
}

func TestATrialIsSentAgainUnlessTheServerWentDownUnderItTwice(t *testing.T) {
	l := newLab(t, plan.VaryConcurrency, 1, 4)
	l.play(3).cutOff(record.Lost)
	l.play(MaxTrials).result().Has(want{"outcome": "highest_holds", "trials/2/requests": 100})

	l = newLab(t, plan.VaryConcurrency, 1, 4)
	l.play(3).cutOff(record.Lost)
	l.play(1).cutOff(record.Lost)
	l.play(MaxTrials).result().Has(want{"best": 3, "fails_at": 4, "reason": contains("went down")})
}

func TestAnInterruptionGivesAFailedTrialNoSecondTry(t *testing.T) {
	l := newLab(t, plan.VaryConcurrency, 1, 4)
	l.meddle = func(t *Trial, r *record.Record, _ *workload.Span) {
		if t.Number() == 3 && r.Attempt == 1 {
			r.E2E += time.Minute
			r.TTFT += time.Minute
		}
	}
	l.play(3).cutOff("")
	l.play(MaxTrials).result().Has(want{"trials/2/verdict": "failed", "fails_at": 4})
}

// renumber gives each trial the number that to returns, and drops it for zero.
func (l *lab) renumber(to func(int) int) {
	for i := range l.records {
		l.records[i].Repetition = to(l.records[i].Repetition)
	}
	for i := range l.spans {
		l.spans[i].Repetition = to(l.spans[i].Repetition)
		l.spans[i].Peak = 0
	}
	l.records = slices.DeleteFunc(l.records, func(r record.Record) bool { return r.Repetition == 0 })
	slices.SortStableFunc(l.records, func(a, b record.Record) int { return a.Repetition - b.Repetition })
}

func TestForgedTrialsFailTheAudit(t *testing.T) {
	honest := newLab(t, plan.VaryConcurrency, 1, 16).play(MaxTrials) // 1 2 4 8 6 5 5
	order := func(numbers ...int) func(*lab) {
		return func(l *lab) { l.renumber(func(n int) int { return slices.Index(numbers, n) + 1 }) }
	}
	keep := func(wanted func(record.Record) bool) func(*lab) {
		return func(l *lab) {
			l.records = slices.DeleteFunc(l.records, func(r record.Record) bool { return !wanted(r) })
		}
	}

	for name, c := range map[string]struct {
		forge func(*lab)
		want  string
	}{
		"the failure is dropped":           {order(1, 2, 3, 4, 6, 7), "absent or unfinished"},
		"the repeat is dropped":            {order(1, 2, 3, 4, 5, 6), "trial 7, at 5: the trials before it ask for it"},
		"a trial stands for a higher load": {order(1, 2, 3, 4, 6, 5, 7), "trial"},
		"two are swapped":                  {order(1, 2, 4, 3, 5, 6, 7), "more requests open at once"},
		"the end of the repeat is dropped": {keep(func(r record.Record) bool { return r.Repetition < 7 || r.Start < 500*ms }), "trial 8"},
		"one is added": {func(l *lab) {
			l.records = append(l.records, l.records[0])
			l.records[len(l.records)-1].Repetition = 8
		}, "the search ended with trial 7"},
		"they are out of order": {func(l *lab) { slices.Reverse(l.records) }, "was sent after trial"},
		"a slow request is called abandoned": {func(l *lab) {
			last := &l.records[len(l.records)-1]
			last.Status = record.Error
			last.Error = "abandoned"
			last.ErrorKind = record.Abandoned
		}, "could still hold"},
	} {
		l := newLab(t, plan.VaryConcurrency, 1, 16)
		l.records = slices.Clone(honest.records)
		l.spans = slices.Clone(honest.spans)
		c.forge(l)
		l.store()

		err := l.audit(l.job, derivetest.Dir(t.TempDir()))
		if !errors.Is(err, steps.ErrMismatch) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want a mismatch with %q", name, err, c.want)
		}
	}
}

func TestATraceIsReplayedInWholeLaps(t *testing.T) {
	l := &lap{period: 8 * time.Second, rows: 4, times: []time.Duration{0, time.Second, 2 * time.Second, 6 * time.Second}}
	for speed, laps := range map[float64]int{0.1: 1, 1: 4, 2: 8} {
		for _, duration := range []time.Duration{0, 29 * time.Second} {
			m := searchOf(plan.VarySpeed, 0.1, 3)
			m.Suite = &plan.Suite{Trace: new(plan.Trace)}
			m.Duration = plan.Duration(duration)
			trial := newTrial(&steps.Job{Step: &plan.Step{Kind: plan.KindSearch, Body: m}}, 1, speed, true, pace{lap: l})
			if due := l.dueBy(trial.duration(), speed); due != laps*l.rows {
				t.Errorf("at a speed of %g for %v, %d rows fall due, and not those of %d laps", speed, duration, due, laps)
			}
		}
	}
	if due := l.dueBy(5*time.Second, 2); due != 6 {
		t.Errorf("%d rows fall due in ten recorded seconds", due)
	}
}
