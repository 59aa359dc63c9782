// Package sample joins a step's records with their prompts and keys, for people to read.
//
// Start with [Open]. [Step.Find] gives all the samples that pass a filter, and [Choose]
// as many of several steps as a page can hold.
package sample

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/hash"
	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

// Options say what a reader has, and may see.
type Options struct {
	// Locate finds a suite. Without it, only the bundle's own copies are read.
	Locate history.Locator
	// WithPrivate shows the text that is made from private data.
	WithPrivate bool
}

// Step is the samples of a step that has records.
type Step struct {
	ID string
	// NoPrompts says why prompts and keys are not shown, or is "". Reading them can set it.
	NoPrompts string
	// Private says that replies, errors and tags are not shown either.
	Private bool

	set      record.Set
	measured result.Measurement
	// graded names the scores by which a reply is right or wrong.
	graded []string
	cutOff func(*record.Record) bool
	// job is that of the step which made the records. It is nil if there are no prompts.
	job *steps.Job
	// scored holds the samples that a program scored by itself.
	scored []*record.Record
	// synthetic says that its prompts are made to a length, and so are seldom worth reading.
	synthetic bool
}

// Open makes sure that a step's records are those that were signed. It returns nil if it has none yet.
func Open(ctx context.Context, view *history.View, id string, opts Options) (*Step, error) {
	set, err := view.Records(id)
	if err != nil || len(set.Folders) == 0 {
		return nil, err
	}
	if err := view.CheckRecords(ctx, set); err != nil {
		return nil, err
	}
	return OpenChecked(ctx, view, id, set, opts)
}

// OpenChecked is [Open] for one who has the step's records, and has made sure of them.
func OpenChecked(ctx context.Context, view *history.View, id string, set record.Set, opts Options) (_ *Step, err error) {
	set.SkipChunks = true
	set.Extracted = true
	s := &Step{ID: id, set: set, cutOff: func(r *record.Record) bool { return r.FinishReason == "length" }}
	if steps.Gives[result.Measurement](view.Plan.Steps[id].Kind) {
		if s.measured, err = history.ResultAs[result.Measurement](view, id); err != nil {
			return nil, err
		}
	}

	recorder := view.Plan.Recorder(id)
	step := view.Plan.Steps[recorder]
	s.graded = gradedScores(step, s.measured.Scores)
	s.synthetic = step.Sends() != nil && (step.Suite().Synthetic != nil || step.Suite().Trace != nil)
	if test := steps.KindOf(step).CutOff; test != nil {
		s.cutOff = test(step)
	} else if step.Borrows() != nil && s.measured.CutOff == 0 { // Its suite is not known here.
		s.cutOff = func(*record.Record) bool { return false }
	}

	privacy := PrivacyOf(view, id)
	if opts.WithPrivate {
		privacy = plan.Privacy{}
	}
	s.Private = privacy.Records
	if step.Executes() != nil && !privacy.Out {
		if err := s.readScored(ctx, view); err != nil {
			return nil, err
		}
	}

	if privacy != (plan.Privacy{}) {
		s.NoPrompts = "they are private"
		return s, nil
	}
	return s, s.prepare(ctx, view, recorder, opts.Locate)
}

// PrivacyOf returns what is private of a step or of the one whose records it scores,
// by today's plan or by that of any attempt.
func PrivacyOf(view *history.View, id string) (p plan.Privacy) {
	planned := view.Plan.Privacy()
	for _, id := range []string{id, view.Plan.Recorder(id)} {
		p.Log = p.Log || planned[id].Log
		p.Out = p.Out || planned[id].Out
		p.Records = p.Records || planned[id].Records
		for _, a := range view.Of(id) {
			if a.Superseded == nil {
				p.Log = p.Log || a.Start.Keeps(attest.ClassLog)
				p.Out = p.Out || a.Start.Keeps(attest.ClassOut)
				p.Records = p.Records || a.Start.Keeps(attest.ClassRecords)
			}
		}
	}
	return p
}

// gradedScores leaves out a grade on a scale, a log-probability, and a duel's measure of its judge's bias.
func gradedScores(step *plan.Step, means map[string]*float64) []string {
	judge := step.Grades()
	if judge != nil && judge.Scale != nil {
		return nil
	}

	return slices.DeleteFunc(slices.Sorted(maps.Keys(means)), func(name string) bool {
		mean := means[name]
		return mean == nil || *mean < 0 || *mean > 1 || judge != nil && strings.HasSuffix(name, "_first")
	})
}

// prepare finds all that rebuilding the prompts takes, or says why they cannot be.
func (s *Step) prepare(ctx context.Context, view *history.View, recorder string, locate history.Locator) error {
	switch {
	case steps.KindOf(view.Plan.Steps[recorder]).Prompts == nil:
		s.NoPrompts = "they are not in this bundle"
		return nil
	case view.Outdated(recorder):
		s.NoPrompts = "its plan has changed since it ran"
		return nil
	case locate == nil:
		locate = func(source *plan.Source) string { return view.Stored(source.Digest) }
	}

	prepared, err := view.Prepare(recorder, locate)
	if err != nil {
		return err
	}
	job := prepared.Job
	if suite := job.Step.Suite(); suite != nil && suite.File != nil && job.Suite == "" {
		s.NoPrompts = "its suite is not in the bundle; --input names where it is"
		return nil
	}

	last := len(s.set.Folders) - 1
	job.Inherited = s.set.Folders[:last]
	job.Attempt = s.set.Folders[last].Attempt
	job.Dir = s.set.Folders[last].Dir
	job.Held = s.set.Held
	s.job = job

	// A record vouches for its prompt, but not for its key.
	return cmp.Or(checkSigned(ctx, view, job.Suite), checkSigned(ctx, view, job.Shots))
}

// checkSigned fails if the ledger signs a file at this path, and it is not that one.
func checkSigned(ctx context.Context, view *history.View, path string) error {
	name, _ := filepath.Rel(view.Dir, path) // A path that cannot be made relative is outside the bundle.
	signed := view.Signed()[filepath.ToSlash(name)]
	if signed == "" {
		return nil
	}

	if sum, err := hash.Read(ctx, path); err != nil || sum.Digest != signed {
		return cmp.Or[error](ctx.Err(), fault.New(fault.Failed, "%s is missing, withheld, or not as it was signed", name).
			WithHint("`study verify` lists all the damage"))
	}
	return nil
}

// Graded reports whether any of the step's scores tells right from wrong.
func (s *Step) Graded() bool { return len(s.graded) > 0 }

// wrong reports whether any such score is short of full marks.
func (s *Step) wrong(r *record.Record) bool {
	return slices.ContainsFunc(s.graded, func(name string) bool { return r.Scores[name].Got < r.Scores[name].Of })
}

func (s *Step) isCutOff(r *record.Record) bool { return r.Status == record.OK && s.cutOff(r) }

// Note says what is not shown of the step's samples, or is "".
func (s *Step) Note() string {
	switch {
	case s.Private:
		return fmt.Sprintf("%s is private, so its prompts, replies and keys are not shown", s.ID)
	case s.NoPrompts != "":
		return fmt.Sprintf("the prompts and keys of %s are not shown: %s", s.ID, s.NoPrompts)
	}
	return ""
}
