package sample

import (
	"context"
	"maps"
	"path/filepath"

	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/record"
)

// readScored reads the samples that a finished program scored, if it signed any.
func (s *Step) readScored(ctx context.Context, view *history.View) error {
	a := view.Counted(view.Plan.Recorder(s.ID))
	if a == nil || view.Plan.Recorder(s.ID) != s.ID || view.Signed()[a.Observer.Path()+"/"+steps.SamplesFile] == "" {
		return nil
	}

	dir := view.Folder(a.Observer).Dir
	if err := checkSigned(ctx, view, filepath.Join(dir, steps.SamplesFile)); err != nil {
		return err
	}
	return steps.EachSample(dir, false, func(r *record.Record) { s.scored = append(s.scored, record.Set{}.Keep(r)) })
}

// each calls fn with each record that counts, which is valid only during the call.
//
// The samples that a program scored are among them. One whose prompt is that of a single call,
// and of no other sample, stands in that call's place, with its reply and its times.
func (s *Step) each(fn func(*record.Record) error) error {
	if s.scored == nil {
		return s.set.Counted(fn)
	}

	joined, err := s.joinable()
	if err != nil {
		return err
	}
	for _, r := range s.scored {
		if joined[r.PromptSHA256] != nil {
			continue
		}
		if err := fn(r); err != nil {
			return err
		}
	}

	return s.set.Counted(func(call *record.Record) error {
		scored := joined[call.PromptSHA256]
		if scored == nil {
			return fn(call)
		}

		r := *call
		r.ID = scored.ID
		r.Repetition = scored.Repetition
		r.Scores = scored.Scores
		r.Tags = scored.Tags
		return fn(&r)
	})
}

// joinable returns, by the digest of its prompt, each scored sample that has one call.
func (s *Step) joinable() (map[string]*record.Record, error) {
	calls := map[string]int{}
	headers := s.set
	headers.SkipText = true
	err := headers.Counted(func(r *record.Record) error {
		calls[r.PromptSHA256]++
		return nil
	})

	samples := map[string]int{}
	joined := map[string]*record.Record{}
	for _, r := range s.scored {
		samples[r.PromptSHA256]++
		joined[r.PromptSHA256] = r
	}
	maps.DeleteFunc(joined, func(digest string, _ *record.Record) bool { return calls[digest] != 1 || samples[digest] != 1 })
	return joined, err
}

// weight is about how many bytes a record takes, once it has its prompt.
func weight(r *record.Record) int {
	const perRecord, perToken = 1000, 5
	return perRecord + len(r.Text) + len(r.Reasoning) + perToken*max(r.PromptTokens, 0)
}
