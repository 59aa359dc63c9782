package node

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/run/worker"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/engine"
	"github.com/study-tool/study/steps/record"
)

// runServed runs a step against the server that has been started for it.
func (a *attempt) runServed(ctx context.Context) error {
	job := a.task.Job
	said, err := os.ReadFile(filepath.Join(a.server.Dir, steps.ResultFile))
	if err == nil {
		err = os.WriteFile(filepath.Join(job.Dir, steps.ServerFile), said, 0o644)
	}
	if err == nil {
		err = a.describe(job.Dir, a.server.cards)
	}
	if err == nil {
		err = a.sameConditions()
	}
	if err != nil {
		return err
	}
	if !job.Step.MakesRecords() {
		_, err := a.work(ctx, job, a.server, a.log, phasesOf(job)...)
		return err
	}
	if err := a.cards.writeStart(ctx, job.Dir, a.server.cards); err != nil {
		return err
	}
	stop := a.server.sampleGPUs(ctx, job.Dir)
	if a.task.Program != nil {
		return errors.Join(a.measureProgram(ctx), stop())
	}

	m := job.Step.Sends()
	a.notify(Update{Detail: "measuring"})
	switch {
	case job.Yields() && (m.Fresh == plan.FreshNever || a.task.Server.Step.Launches().IsEndpoint()):
		_, err = a.work(ctx, job, a.server, a.log, worker.Observe) // This server has its live checks after the last turn.
	case job.Yields():
		err = a.measure(ctx, job)
	case job.Repetition == 0 && a.restartsEachRepetition(m):
		err = a.measureEachAfresh(ctx)
	default:
		err = a.measure(ctx, job, worker.Derive)
	}
	return errors.Join(err, stop())
}

// restartsEachRepetition goes by the engine that was found behind the server.
func (a *attempt) restartsEachRepetition(m *plan.Measure) bool {
	found, err := engine.ReadServer(a.task.Job.Dir)
	if err != nil {
		return false // Observing reports a file that cannot be read.
	}
	return steps.RestartsEachRepetition(m, a.server.plan, steps.TraitsOf(found.Dialect))
}

// measure observes, runs the live checks on the same server, and goes on to
// the phases in then.
func (a *attempt) measure(ctx context.Context, job *steps.Job, then ...worker.Phase) error {
	return a.check(ctx, job, []worker.Phase{worker.Observe}, then)
}

// measureProgram is [attempt.measure] where a program of the user's makes the requests.
func (a *attempt) measureProgram(ctx context.Context) error {
	if err := a.runProgram(ctx); err != nil {
		return err
	}
	return a.check(ctx, a.task.Job, nil, []worker.Phase{worker.Derive})
}

// check runs the live checks between other phases, with a fresh server if they ask for one.
func (a *attempt) check(ctx context.Context, job *steps.Job, first, then []worker.Phase) error {
	again, err := a.work(ctx, job, a.server, a.log, slices.Concat(first, []worker.Phase{worker.Live}, then)...)
	if err != nil || !again {
		return err
	}
	if err := a.server.start(ctx, a); err != nil {
		return err
	}
	_, err = a.work(ctx, job, a.server, a.log, append([]worker.Phase{worker.Diagnose}, then...)...)
	return err
}

// measureEachAfresh gives each repetition a server of its own.
func (a *attempt) measureEachAfresh(ctx context.Context) error {
	job := *a.task.Job
	first, err := firstOpenRepetition(&job)
	if err != nil {
		return err
	}
	last := job.Step.Sends().Repetitions
	for job.Repetition = first; job.Repetition < last; job.Repetition++ {
		if err := a.measure(ctx, &job); err != nil {
			return err
		}
		if err := a.server.start(ctx, a); err != nil {
			return err
		}
	}
	return a.measure(ctx, &job, worker.Derive)
}

// firstOpenRepetition spares a resume the servers of repetitions that are over:
// they run in order, so only the latest with records can be unfinished.
func firstOpenRepetition(job *steps.Job) (int, error) {
	first := 1
	if job.Step.Sends().RetryErrors {
		return first, nil
	}
	set := record.Set{Folders: job.Inherited, SkipChunks: true, SkipText: true}
	err := set.Counted(func(r *record.Record) error {
		first = max(first, r.Repetition)
		return nil
	})
	return first, err
}
