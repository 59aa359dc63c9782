package terminal

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
)

// own reads the figures of a step that no summary has.
func (s *screen) own(id string) (*result.StepSummary, error) {
	measured, err := history.ResultAs[result.Measurement](s.view, id)
	return measured.Summary(), err
}

// measurements returns a row for each measurement that has a result, without
// the columns that none of them has a figure for.
func (s *screen) measurements() ([][]string, error) {
	var ids []string
	scores := map[string]bool{}
	for _, id := range s.view.Order {
		step := s.view.Plan.Steps[id]
		if !steps.Gives[result.Measurement](step.Kind) || s.view.Counted(id) == nil || s.view.Outdated(id) {
			continue
		}
		if s.summaries[id] == nil {
			var err error
			if s.summaries[id], err = s.own(id); err != nil {
				return nil, err
			}
		}
		ids = append(ids, id)
		for name := range s.summaries[id].Scores {
			scores[name] = true
		}
	}

	if len(ids) == 0 {
		return nil, nil
	}

	names := slices.Sorted(maps.Keys(scores))
	rows := [][]string{slices.Concat([]string{"", "requests", "failed", "unsupported", "missing", "cut off"}, names,
		[]string{"median ttft ms", "median e2e ms", "tok/s each", "tok/s in all", "good/s", "GPU J/token", "$/M tokens", "checks"})}

	for _, id := range ids {
		m := s.summaries[id]
		clearance, _, err := s.view.Clearance(id)
		if err != nil {
			return nil, err
		}
		row := []string{id, count(m.Requests), count(m.Failed), rare(m.Unsupported), rare(m.Missing), count(m.CutOff)}
		for _, name := range names {
			row = append(row, Number(m.Scores[name]))
		}
		standing := cmp.Or(map[result.Clearance]string{result.NotCleared: "recorded, not cleared"}[clearance], string(clearance))
		if m.Cache != "" {
			standing += "; " + m.Cache + " cache"
		}
		rows = append(rows, append(row, median(m.TTFT), median(m.E2E), median(m.Decode), rate(m),
			Number(m.GoodputPerS), Number(m.GPUJoulesPerToken), Number(m.DollarsPerMillionTokens), standing))
		s.addSLO(id, m.SLO)
		s.addWithheld(id, m.Withheld)
		s.addUnreadable(id, m.Unreadable)
		s.addGroups(id, m)
		if m.Acceptance != nil {
			s.notes = append(s.notes, []string{id, acceptance(m.Acceptance)})
		}
		if err := s.addTroubles(id); err != nil {
			return nil, err
		}
	}
	return dropEmptyColumns(rows), nil
}

// shown lists the table's figures that can be withheld, and the gaps, which a stall alone spoils.
var shown = []string{result.Perplexity, "ttft_ms", "e2e_ms", "itl_ms", "decode_tok_s", "output_tok_s", "gpu_joules_per_token"}

// addWithheld notes why a step's row lacks figures, or has them from only some requests.
func (s *screen) addWithheld(id string, withheld result.Withholdings) {
	for _, w := range withheld {
		names := slices.DeleteFunc(slices.Clone(shown), func(name string) bool { return !slices.Contains(w.Figures, name) })
		if len(names) > 0 {
			s.notes = append(s.notes, []string{id, strings.Join(names, ", ") + " withheld" + w.Where() + ": " + w.Reason.String()})
		}
	}
}

// addUnreadable notes the replies in which a scorer found no answer.
func (s *screen) addUnreadable(id string, unreadable map[string]int) {
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(unreadable)) {
		if unreadable[name] > 0 {
			counts = append(counts, name+" "+strconv.Itoa(unreadable[name]))
		}
	}
	if counts != nil {
		s.notes = append(s.notes, []string{id, "replies with no answer to read: " + strings.Join(counts, ", ")})
	}
}

// addTroubles notes what the server did that bears on a step's row, with or without a self-check.
func (s *screen) addTroubles(id string) error {
	measured, err := history.ResultAs[result.Measurement](s.view, id)
	if measured.Search != nil {
		s.matrices = append(s.matrices, TrialRows(id, measured.Search))
		s.lines = append(s.lines, []string{id, "capacity: " + measured.Headline() + "; " + measured.Reason.String()})
	}
	for _, c := range measured.Checks {
		if c.Status == result.CheckFail {
			s.notes = append(s.notes, []string{id, c.Detail.String()})
		}
	}
	if measured.Retried > 0 {
		waits := "the times include the waits"
		if s.view.Plan.Steps[s.view.Plan.Recorder(id)].Executes() != nil {
			waits = "the times are those of the last try"
		}
		s.notes = append(s.notes, []string{id, strconv.Itoa(measured.Retried) + " request(s) were sent again; " + waits})
	}
	return err
}

// rare writes a count whose column is dropped unless some step has any.
func rare(n *int) string {
	if result.OrZero(n) == 0 {
		return none
	}
	return count(n)
}

func count(n *int) string { return strconv.Itoa(result.OrZero(n)) }

func median(f *result.Figure) string { return Number(result.OrZero(f).Median) }

func rate(m *result.StepSummary) string {
	_, tokens, label := m.ShownRates()
	if tokens == nil || label == "" {
		return Number(tokens)
	}
	return Number(tokens) + " (" + label + ")"
}

func dropEmptyColumns(rows [][]string) [][]string {
	for column := len(rows[0]) - 1; column > 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != none }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}
