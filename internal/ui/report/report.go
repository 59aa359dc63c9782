// Package report turns a bundle into a page for people to read.
//
// Start with [Verified] or [OfRun]. A page's figures are those of the signed results.
// Records are read for warnings, charts over time and samples, each within a limit.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

const footer = "This page is not signed, and anyone can edit it. The evidence is the bundle: run study verify on it."

// builder gathers what the sections of one page share.
type builder struct {
	*Source
	rows  []history.Row
	blind bool
	// counted holds the row of each attempt whose result stands, by step.
	counted map[string]history.Row
	// stale holds the steps whose result is for inputs that have since changed.
	stale map[string]bool
	// sets holds the records of each step, once they are known to be those that were signed.
	sets map[string]record.Set
	room record.Room
	// err is the first result that could not be read. No page is made then.
	err error
}

// Page lays the source out. It fails if a file is not the one that was signed.
func (s *Source) Page() (*page.Page, error) {
	p := &page.Page{Title: s.name, Seal: s.seal.String(), Signer: s.signer, Verified: s.basis == verified, Footer: footer}
	if s.basis == damaged {
		p.Verdicts = []page.Verdict{s.evidence()}
		p.Sections = []page.Section{{Title: "Faults", Blocks: []page.Block{s.faultTable()}}, s.commands()}
		return p, nil
	}

	b, err := newBuilder(s)
	if err != nil {
		return nil, err
	}

	p.Subtitle = b.subtitle()
	p.Caveat = s.caveat()
	outcome, problems := b.outcome()
	p.Verdicts = []page.Verdict{outcome, s.evidence()}
	if r := s.view.Reproduced; r != nil {
		p.Verdicts = append(p.Verdicts, b.reproduced(r))
	}
	p.Verdicts = append(p.Verdicts, s.audited()...)

	p.Lead = []page.Block{s.faultTable(), problems, s.limits()}
	if !b.blind {
		b.addFigures(p)
	}
	p.Sections = append(p.Sections, b.graph(), b.attempts(), b.amendments(), b.provenance(), s.commands())
	return p, b.err
}

// addFigures puts the study's answer first, unless a verdict must be read before it.
func (b *builder) addFigures(p *page.Page) {
	analyses := b.analyses()
	measured := b.measurements(analyses)
	frontiers := b.frontiers(measured)
	findings, sections := b.methods(analyses)
	capacities, searches := b.searches()

	tiles := answer(append(capacities, findings...), measured, frontiers)
	overTime, stalls := b.overTime(measured)
	p.Lead = slices.Concat(p.Lead, b.benchWarnings(), stalls)
	if p.Caveat != "" || slices.ContainsFunc(p.Verdicts, func(v page.Verdict) bool { return v.Tone == page.Bad }) {
		p.Lead = append(p.Lead, tiles)
	} else {
		p.Answer = []page.Block{tiles}
	}

	opening := []page.Section{frontierSection(frontiers), measured.section()}
	if len(measured.scores()) > 0 { // Such a study asks first how well, and only then how fast.
		slices.Reverse(opening)
	}
	p.Sections = slices.Concat([]page.Section{b.audits(), b.fidelities(), opening[0]}, searches, opening[1:], sections, []page.Section{
		overTime, b.sampler(measured), b.samples(measured), b.planning(analyses), b.checks(), b.reproduction(),
	})
}

func newBuilder(s *Source) (b *builder, err error) {
	b = &builder{Source: s, blind: s.view.Blinded(), counted: map[string]history.Row{}, stale: map[string]bool{}, sets: map[string]record.Set{}, room: maxHeld}
	if b.rows, err = s.view.Rows(); err != nil {
		return nil, err
	}

	for _, row := range b.rows {
		if a := s.view.Counted(row.Step); a != nil && a.Number() == row.Attempt && s.view.Plan.Steps[row.Step] != nil {
			b.counted[row.Step] = row
		}
	}

	for id := range b.counted {
		b.stale[id] = !s.complete && s.view.Outdated(id)
	}
	return b, nil
}

// finished returns, in order, the steps whose result is a T and stands.
func finished[T any](b *builder) []string {
	var ids []string
	for _, id := range b.view.Order {
		if _, ok := b.counted[id]; ok && !b.stale[id] && steps.Gives[T](b.view.Plan.Steps[id].Kind) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (b *builder) fail(what string, err error) {
	if err != nil && b.err == nil {
		b.err = fmt.Errorf("%s: %w", what, err)
	}
}

// resultOf decodes the result that counts for a step.
func resultOf[T any](b *builder, id string) T {
	value, err := history.ResultAs[T](b.view, id)
	b.err = cmp.Or(b.err, err)
	return value
}

// flag returns the warning that must go with a step's figures, if any.
func (b *builder) flag(id string) string { return flagOf(b.counted[id].Clearance) }

func flagOf(c result.Clearance) string {
	if c == result.NotCleared {
		return "not cleared"
	}
	return ""
}

func (b *builder) subtitle() string {
	last := b.view.Plans[len(b.view.Plans)-1].Time
	var hardware []string
	for _, row := range b.rows {
		if row.Ended.After(last) {
			last = row.Ended
		}
		if steps.KindNamed(row.Kind).Measures && row.Hardware != "" && row.State != result.StateSuperseded && !slices.Contains(hardware, row.Hardware) {
			hardware = append(hardware, row.Hardware)
		}
	}

	if len(hardware) > 1 {
		hardware = []string{plural(len(hardware), "kind") + " of hardware"}
	}
	return strings.Join(slices.Concat(b.models(), []string{last.UTC().Format("2 January 2006"), plural(len(b.view.Order), "step")}, hardware), " · ")
}

// models names the model of a study of endpoints, or counts them. A server that
// the study starts answers to a fixed name, and its weights are among the inputs.
func (b *builder) models() (names []string) {
	for _, id := range finished[result.Serve](b) {
		if !b.view.Plan.Steps[id].Launches().IsEndpoint() {
			return nil
		}
		if name := resultOf[result.Serve](b, id).Model; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > 1 {
		return []string{plural(len(names), "model")}
	}
	return names
}
