// Package audit tests which model wrote the replies of a verified bundle, and signs what it
// finds into a receipt. An audit is an ordinary study, with a server and one forcing step for
// each step of the bundle. Start with [New].
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/app/reproduce"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/progress"
	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/internal/bundle/verify"
	"github.com/study-tool/study/internal/run/prepare"
	"github.com/study-tool/study/internal/run/resolve"
	"github.com/study-tool/study/internal/run/runner"
	"github.com/study-tool/study/steps/result"
)

// Options say what is audited, and with what.
type Options struct {
	// Dir is the receipt's folder; empty takes one under runs.
	Dir string
	// Only limits the audit to these steps.
	Only []string
	// Sample is how many replies of each step to draw; zero is the default.
	Sample int
	// Seed is random if nil, so that a signer cannot know which replies to leave honest.
	Seed *int64

	Server   Server
	Allow    reproduce.Allow
	Progress progress.Sink
}

// Audit is a plan that audits another bundle. It must be closed.
type Audit struct {
	Options
	Plan *plan.Plan
	// Lacks lists what this machine is missing, or has not been allowed.
	Lacks []reproduce.Lack

	original *verify.Report
	seed     int64
	// scratch holds the samples, until the receipt has its copies.
	scratch string
	own     ownParts
	inputs  *resolve.Inputs
}

// maxSeed is as large as a plan's numbers may be.
const maxSeed = 1 << 53

// New draws the samples of a bundle that is authentic, and finds what forcing them takes.
func New(ctx context.Context, original *verify.Report, opts Options) (_ *Audit, err error) {
	a := &Audit{Options: opts, original: original}
	a.scratch, err = temp.Dir("audit")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, a.Close())
		}
	}()

	if a.Dir == "" {
		a.Dir = unfinished(filepath.Join("runs", fmt.Sprintf("%s-audited-%.8s", filepath.Base(original.Name), original.Seal.Encoded())))
	}
	begun, err := a.chooseSeed()
	if err != nil {
		return nil, err
	}

	data, err := a.derive(ctx)
	if err != nil || len(a.Lacks) > 0 {
		return a, err
	}
	if begun != "" && begun != digest.FromBytes(data) {
		return nil, fault.New(fault.Refused, "resume refused: the audit in %s began with other steps, replies or servers", a.Dir).
			WithHint("repeat its flags, or name another folder with --dir")
	}

	a.inputs, a.Lacks, err = a.find(ctx, a.Plan)
	return a, err
}

// Close removes the samples.
func (a *Audit) Close() error {
	if a.inputs != nil {
		return errors.Join(a.inputs.Close(), os.RemoveAll(a.scratch))
	}
	return os.RemoveAll(a.scratch)
}

// unfinished returns the first of dir, dir-2, dir-3 and so on that holds no finished
// audit, whose sample is no longer a secret.
func unfinished(dir string) string {
	name := dir
	for n := 2; ; n++ {
		bundle, err := attest.Inspect(name)
		if err != nil || !bundle.Seal.Complete {
			return name
		}
		name = fmt.Sprintf("%s-%d", dir, n)
	}
}

// chooseSeed keeps that of an unfinished audit which Dir already holds, and returns the digest of its plan.
func (a *Audit) chooseSeed() (begun digest.Digest, err error) {
	a.seed = rand.Int64N(maxSeed)
	if a.Seed != nil {
		a.seed = *a.Seed
	}
	if written, _ := os.ReadDir(filepath.Join(a.Dir, "ledger")); len(written) == 0 {
		return "", nil
	}

	bundle, err := attest.Inspect(a.Dir)
	if err != nil {
		return "", err
	}
	if bundle.Seal.Complete { // Its verdict would pass for a new one.
		return "", fault.New(fault.Refused, "%s holds a bundle that is finished", a.Dir).
			WithHint("name another folder with --dir, or leave that out; `study verify --receipt` shows a finished audit")
	}
	view, err := history.Latest(bundle)
	if err != nil {
		return "", err
	}
	for _, step := range view.Plan.Steps {
		if terms := step.Audits(); terms != nil && terms.Seal == a.original.Seal {
			a.seed = *cmp.Or(a.Seed, &terms.Seed)
			return view.Signed()[history.PlanFile(len(view.Plans))], nil
		}
	}
	return "", fault.New(fault.Refused, "%s holds a bundle that is no audit of this one", a.Dir).WithHint("name another folder with --dir")
}

// find looks for what a plan needs, by digest.
func (a *Audit) find(ctx context.Context, p *plan.Plan) (*resolve.Inputs, []reproduce.Lack, error) {
	inputs, lacks, err := a.Allow.Find(ctx, p, a.original.View.Dir, func(what string, done, total int64) {
		a.Progress.Count(what, progress.Bytes, done, total)
	})
	for i, lack := range lacks {
		switch lack.Kind {
		case "endpoint":
			lacks[i].Remedy = "--model PATH, to test its replies against weights that you name; or " + lack.Remedy
		case "image":
			lacks[i].Remedy = "--image IMAGE, to use an engine of your own; or " + lack.Remedy
		}
	}
	return inputs, lacks, err
}

// Outcome is how an audit ended, and what --json prints.
type Outcome struct {
	// OK says that the verdict is consistent.
	OK  bool   `json:"ok"`
	Dir string `json:"dir"`
	*verify.Receipt
	// Run is how the receipt's run ended. Its view must be closed.
	Run *runner.Result `json:"-"`
}

// Run runs or resumes the audit. Of run it takes the signer and the node.
func (a *Audit) Run(ctx context.Context, run runner.Options) (*Outcome, error) {
	if err := reproduce.Refusal(a.Lacks); err != nil {
		return nil, err
	}

	run.Study = &dsl.Study{Plan: a.Plan}
	run.Inputs = prepare.Resolved(a.inputs)
	run.Dir = a.Dir
	run.Progress = a.Progress
	ended, err := runner.Run(ctx, run)
	if err != nil {
		return nil, err
	}

	receipt, err := verify.ReadReceipt(a.original, ended.View, ended.Seal, ended.Signer)
	if err != nil {
		return nil, errors.Join(err, ended.View.Close())
	}
	return &Outcome{OK: receipt.Verdict == result.Consistent, Dir: a.Dir, Receipt: receipt, Run: ended}, nil
}
