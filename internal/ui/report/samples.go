package report

import (
	"context"
	"strings"

	"github.com/study-tool/study/internal/bundle/sample"
	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/internal/ui/terminal"
	"github.com/study-tool/study/steps"
)

// maxBrowsed is the most steps whose samples can be browsed.
const maxBrowsed = 24

// samples never shows private text, whatever files are at hand, since a page is made to be passed on.
func (b *builder) samples(ms measurements) page.Section {
	var opened []*sample.Step
	var private, withheld, tooMany []string
	read := 0
	limit, limitWords := b.readLimit()
	for _, m := range ms {
		switch {
		case m.requests() == 0:
		case len(opened) == maxBrowsed || read+m.requests() > limit:
			tooMany = append(tooMany, m.id)
		case sample.PrivacyOf(b.view, m.id).Records:
			private = append(private, m.id)
		case !b.hasRecords(m.id):
			withheld = append(withheld, m.id)
		default:
			step, err := b.openSamples(m)
			b.fail("the samples of "+m.id, err)
			if step != nil && err == nil {
				opened = append(opened, step)
				read += m.requests()
			}
		}
	}

	s := page.Section{Title: "Samples", Visual: true}
	if len(opened) > 0 {
		s.Blocks = append(s.Blocks, b.browser(opened))
	}
	s.Blocks = append(s.Blocks,
		leftOut(private, "they are private"),
		leftOut(withheld, "their records are withheld"),
		leftOut(tooMany, "a page browses up to "+plural(maxBrowsed, "step")+" and "+limitWords+"; study samples prints any"))
	return s
}

// openSamples returns nil if the step has no records.
func (b *builder) openSamples(m *measurement) (*sample.Step, error) {
	set, err := b.recordsOf(m)
	if err != nil || len(set.Folders) == 0 {
		return nil, err
	}

	var opts sample.Options
	if b.checked != nil {
		opts.Locate = b.checked.Locate
	}
	return sample.OpenChecked(context.Background(), b.view, m.id, set, opts)
}

// leftOut says why a section lacks some steps, if it lacks any.
func leftOut(ids []string, why string) page.Block {
	if len(ids) == 0 {
		return nil
	}
	return page.Paragraph{Text: "Left out: " + some(ids) + ", since " + why + ".", Tone: page.Quiet}
}

func (b *builder) browser(opened []*sample.Step) page.Block {
	counts, chosen, err := sample.Choose(opened)
	if err != nil {
		b.fail("the samples", err)
		return nil
	}

	browser := &page.Samples{Rows: make([]page.Sample, 0, len(chosen))}
	for i, step := range opened {
		c := counts[i]
		listed := page.SampleStep{Name: step.ID, Flag: b.flag(step.ID), Counts: map[string]int{"all": c.All, "failed": c.Failed, "cut off": c.CutOff}}
		if step.Graded() {
			listed.Counts["wrong"] = c.Wrong
		}
		if step.NoPrompts != "" {
			listed.Note = "Prompts and keys are not shown: " + step.NoPrompts + "."
		}
		for _, against := range c.Against {
			listed.Against = append(listed.Against, [3]int{against.Paired, against.Differ, against.InScore})
		}
		browser.Steps = append(browser.Steps, listed)
	}

	for _, c := range chosen {
		browser.Rows = append(browser.Rows, sampleRow(c))
	}
	return browser
}

func sampleRow(c sample.Chosen) page.Sample {
	row := page.Sample{
		Step: c.Step, Order: c.Order, Name: terminal.SampleName(c.Sample), Session: c.Session,
		Marks: terminal.Marks(c.Sample), MS: -1, Times: terminal.Took(c.Sample), Tags: c.Tags,
		Asked: parts(terminal.Asked(c.Sample)), Replied: parts(terminal.Replied(c.Sample)), Scored: parts(terminal.Scored(c.Sample)),
	}
	if c.E2E != nil {
		row.MS = *c.E2E
	}
	if c.Session != "" {
		row.Tags["session"] = c.Session
	}
	if c.Turn > 0 {
		row.Tags["turn"] = count(c.Turn)
	}

	var digits strings.Builder
	for _, d := range c.Against {
		digits.WriteByte('0' + byte(d&(sample.InReply|sample.InScore)))
	}
	row.Differs = digits.String()
	return row
}

func parts(messages []steps.Message) []page.Part {
	all := make([]page.Part, len(messages))
	for i, m := range messages {
		all[i] = page.Part{Label: m.Role, Text: m.Content}
	}
	return all
}
