package report

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan/identity"
	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
)

// state words how an attempt ended.
func (b *builder) state(row history.Row) page.Cell {
	switch {
	case row.State == result.StateCounted && b.stale[row.Step]:
		return badge("out of date", page.Warn)
	case row.Verdict == "fail", row.State == string(attest.Failed):
		return badge("failed", page.Bad)
	case row.Verdict == "pass":
		return badge("passed", page.Good)
	case row.State == result.StateNotCleared:
		return badge(row.State, page.Bad)
	case row.State == string(attest.Interrupted):
		return badge(row.State, page.Warn)
	case row.State != result.StateCounted:
		return badge(row.State, page.Quiet)
	case row.Clearance == result.Cleared:
		return badge("cleared", page.Good)
	case row.Clearance == result.Unchecked && !steps.KindNamed(row.Kind).Predicts:
		return badge("unchecked", page.Warn)
	}
	return badge("done", page.Good)
}

func attemptName(row history.Row) string {
	if row.Attempt == 0 {
		return row.Step
	}
	return row.Step + "/" + strconv.Itoa(row.Attempt)
}

// unused lists the attempts that were made or skipped, and do not count.
func (b *builder) unused() *page.Table {
	t := &page.Table{Title: "Runs that do not count", Head: []string{"Attempt", "Kind", "State", "Why"}}
	for _, row := range b.rows {
		if row.State != result.StateCounted && (row.State != result.StateNotRun || b.view.Settled(row.Step) && !steps.KindNamed(row.Kind).Serves) {
			t.Add(plain(attemptName(row)), plain(row.Kind), b.state(row), plain(row.Why()))
		}
	}
	return t
}

func (b *builder) attempts() page.Section {
	siblings := &page.Table{Title: "The same configuration, measured more than once", Head: []string{"Attempt", "Its other attempts"}}
	all := &page.Table{Title: "Every attempt", Folded: true, Head: []string{"Attempt", "Kind", "State", "Records", "Started", "Took", "Runtime", "Cluster job"}}
	for _, row := range b.rows {
		if len(row.Siblings) > 0 && (row.State == result.StateCounted || row.State == result.StateNotCleared) {
			siblings.Add(plain(attemptName(row)), plain(some(row.Siblings)))
		}
		cells := []page.Cell{plain(attemptName(row)), plain(row.Kind), b.state(row), {}, plain(moment(row.Started)), {}, plain(row.Runtime), {Text: row.Job, Note: row.Node}}
		if row.Records > 0 {
			cells[3] = whole(&row.Records)
		}
		if !row.Ended.IsZero() && !b.blind { // Records over time is a speed.
			cells[5] = numeral(duration(new(row.Ended.Sub(row.Started).Seconds())))
		}
		all.Add(cells...)
	}

	s := page.Section{Title: "Runs", Blocks: []page.Block{b.unused(), siblings, trimmed(all)}}
	if len(b.unused().Rows) == 0 {
		s.Blocks[0] = page.Paragraph{Text: "Each attempt is signed before it starts, so one that fails stays on record. Here none failed or was set aside."}
		if slices.ContainsFunc(b.rows, func(row history.Row) bool { return row.Verdict == "fail" }) {
			s.Blocks[0] = page.Paragraph{Text: "No attempt was set aside."}
		}
	}
	return s
}

func (b *builder) amendments() page.Section {
	t := &page.Table{Head: []string{"When", "Reason given", "Had records or a result", "Set aside", "What changed"}}
	named := func(a attest.Attempt) string { return (&history.Attempt{Attempt: a}).Name() }
	for _, e := range b.view.Amendments {
		var known, aside, changes []string
		for _, a := range e.Amendment.Known {
			known = append(known, named(a))
		}
		for _, s := range e.Amendment.Supersedes {
			aside = append(aside, named(s.Attempt))
			for _, c := range s.Changes {
				if change := c.Path + " " + identity.Describe(c); len(changes) < 1000 && !slices.Contains(changes, change) {
					changes = append(changes, change)
				}
			}
		}

		reason := plain(e.Amendment.Reason)
		if e.Amendment.Unread {
			reason.Note = "The signer says that the figures were unread. Nothing can prove that."
		}
		t.Add(plain(moment(e.Time)), reason, plain(cmp.Or(some(known), "nothing")), plain(some(aside)), plain(some(changes)))
	}
	return page.Section{Title: "Amendments", Blocks: []page.Block{t}}
}
