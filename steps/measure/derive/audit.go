package derive

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

// Audit derives a step that has records, and makes sure that observing could
// have left them: one for each planned row, with that row's prompt and tags.
func Audit(ctx context.Context, job *steps.Job, out steps.Output) error {
	step := job.Step
	if step.Records() != nil {
		if err := auditImport(ctx, job); err != nil {
			return err
		}
	}
	if step.Measure() == nil {
		return Derive(job, out)
	}
	derived, err := auditOwn(job, out)
	if err != nil {
		return err
	}
	return steps.WriteResult(out, derived)
}

// Of returns the result of a measurement that has no scorer, with or without its audit.
func Of(job *steps.Job, audit bool) (*result.Measurement, error) {
	if audit {
		return auditOwn(job, nil)
	}
	return deriveOwn(job, nil, newTally(job.Step.Measure()))
}

func auditOwn(job *steps.Job, out steps.Output) (*result.Measurement, error) {
	audit, err := workload.NewAudit(job)
	if err != nil {
		return nil, err
	}
	defer audit.Close()

	// Reading the records is most of the cost, so one pass serves both.
	t := newTally(job.Step.Measure())
	t.audit = audit
	derived, err := deriveOwn(job, out, t)
	if err != nil {
		return nil, err
	}
	return derived, audit.End()
}

// auditImport imports the plan's file again, if it and its suite are at hand.
func auditImport(ctx context.Context, job *steps.Job) error {
	step := job.Step.Records()
	if job.File == "" || (step.Suite != nil && job.Suite == "") {
		return nil
	}

	file := userFile(job)
	err := holdToImport(ctx, job, file)
	file.Format1 = true
	if err != nil && holdToImport(ctx, job, file) == nil {
		return nil
	}
	return err
}

func holdToImport(ctx context.Context, job *steps.Job, file record.File) error {
	again := *job
	var err error
	if again.Dir, err = temp.Dir("import"); err != nil {
		return err
	}
	defer os.RemoveAll(again.Dir)
	if err := importFile(ctx, &again, file); err != nil {
		return err
	}
	want, err := importDigest(&again)
	if err != nil {
		return err
	}
	got, err := importDigest(job)
	if err == nil && got != want {
		return fmt.Errorf("%w: they are not what importing the plan's file gives", steps.ErrMismatch)
	}
	return err
}

// importDigest hashes what an import left, however it was compressed.
func importDigest(job *steps.Job) (string, error) {
	set, hash := job.Set(), sha256.New()
	if job.Step.Records().Score == nil {
		set.Scores = job.Dir
	}
	observed, err := os.ReadFile(filepath.Join(job.Dir, steps.ObservedFile))
	if err == nil {
		hash.Write(observed)
		err = set.All(func(r *record.Record, _ bool) error { return json.NewEncoder(hash).Encode(r) })
	}
	return string(hash.Sum(nil)), err
}
