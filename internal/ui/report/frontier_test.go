package report

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/bundle/timeline"
	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/internal/ui/report/plot"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

func keyNames(f plot.Figure) (names []string) {
	for _, key := range f.Legend {
		names = append(names, key.Name)
	}
	return names
}

func TestAFrontierHasALineForEachServerAndOnlySoundPoints(t *testing.T) {
	f := &frontier{workload: "chat"}
	add := func(id, server string, users int, requests int64, throughput *float64) {
		m := &measurement{id: id, plan: &plan.Measure{Server: server, Concurrency: users}, StepSummary: &result.StepSummary{OutputTokS: throughput}}
		m.TTFT = &result.Figure{Distribution: result.Distribution{N: requests, P99: new(10.0 * float64(users))}}
		m.Decode = &result.Figure{Distribution: result.Distribution{N: requests, Median: new(100 / float64(users))}}
		m.SLO = &result.SLO{Held: true, Limits: []result.Limit{{Metric: "ttft_ms.p99", Limit: 50, Held: true}, {Metric: "tpot_ms.p99", Limit: 40, Held: true}}}
		f.add(m)
		f.addLimits(m)
	}
	add("few", "old", 1, 99, new(100.0))
	add("old-4", "old", 4, 100, new(300.0))
	add("withheld", "old", 8, 100, nil)
	trial := func(load float64, verdict result.TrialVerdict) result.SearchTrial {
		return result.SearchTrial{Trial: int(load), Load: load, Verdict: verdict, OutputTokS: new(90 * load), DecodeTokS: new(90.0),
			Limits: []result.Limit{{Metric: "ttft_ms.p99", Limit: 50, Value: new(10 * load)}, {Metric: result.FailedShare}}}
	}
	f.addTrials(&measurement{id: "best"}, "new", &result.Search{Vary: plan.VaryConcurrency, Trials: []result.SearchTrial{
		trial(2, result.TrialHeld), trial(6, result.TrialFailed), trial(9, result.TrialClient),
	}})

	for metric, want := range map[string]struct {
		keys    []string
		dots    int
		missing string
	}{
		perUser:       {[]string{"old", "new", "limit on the p99, 40 ms a token"}, 3, ": withheld, trial 9 of best."},
		"ttft_ms.p99": {[]string{"old", "new", "limit, 50 ms"}, 2, ": few, withheld, trial 9 of best."},
	} {
		chart := f.chart(metric)
		dots := strings.Count(chart.SVG(), `r="4"`) - 1
		if !slices.Equal(keyNames(chart), want.keys) || dots != want.dots || strings.Count(chart.SVG(), `"ring c1"`) != 1 ||
			strings.Count(chart.SVG(), `"mark"`) != 1 || !strings.HasSuffix(chart.Caption, want.missing) {
			t.Errorf("%s: %d dots, %q, %s\n%s", metric, dots, keyNames(chart), chart.Caption, chart.SVG())
		}
	}

	// The trial with the most throughput broke a limit.
	if tile := f.curves[1].best(f, inAll, forEach)[0]; tile.Value != "180" || !strings.Contains(tile.Label, "most throughput within the limits") {
		t.Errorf("the answer is %+v", tile)
	}

	// The heaviest load on the other server gave no throughput, so its most is not known.
	if old := f.curves[0]; old.best(f, inAll, forEach) != nil || old.best(f, forEach, inAll)[0].Value != "100" {
		t.Errorf("the answers are %+v and %+v", old.best(f, inAll, forEach), old.best(f, forEach, inAll))
	}

	const noTail = "No chart of a p99"
	drawn := func() doc {
		return parse(t, string((&page.Page{Sections: []page.Section{frontierSection([]*frontier{f})}}).HTML()))
	}
	drawn().lacks(noTail)
	f.curves = nil
	add("few", "old", 1, 99, new(100.0))
	add("fewer", "old", 2, 12, new(150.0))
	drawn().says("each user's speed", noTail)
}

// twoPasses is a step of two repetitions of ten requests, one a second, each of 50 tokens. A cache helped the second.
func twoPasses(t *testing.T) *course {
	t.Helper()
	dir := t.TempDir()
	w, err := record.NewWriter(dir)
	must(t, err)
	for i := range 20 {
		r := record.New(string(rune('a' + i%10)))
		r.Repetition = 1 + i/10
		r.CompletionTokens = 50
		r.Start = time.Duration(i%10) * time.Second
		r.TTFT = 100 * time.Millisecond
		r.E2E = time.Second
		must(t, w.Write(&r))
	}
	must(t, w.Close())

	own := &result.Measurement{Requests: 20, Throughput: result.Throughput{Seconds: new(20.0)}, Withheld: result.Withholdings{{
		Figures: slices.Concat(result.FirstTokenFigures, result.WholeRequestFigures, result.RateFigures), Repetitions: []int{2}, Reason: result.SamplerFell.With(),
	}}}
	own.Repetitions = []result.Repetition{{Repetition: 2, Windows: []result.Stretch{{Attempt: 1, FromMS: 1000, ToMS: 9000}}}}
	line, err := timeline.Read(record.Folder{Attempt: 1, Dir: dir}.Set(), own)
	must(t, err)
	return &course{Timeline: line, m: &measurement{id: evil, StepSummary: own.Summary()}, outliers: line.Outliers(20)}
}

func TestWhatIsWithheldIsNeverDrawnAsSound(t *testing.T) {
	c := twoPasses(t)
	if got := c.chart("", "").Bands.Each; !slices.Equal(got, [][2]float64{{11, 19}}) {
		t.Errorf("the steady windows are %v", got)
	}
	for _, s := range c.Spans {
		for _, bin := range s.Bins(c.Width) {
			if rate := bin.Tokens / (bin.To - bin.From); rate < 49.999 || rate > 50.001 || bin.Withheld != (s.Repetition == 2) {
				t.Errorf("repetition %d has %+v", s.Repetition, bin)
			}
		}
	}

	fold := c.fold(nil)
	for _, chart := range fold.Blocks[0].(page.Charts) {
		if !slices.ContainsFunc(chart.Legend, func(k plot.Key) bool { return k.Class == "flagged" && strings.Contains(k.Name, withheldFlag) }) {
			t.Errorf("%s has the keys %v", chart.Title, chart.Legend)
		}
	}

	// A saved chart keeps the warnings that stand around it on the page.
	fold.Flag = "not cleared"
	p := &page.Page{Title: evil, Caveat: "not verified", Sections: []page.Section{{Blocks: []page.Block{fold}}}}
	for _, a := range parse(t, string(p.HTML())).holdsOnly(htmlTags).all("a") {
		data, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(a.attribute("href"), savedChart))
		must(t, err)
		parse(t, string(data)).holdsOnly("html head body svg title style rect g path circle text").says("not cleared, not verified", withheldFlag, "<script>alert(1)")
	}
}
