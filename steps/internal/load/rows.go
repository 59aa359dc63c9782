package load

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/internal/derive/rowtable"
	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/score"
	"github.com/study-tool/study/steps/suite"
)

// memoryForRows is how much of a suite is held in memory as it is.
const memoryForRows = 8 << 20

// errEnough stops a walk over a suite early.
var errEnough = errors.New("enough rows")

// task is one session to send, or one lone request. It has an error in place of a row if the
// suite could not be read.
type task struct {
	row *suite.Row
	id  string
	// later holds the turns that follow row.
	later      []*suite.Row
	lap, group int
	// place counts the tasks before it in its lap or group.
	place int
	err   error
}

// rows is the part of a suite that a step sends.
type rows struct {
	workload.Plan
	job  *steps.Job
	m    *plan.Measure
	load workload.Load
	// picker has seen no row, and is copied for each walk.
	picker  workload.Picker
	lengths suite.Lengths
	// A small suite stays in cache; a large one is read again for each pass, but for a trace.
	cache  []*suite.Row
	cached int
	trace  *workload.Trace
	tiers  *tiers
	images *images
	// madeUp says that the rows have lengths and no prompts. Then text makes those, and prefixes is empty.
	madeUp   bool
	text     *workload.Text
	prefixes *prefixes
	// replyTokens holds, by id, the length of each recorded reply that is asked for.
	replyTokens map[string]int
}

// openRows reads the suite once, so that a bad row stops the step before
// anything is sent.
func openRows(job *steps.Job, m *plan.Measure) (_ *rows, err error) {
	s := &rows{job: job, m: m, prefixes: newPrefixes()}
	if s.picker, err = workload.NewPicker(job, m); err != nil {
		return nil, err
	}
	if job.Step.Grades() == nil {
		s.images = newImages(job.Images, m.Suite.Images)
	}
	if m.GroupBy != "" {
		s.tiers = newTiers(suite.TagName(m.GroupBy))
	}

	if err = s.openTrace(); err == nil {
		err = s.survey()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	if s.tiers != nil {
		s.Groups, s.LargestGroup = s.tiers.Group(m.Concurrency)
	}
	return s, nil
}

// openTrace also settles the load, which may go by the trace.
func (s *rows) openTrace() (err error) {
	var period time.Duration
	if s.m.Suite.Trace != nil {
		if s.trace, err = workload.OpenTrace(s.job); err != nil {
			return err
		}
		s.picker.Trace = s.trace.TraceCounts
		period = s.trace.Period
	}
	if s.m.Replays() && s.m.Duration > 0 && period == 0 {
		return fault.New(fault.Invalid, "all the rows of the trace have one time, so it cannot go round for a duration").WithHint("remove duration")
	}

	s.load = workload.LoadOf(s.m, period)
	return nil
}

// each walks the whole suite.
func (s *rows) each(fn func(*suite.Row) error) error {
	if s.trace != nil {
		return s.trace.Each(fn)
	}
	return workload.Each(s.job, fn)
}

func (s *rows) survey() (err error) {
	var scorer score.Scorer
	if s.m.Score != nil {
		if scorer, err = score.All(s.m.Score); err != nil {
			return err
		}
	}

	picker := s.picker
	if s.m.Duration > 0 {
		picker.LapMark = "#"
	}
	err = s.each(func(row *suite.Row) error {
		if !picker.Takes(row) {
			return nil
		}
		for picker.LapMark != "" && strings.Contains(row.ID, picker.LapMark) {
			picker.LapMark += "#"
		}

		s.lengths.Add(row)
		if s.madeUp = s.m.Suite.Synthetic != nil || row.InputTokens > 0; s.madeUp {
			return nil
		}
		if err := s.admit(row, scorer); err != nil {
			return fmt.Errorf("row %q of the suite: %w", text.Excerpt(row.ID, 80), err)
		}
		return nil
	})
	s.Plan = picker.Plan

	switch {
	case err != nil:
		return err
	case picker.Matched < len(picker.Chosen):
		return fault.New(fault.Invalid, "the subset %q chose %d ids, and this suite has only %d of them", s.m.Subset, len(picker.Chosen), picker.Matched).
			WithHint("give the measurement the suite that the subset was drawn from")
	case s.Rows == 0:
		return fault.New(fault.Invalid, "the suite has no rows to send")
	case s.Rows*s.m.Repetitions > record.MaxRecords:
		return fault.New(fault.Invalid, "%d rows, %d times, pass the limit of %d records for a step", s.Rows, s.m.Repetitions, record.MaxRecords).
			WithHint("take a subset, or split the repetitions over several steps")
	}
	return nil
}

func (s *rows) admit(row *suite.Row, scorer score.Scorer) error {
	switch {
	case s.m.AsksQuestions() && len(row.Questions) == 0:
		return fault.New(fault.Invalid, "it has no questions, which the %s API needs", s.m.API).WithHint("set api: 'chat'")
	case !s.m.AsksQuestions() && len(row.Questions) > 0:
		return fault.New(fault.Invalid, "it has questions, which the %s API cannot ask", s.m.API).WithHint("set api: 'readout'")
	case (s.m.API == plan.APICompletions || s.m.API == plan.APIEmbeddings) && len(row.Messages) > 0:
		return fault.New(fault.Invalid, "it has messages, and the %s API takes a prompt", s.m.API).WithHint("set api: 'chat'")
	case row.Number > 0 && s.tiers != nil:
		return fault.New(fault.Invalid, "it is a turn, and sessions do not run in groups").WithHint("remove group_by")
	}
	if err := cmp.Or(make(fields).overlay(row.Request), s.images.admit(row)); err != nil {
		return err
	}
	if scorer != nil {
		empty := record.New(row.ID)
		if _, err := scorer.Score(row, &empty); err != nil {
			return err
		}
	}
	s.prefixes.add(row)
	if s.tiers != nil {
		return s.tiers.add(row)
	}
	if s.cached += rowtable.Weight(row); s.cached > memoryForRows {
		s.cache = nil
	} else {
		s.cache = append(s.cache, row)
	}
	return nil
}

// lap walks the rows that are sent, until fn returns false.
func (s *rows) lap(fn func(*suite.Row) bool) error {
	if s.cache != nil {
		for _, row := range s.cache {
			if !fn(row) {
				return errEnough
			}
		}
		return nil
	}

	picker := s.picker
	return s.each(func(row *suite.Row) error {
		if picker.Takes(row) && (!fn(row) || picker.Full() && row.Closes()) {
			return errEnough
		}
		return nil
	})
}

// queues returns the tasks of a repetition: one queue, or one for each group.
// With a duration the queue goes round the suite without end.
func (s *rows) queues(skip *idSet) []iter.Seq[task] {
	if s.tiers != nil {
		return s.tiers.queues(s.Groups)
	}
	return []iter.Seq[task]{func(yield func(task) bool) {
		for lap := 1; lap == 1 || s.m.Duration > 0; lap++ {
			if err := s.eachTask(lap, skip, yield); err != nil {
				if !errors.Is(err, errEnough) {
					yield(task{err: err})
				}
				return
			}
		}
	}}
}

// eachTask gathers each session's turns. Only one whose last turn is in skip is done.
func (s *rows) eachTask(lap int, skip *idSet, yield func(task) bool) error {
	t := task{place: -1}
	return s.lap(func(row *suite.Row) bool {
		if row.Opens() {
			t = task{row: row, id: s.LapID(row.ID, lap), lap: lap, place: t.place + 1}
			t.later = slices.Grow(t.later, max(row.Of-1, 0))
		} else {
			t.later = append(t.later, row)
		}
		return !row.Closes() || skip.has(row.ID) || yield(t)
	})
}

// unshared returns how many tokens of a row, at the least, its own pass cannot
// have put in a cache. It is zero if that is unknown.
func (s *rows) unshared(row *suite.Row) int {
	if s.text != nil {
		return s.text.Unshared(row)
	}
	return s.prefixes.unshared[row.ID]
}

func (s *rows) close() {
	s.trace.Close()
	if s.tiers != nil {
		s.tiers.table.Close()
	}
}
