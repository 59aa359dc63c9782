package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/study-tool/study/internal/bundle/sample"
	"github.com/study-tool/study/internal/bundle/timeline"
	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/internal/ui/report/plot"
	"github.com/study-tool/study/steps/result"
	"github.com/study-tool/study/steps/stats"
)

// The most steps that are drawn over time, and the bars of a timeline.
const (
	maxTimed   = 16
	maxSlowest = 10
)

const (
	withheldFlag = "withheld from the result"
	timeAxis     = "seconds into the step"
)

// course is how a step went over time.
type course struct {
	*timeline.Timeline
	m        *measurement
	outliers timeline.Outliers
	// private keeps the ids of its records out, as only a suite's are published.
	private bool
}

// overTime gives each step a fold. Those in which requests stalled stand open, or else the last.
// The first few stalls are also returned as warnings.
func (b *builder) overTime(ms measurements) (_ page.Section, stalls []page.Block) {
	var folds []page.Fold
	var withheld, tooMany []string
	read := 0
	limit, limitWords := b.readLimit()
	for _, m := range ms {
		switch {
		case m.requests() < 2 || b.view.Plan.Recorder(m.id) != m.id:
		case len(folds) == maxTimed || read+m.requests() > limit:
			tooMany = append(tooMany, m.id)
		case !b.hasRecords(m.id):
			withheld = append(withheld, m.id)
		default:
			read += m.requests()
			c := b.courseOf(m)
			if c == nil {
				continue
			}
			folds = append(folds, c.fold(b.serverCharts(c)))
			if stalled := c.outliers.Stalled; len(stalled) > 0 {
				stalls = append(stalls, page.Paragraph{Tone: page.Warn, Text: "In " + m.id + ", " + stallWords(stalled)})
			}
		}
	}

	s := page.Section{Title: "Over time", Visual: true}
	anyOpen := slices.ContainsFunc(folds, func(f page.Fold) bool { return f.Open })
	for i, f := range folds {
		f.Open = f.Open || !anyOpen && i == len(folds)-1
		s.Blocks = append(s.Blocks, f)
	}
	s.Blocks = append(s.Blocks,
		leftOut(withheld, "their records are withheld"),
		leftOut(tooMany, "a page draws up to "+plural(maxTimed, "step")+" and "+limitWords))
	return s, first(stalls, 3)
}

// courseOf returns nil if the step's records have no times.
func (b *builder) courseOf(m *measurement) *course {
	own := resultOf[result.Measurement](b, m.id)
	set, err := b.recordsOf(m)

	var t *timeline.Timeline
	if err == nil {
		set.Scores = ""
		t, err = timeline.Read(set, &own)
	}
	b.fail("the records of "+m.id, err)
	if t == nil {
		return nil
	}
	return &course{t, m, t.Outliers(maxSlowest), sample.PrivacyOf(b.view, m.id).Records}
}

func (c *course) fold(server page.Charts) page.Fold {
	f := page.Fold{Title: c.m.id, Flag: c.m.flag(), Note: duration(new(c.End()))}
	if c.m.plan != nil {
		f.Note = load(c.m.plan) + " · " + f.Note
	}

	if stalled := c.outliers.Stalled; len(stalled) > 0 {
		f.Open = true
		f.Note += " · " + count(len(stalled)) + " stalled"
		f.Blocks = append(f.Blocks, page.Paragraph{Tone: page.Warn, Text: stallWords(stalled)})
	}

	charts := page.Charts{
		c.throughput(),
		c.latency("Whole request", func(q timeline.Request) (float64, bool) { return q.End, q.EndWithheld }),
		c.slowest(),
		c.latency("First token", func(q timeline.Request) (float64, bool) { return q.First, q.FirstWithheld }),
	}
	f.Blocks = append(f.Blocks, append(charts, server...))
	if len(c.Spans) > 1 {
		f.Blocks = append(f.Blocks, page.Paragraph{Tone: page.Quiet, Text: "Repetitions are laid end to end, with a gap in each line between them."})
	}
	return f
}

func stallWords(stalled []timeline.Slow) string {
	from := math.Inf(1)
	var to, longest float64
	for _, q := range stalled {
		from = min(from, q.Due+q.StallAt)
		to = max(to, q.Due+q.StallAt+q.Stall)
		longest = max(longest, q.Stall)
	}
	return fmt.Sprintf("%s stalled between %s and %s: silent for up to %s, over 10 times as long as is usual here.",
		plural(len(stalled), "request"), duration(&from), duration(&to), duration(&longest))
}

// chart returns one on the step's clock, with its steady windows.
func (c *course) chart(title, unit string, lines ...plot.Line) plot.Lines {
	chart := plot.Lines{Title: title, YName: unit, XName: timeAxis, Lines: lines, Span: []float64{0, c.End()}}
	chart.Bands.Name = "steady window"
	for _, s := range c.Spans {
		chart.Bands.Each = append(chart.Bands.Each, s.Steady...)
	}
	return chart
}

// line has a point for each bin that gives a value, and a gap between spans.
func (c *course) line(name string, of func(*timeline.Span, timeline.Bin) *float64) plot.Line {
	line := plot.Line{Name: name}
	for _, s := range c.Spans {
		for _, bin := range s.Bins(c.Width) {
			line.Add((bin.From+bin.To)/2, of(s, bin))
		}
		line.Break()
	}
	return line
}

func (c *course) throughput() plot.Figure {
	line := func(ofWithheld bool) plot.Line {
		return c.line("all requests", func(_ *timeline.Span, bin timeline.Bin) *float64 {
			if !c.Counted || bin.Withheld != ofWithheld {
				return nil
			}
			return new(bin.Tokens / (bin.To - bin.From))
		})
	}

	withheld := line(true)
	withheld.Flag = withheldFlag
	chart := c.chart("Throughput", "output tokens a second", line(false), withheld)
	if rate := c.m.OutputTokS; rate != nil {
		chart.Limits = []plot.Limit{{Name: "steady rate, " + number(rate), Y: rate}}
	}
	chart.Caption = c.whyWithheld("pass_tok_s")
	return chart.Draw()
}

func (c *course) open() plot.Line {
	return c.line("open at the client", func(_ *timeline.Span, bin timeline.Bin) *float64 { return new(bin.Busy / (bin.To - bin.From)) })
}

func (c *course) cacheHits() plot.Line {
	return c.line("prompt tokens that were cached", func(s *timeline.Span, bin timeline.Bin) *float64 {
		var cached, prompts float64
		for _, q := range s.DueIn(bin) {
			cached += float64(q.Cached)
			prompts += float64(q.Prompt)
		}
		return stats.Finite(100 * cached / prompts)
	})
}

// latency draws the answered requests by when they fell due. A negative time is unknown.
func (c *course) latency(title string, of func(timeline.Request) (seconds float64, withheld bool)) plot.Figure {
	line := func(name string, ofWithheld bool, statistic func([]float64) float64) plot.Line {
		return c.line(name, func(s *timeline.Span, bin timeline.Bin) *float64 {
			var times []float64
			for _, q := range s.DueIn(bin) {
				if seconds, withheld := of(q); !q.Failed && seconds >= 0 && withheld == ofWithheld {
					times = append(times, 1000*seconds)
				}
			}
			if times == nil {
				return nil
			}
			return new(statistic(times))
		})
	}

	withheld := line("median", true, stats.Median)
	withheld.Flag = withheldFlag
	chart := c.chart(title, "ms, by when it was sent", line("median", false, stats.Median), line("slowest", false, slices.Max), withheld)
	if len(withheld.X) > 0 {
		chart.Caption = c.whyWithheld("ttft_ms", "e2e_ms")
	}
	return chart.Draw()
}

func (c *course) whyWithheld(figures ...string) string {
	if reason := c.m.Withheld.Why(figures...); !reason.IsZero() {
		return "Withheld: " + reason.String() + "."
	}
	return ""
}

// The phases of a request's bar.
const (
	writing = iota
	awaiting
	unstreamed
	failing
	stalling
)

func (c *course) slowest() plot.Figure {
	frame := c.chart("The slowest requests", "")
	chart := plot.Timeline{
		Title: frame.Title, XName: frame.XName, Span: frame.Span, Bands: frame.Bands,
		Phases: []string{writing: "writing", awaiting: "before the first token", unstreamed: "whole reply", failing: "failed", stalling: "stalled"},
	}
	if usual := c.outliers.Usual; !math.IsNaN(usual) {
		chart.Caption = "The median request took " + latencyWords(usual) + "."
	}

	for _, q := range c.outliers.Slowest {
		part := func(from, to float64, phase int) plot.Part {
			return plot.Part{From: q.Due + from, To: q.Due + to, Phase: phase}
		}
		bar := plot.Bar{Label: q.ID, Text: latencyWords(q.End)}
		if c.private {
			bar.Label = ""
		}
		switch {
		case q.Failed:
			bar.Parts = []plot.Part{part(0, q.End, failing)}
		case q.First < 0:
			bar.Parts = []plot.Part{part(0, q.End, unstreamed)}
		default:
			bar.Parts = []plot.Part{part(0, q.First, awaiting), part(q.First, q.End, writing)}
		}

		if q.Stall > 0 && !q.Failed {
			bar.Parts = append(bar.Parts, part(q.StallAt, q.StallAt+q.Stall, stalling))
		}
		if q.EndWithheld || q.FirstWithheld {
			bar.Flag = withheldFlag
		}
		chart.Bars = append(chart.Bars, bar)
	}
	return chart.Draw()
}

func latencyWords(seconds float64) string {
	if seconds < 1 {
		return number(new(1000*seconds)) + " ms"
	}
	return duration(&seconds)
}
