package bench

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/suite"
)

// inScratch returns a new folder, for the study's lock. The file that the study sends is linked
// there under its base name, so that the plan does not say where on this machine it lies.
func (s *Study) inScratch() (dir string, err error) {
	dir, err = temp.Dir("bench")
	if err != nil {
		return "", err
	}
	if s.File() == "" {
		return dir, nil
	}

	file, err := filepath.Abs(s.File())
	if err == nil {
		err = os.Symlink(file, filepath.Join(dir, filepath.Base(file)))
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// readFile reads all of the suite or the trace as the study will, so that a fault in it shows
// before anything is sent. It returns the time from a trace's first row to its last.
func readFile(ctx context.Context, opts Options) (time.Duration, error) {
	if opts.File() == "" {
		return 0, nil
	}
	if info, err := os.Stat(opts.File()); err != nil || !info.Mode().IsRegular() {
		return 0, fault.New(fault.Invalid, "there is no file at %s", opts.File()).WithHint("give the path of a local file, such as prompts.jsonl")
	}

	opts.URL = "http://localhost/v1"
	opts.Model = "any"
	draft, err := opts.draft(ctx)
	if err != nil {
		return 0, err
	}

	first := time.Duration(math.MaxInt64)
	last := -first
	rows := 0
	err = suite.Each(opts.File(), steps.SuiteOptions(draft.Steps[draftLevel.ID()].Suite(), opts.File(), ""), func(row *suite.Row) error {
		first = min(first, row.At)
		last = max(last, row.At)
		if row.Opens() {
			rows++
		}
		return nil
	})
	if err == nil && opts.Requests > rows {
		err = fault.New(fault.Invalid, "--requests is %d, and %s has only %d rows", opts.Requests, opts.File(), rows).
			WithHint("ask for no more than that, or give --duration, which sends them round and round")
	}
	return last - first, err
}

var draftLevel = Level{Speed: 1, Repetitions: 1}

// draft returns the plan of a bench with the one level [draftLevel], for its server and its suite.
func (o Options) draft(ctx context.Context) (*plan.Plan, error) {
	o.SLO = nil
	study, err := (&Study{Options: o, Levels: []Level{draftLevel}}).Compile(ctx, ".")
	if err != nil {
		return nil, err
	}
	return study.Plan, nil
}
