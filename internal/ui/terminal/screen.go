// Package terminal prints the figures with which a run ends. Each is read from a
// signed result; none is computed here.
package terminal

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
)

// Figures prints a table of the measurements, then a line for each other
// method, then the runs that no analysis could use.
func Figures(w io.Writer, view *history.View) error {
	s, table, err := screenOf(view)
	if err != nil {
		return err
	}

	var out strings.Builder
	for _, rows := range slices.Concat([][][]string{table, s.notes}, s.matrices, [][][]string{s.lines, s.unused}) {
		if len(rows) > 0 {
			out.WriteString("\n" + text.Table(rows))
		}
	}
	_, err = io.WriteString(w, out.String())
	return err
}

// screenOf reads the view, and also returns its table of measurements.
func screenOf(view *history.View) (*screen, [][]string, error) {
	s := &screen{view: view, summaries: map[string]*result.StepSummary{}}
	for _, id := range view.Order {
		switch step := view.Plan.Steps[id]; {
		case steps.Gives[result.Fidelity](step.Kind) && view.Counted(id) != nil && !view.Outdated(id):
			if err := s.readFidelity(id); err != nil {
				return nil, nil, err
			}
		case steps.KindOf(step).Methods == nil && step.Executes() == nil || view.Counted(id) == nil:
		case view.Outdated(id):
			s.lines = append(s.lines, []string{id, history.OutOfDate})
		case step.Executes() != nil:
			if err := s.readOwn(id); err != nil {
				return nil, nil, err
			}
		default:
			if err := s.read(id); err != nil {
				return nil, nil, err
			}
		}
	}

	s.nameSharedKeys()
	table, err := s.measurements()
	return s, table, err
}

type screen struct {
	view      *history.View
	summaries map[string]*result.StepSummary
	notes     [][]string
	matrices  [][][]string
	lines     [][]string
	methods   []methodLine
	unused    [][]string
}

// maxOwnFigures is how many values of a program's /out/result.json are printed.
const maxOwnFigures = 12

// readOwn takes in the figures that a user's program wrote.
func (s *screen) readOwn(id string) error {
	run, err := history.ResultAs[result.Run](s.view, id)
	if err != nil || string(run.Result) == "null" {
		return err
	}

	fields := Fields(run.Result)
	for _, field := range fields[:min(len(fields), maxOwnFigures)] {
		s.lines = append(s.lines, []string{id, text.Excerpt(field.Path, 80) + " " + text.Excerpt(field.Text, 80)})
	}
	if more := len(fields) - maxOwnFigures; more > 0 {
		s.lines = append(s.lines, []string{id, fmt.Sprintf("and %d more, which `study show` prints", more)})
	}
	return nil
}

// read takes in one analysis.
func (s *screen) read(id string) error {
	methods, runs, err := s.view.Analysis(id)
	if err != nil {
		return err
	}

	for _, m := range methods {
		summary, ok := m.Value.(*result.Summary)
		if !ok {
			s.methods = append(s.methods, methodLine{step: id, key: m.Key, line: len(s.lines)})
			s.lines = append(s.lines, []string{m.Key, sentence(m)})
			continue
		}

		maps.Copy(s.summaries, summary.Steps)
		if summary.Matrix != nil {
			s.matrices = append(s.matrices, matrixRows(summary.Matrix, func(id string) bool { return s.view.Counted(id) != nil }))
		}
	}

	for _, run := range runs {
		s.addUnused(run.Attempt)
	}
	return nil
}

// methodLine says which of a screen's lines is a method's.
type methodLine struct {
	step, key string
	line      int
}

// nameSharedKeys names a method by its step too, where another analysis has the same key.
func (s *screen) nameSharedKeys() {
	uses := map[string]int{}
	for _, m := range s.methods {
		uses[m.key]++
	}
	for _, m := range s.methods {
		if uses[m.key] > 1 {
			s.lines[m.line][0] = m.step + "." + m.key
		}
	}
}

// addUnused lists an attempt that does not count, once.
func (s *screen) addUnused(run result.Attempt) {
	name := run.Step
	if run.Attempt != 0 {
		name = fmt.Sprintf("%s/%d", run.Step, run.Attempt)
	}

	if run.State != result.StateCounted && !slices.ContainsFunc(s.unused, func(row []string) bool { return row[1] == name }) {
		s.unused = append(s.unused, []string{strings.ReplaceAll(run.State, "_", " "), name, run.Reason.String()})
	}
}
