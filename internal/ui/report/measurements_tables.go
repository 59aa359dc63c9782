package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/steps/result"
)

func (ms measurements) section() page.Section {
	s := page.Section{Title: "Measurements"}
	if len(ms) == 0 {
		return s
	}

	note := "Latencies and the speed of each request are medians; under a figure is its 95% interval. A dash is a figure that the records cannot give."
	if slices.ContainsFunc(ms, func(m *measurement) bool { return !m.summarised }) {
		note = "A step has latencies and intervals here only once s.method.summary has read it. " + note
	}
	if slices.ContainsFunc(ms, func(m *measurement) bool { return m.Interrupted && cmp.Or(m.RequestsPerS, m.PassRequestsPerS) != nil }) {
		note += " The rates of an interrupted step run low, by the work that was cut off."
	}

	machines := ms.byHardware()
	s.Blocks = []page.Block{ms.overview(len(machines) > 1), ms.withheld(), ms.scoreTable(), page.Paragraph{Text: note, Tone: page.Quiet}}
	s.Blocks = append(s.Blocks, ms.groups()...)
	charts := ms.scoreCharts()
	for _, group := range first(machines, 4) {
		drawn := group.speedCharts()
		for i := range drawn {
			if len(machines) > 1 {
				drawn[i].Title += " · " + cmp.Or(group[0].hardware, "imported")
			}
		}
		charts = append(charts, drawn...)
	}

	if len(machines) > 1 {
		s.Blocks = append(s.Blocks, page.Paragraph{Text: "These steps were not all timed on the same hardware, so their speeds are drawn apart.", Tone: page.Warn})
	}
	s.Blocks = append(s.Blocks, charts, ms.percentiles(), ms.repetitions())
	return s
}

func (ms measurements) byHardware() (groups []measurements) {
	at := map[string]int{}
	for _, m := range ms {
		if _, ok := at[m.hardware]; !ok {
			at[m.hardware] = len(groups)
			groups = append(groups, nil)
		}
		groups[at[m.hardware]] = append(groups[at[m.hardware]], m)
	}
	return groups
}

func (ms measurements) overview(mixed bool) *page.Table {
	scores := ms.scores()
	if len(scores) > 1 { // They have a table of their own.
		scores = nil
	}

	t := &page.Table{Head: slices.Concat([]string{"Step", "Checks", "Load", "Requests", "Failed", "Unsupported", "Missing", "Cut off"}, scores,
		[]string{"First token ms", "Request ms", "Tokens/s each", "Tokens/s in all", "Requests/s", "$ a million tokens", "Hardware"})}
	// The rarer counts get a column only if a step has any.
	rare := func(of func(*measurement) *int) func(*measurement) page.Cell {
		if !slices.ContainsFunc(ms, func(m *measurement) bool { return of(m) != nil && *of(m) > 0 }) {
			return func(*measurement) page.Cell { return page.Cell{} }
		}
		return func(m *measurement) page.Cell { return whole(of(m)) }
	}

	unsupported := rare(func(m *measurement) *int { return m.Unsupported })
	missing := rare(func(m *measurement) *int { return m.Missing })
	cutOff := rare(func(m *measurement) *int { return m.CutOff })
	for _, m := range ms {
		row := []page.Cell{m.head(), clearanceBadge(m.clearance), {}, whole(m.Requests), whole(m.Failed), unsupported(m), missing(m), cutOff(m)}
		if m.plan != nil {
			row[2] = page.Cell{Text: load(m.plan), Note: lengths(m.plan)}
		}
		row = append(row, m.scoreCells(scores)...)
		for _, d := range []result.Figure{result.OrZero(m.TTFT), result.OrZero(m.E2E), result.OrZero(m.Decode)} {
			row = append(row, bounded(d.Median, d.MedianLow, d.MedianHigh))
		}
		requests, tokens, label := m.ShownRates()
		row = append(row, rate(tokens, label), rate(requests, label), figure(m.DollarsPerMillionTokens), page.Cell{})
		if mixed {
			row[len(row)-1] = plain(cmp.Or(m.hardware, "imported"))
		}
		t.Add(row...)
	}
	return trimmed(t)
}

// withheld says why figures are absent, or rest on only some of the requests.
func (ms measurements) withheld() *page.Table {
	t := &page.Table{Title: "Withheld figures", Head: []string{"Step", "Figures", "Why"}}
	for _, m := range ms {
		for _, w := range m.Withheld {
			t.Add(m.head(), plain(strings.Join(w.Figures, ", ")+w.Where()), why(w.Reason))
		}
	}
	return t
}

func (m *measurement) scoreCells(names []string) (cells []page.Cell) {
	for _, name := range first(names, page.MaxColumns) {
		cell := bounded(m.Scores[name], m.Intervals[name].Low, m.Intervals[name].High)
		if n := m.Unreadable[name]; n > 0 {
			cell.Note = strings.TrimPrefix(fmt.Sprintf("%s; %d unreadable", cell.Note, n), "; ")
		}
		cells = append(cells, cell)
	}
	return cells
}

func (ms measurements) scoreTable() *page.Table {
	names := ms.scores()
	t := &page.Table{Title: "Scores", Head: append([]string{"Step"}, names...)}
	for _, m := range ms {
		if len(names) > 1 && len(m.Scores) > 0 {
			t.Add(append([]page.Cell{m.head()}, m.scoreCells(names)...)...)
		}
	}
	return t
}

func (ms measurements) percentiles() *page.Table {
	t := &page.Table{Title: "Every figure's percentiles", Folded: true, Head: []string{"Step", "Figure", "n", "Min", "p10", "Median", "Mean", "p90", "p95", "p99", "Max"}}
	for _, m := range ms {
		for _, f := range figures {
			d := result.OrZero(f.of(m))
			label := page.Cell{Text: f.name, Code: true, Note: f.title}
			if f.name == "window_tok_s" && m.legacy {
				label.Note += ", legacy"
			}
			if d.N > 0 {
				t.Add(m.head(), label, numeral(count(int(d.N))), figure(d.Min), figure(d.P10), figure(d.Median), figure(d.Mean), figure(d.P90), figure(d.P95), figure(d.P99), figure(d.Max))
			}
		}
	}
	return t
}

func (ms measurements) repetitions() *page.Table {
	t := &page.Table{Title: "From one repetition to the next", Folded: true, Head: []string{"Step", "Figure", "Mean", "Variation", "Each repetition"}}
	for _, m := range ms {
		for _, name := range slices.Sorted(maps.Keys(m.repeated)) {
			s := m.repeated[name]
			each := make([]string, len(s.Each))
			for i, x := range s.Each {
				each[i] = number(x)
			}
			if s.Mean != nil {
				t.Add(m.head(), code(name), bounded(s.Mean, s.Low, s.High), numeral(percent(s.CV)), plain(some(each)))
			}
		}
	}
	return t
}
