package derive

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/result"
)

func TestSteadyRateWhenLengthsVaryEightfold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	lengths := map[string]struct {
		of   func(int) int
		mean float64
	}{
		"one in eight": {func(row int) int { return 32 + 224*(row%8/7) }, 60},
		"in steps":     {func(row int) int { return 32 * (1 + row%8) }, 144},
		"drawn":        {func(int) int { return 32 + random.IntN(225) }, 144},
	}

	for name, length := range lengths {
		for _, whole := range []bool{false, true} {
			for _, rows := range []int{0, 48, 70, 200} {
				s := server{ttft: 40 * ms, gap: 10 * ms, length: length.of, whole: whole}
				m := plan.Measure{Concurrency: 16}
				if rows == 0 {
					m.Duration = plan.Duration(5 * time.Second)
				}

				out := simulate(t, s, m, rows, nil)
				replies := 16 / (0.03 + 0.01*length.mean)
				what := fmt.Sprintf("%s, %d rows, whole %t: ", name, rows, whole)
				near(t, what+"output_tok_s", out.OutputTokS, replies*length.mean, 0.03)
				if name != "drawn" {
					near(t, what+"requests_per_s", out.RequestsPerS, replies, 0.04)
				}
				if *out.PassTokS > 0.96**out.OutputTokS {
					t.Errorf("%spass_tok_s is %.0f, as if there had been no drain", what, *out.PassTokS)
				}
			}
		}
	}
}

func TestSlotsInStepGiveTheirRateWhateverThePromptCosts(t *testing.T) {
	for _, whole := range []bool{false, true} {
		for _, tokens := range []int{1, 21} {
			for _, rows := range []int{17, 24, 28, 64} {
				s := server{ttft: 800 * ms, gap: 10 * ms, length: fixed(tokens), whole: whole}
				out := simulate(t, s, plan.Measure{Concurrency: 8}, rows, nil)
				replies := 8 / (0.79 + 0.01*float64(tokens))
				near(t, fmt.Sprintf("%d rows of %d tokens, whole %t", rows, tokens, whole), out.OutputTokS, replies*float64(tokens), 0.005)
			}
		}

		queueing := server{slots: 4, ttft: 100 * ms, gap: 10 * ms, length: fixed(41), whole: whole}
		near(t, "behind a queue", simulate(t, queueing, plan.Measure{Concurrency: 16}, 64, nil).RequestsPerS, 8, 0.01)
	}
}

func TestAShortPassHasOnlyItsOwnRate(t *testing.T) {
	s := server{ttft: 100 * ms, gap: 10 * ms, length: fixed(41)}
	out := simulate(t, s, plan.Measure{Concurrency: 8}, 12, nil)
	near(t, "pass_tok_s", out.PassTokS, 12*41, 1e-9)
	_, shown, label := out.Summary().ShownRates()
	if out.OutputTokS != nil || out.Withheld.Why("output_tok_s").Code != result.UnsteadyWaves || shown != out.PassTokS || label != "whole pass" {
		t.Errorf("with no window: %+v, %v, shown as %q", out.Throughput, out.Withheld, label)
	}

	near(t, "one at a time", simulate(t, s, plan.Measure{Concurrency: 1}, 2, nil).OutputTokS, 82, 1e-9)
}

func TestRateBelowCapacityIsTheOfferedOne(t *testing.T) {
	for _, whole := range []bool{false, true} {
		s := server{ttft: 100 * ms, gap: 10 * ms, length: func(row int) int { return 32 * (1 + row%8) }, whole: whole}
		out := simulate(t, s, plan.Measure{Rate: 20}, 200, nil)
		near(t, "offered_per_s", out.OfferedPerS, 20, 1e-9)
		near(t, "requests_per_s", out.RequestsPerS, 20, 0.02)
		near(t, "output_tok_s", out.OutputTokS, 20*144, 0.02)
	}
}

func TestAFewRequestsAtARateGiveThatRate(t *testing.T) {
	s := server{ttft: 20 * ms, gap: 2 * ms, length: fixed(50)}
	for _, rows := range []int{3, 6, 20} {
		near(t, fmt.Sprint(rows, " rows"), simulate(t, s, plan.Measure{Rate: 1}, rows, nil).OutputTokS, 50, 0.005)
	}
}

// Two bursts lie 3 s apart, so that a window from the end of the first would hold next to nothing.
func TestATraceIsRatedWhole(t *testing.T) {
	for _, gap := range []time.Duration{ms, 10 * ms} {
		records, _ := send(server{ttft: 20 * ms, gap: gap, length: fixed(50)}, plan.Measure{Rate: 1000}, 41, nil)
		records[40].Start = 3 * time.Second

		m := plan.Measure{Suite: &plan.Suite{Trace: &plan.Trace{Speed: 1}}}
		out := judged(t, m, records, workload.Span{})
		near(t, "output_tok_s", out.OutputTokS, 41*50/(3+records[40].E2E.Seconds()), 1e-9)
	}
}

func TestHiddenReasoningCountsInTheRate(t *testing.T) {
	m := plan.Measure{Concurrency: 4}
	records, _ := send(server{ttft: 410 * ms, gap: 10 * ms, length: func(row int) int { return 5 + row%7 }}, m, 40, nil)
	for i := range records {
		records[i].ReasoningTokens = 40
		records[i].CountReasoning(-1)
	}
	near(t, "output_tok_s", judged(t, m, records, workload.Span{}).OutputTokS, 400, 0.01)
}

func TestTheWindowEndsWhereWithheldLapsBegin(t *testing.T) {
	for _, slots := range []int{1, 4} {
		m := plan.Measure{Concurrency: slots, Suite: new(plan.Suite)}
		slow, _ := send(server{ttft: 600 * ms, gap: 10 * ms, length: fixed(41)}, m, 16, nil)
		cached, _ := send(server{ttft: 10 * ms, gap: 10 * ms, length: fixed(41)}, m, 64, nil)
		for i := range cached {
			cached[i].ID += "#2"
			cached[i].Start += slow[15].Start + slow[15].E2E
		}

		sum := newTally(&m)
		sum.lapMark = "#"
		for _, r := range append(slow, cached...) {
			if err := sum.add(&r, true); err != nil {
				t.Fatal(err)
			}
		}
		out := sum.result(&workload.Plan{Rows: 16})
		out.Withheld = result.Withholdings{{Figures: result.RateFigures, Only: result.LaterLaps, LapMark: "#"}}
		sum.judge(out)

		near(t, "the first lap's requests_per_s", out.RequestsPerS, float64(slots), 0.01)
		if out.PassTokS != nil {
			t.Errorf("pass_tok_s is %.0f, with the later laps in it", *out.PassTokS)
		}
	}
}

func TestAnInterruptionLeavesTheSteadyRateAsItWas(t *testing.T) {
	m := plan.Measure{Concurrency: 8, Suite: new(plan.Suite)}
	s := server{ttft: 10 * ms, gap: 10 * ms, length: func(row int) int { return 25 + 175*(row%4/3) }}
	records, _ := send(s, m, 200, nil)

	sum := newTally(&m)
	for _, r := range records {
		if r.Start+r.E2E > 6*time.Second {
			r.Attempt = 2
			r.Start = 0
		}
		if r.Attempt == 1 || r.ID == "199" {
			if err := sum.add(&r, true); err != nil {
				t.Fatal(err)
			}
		}
	}
	out := sum.result(&workload.Plan{Rows: 200})
	sum.judge(out)
	near(t, "output_tok_s", out.OutputTokS, 800, 0.005)
}
