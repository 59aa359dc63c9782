package runner

import (
	"context"
	"errors"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/bundle/history"
)

// preregister signs the plan and seals the ledger there. It asks nothing of this
// machine, which need not be the one that runs the study.
func (r *run) preregister(ctx context.Context, forecast *Forecast) (*Result, error) {
	if len(r.view.Attempts) > 0 {
		return nil, fault.New(fault.Refused, "too late to preregister: steps have already started in %s", r.Dir).
			WithHint("start afresh with --new, or in another folder with --dir")
	}
	if err := errors.Join(r.checkFresh(ctx), r.checks(forecast).CheckStudy()); err != nil {
		return nil, err
	}
	if err := r.signPlan(ctx); err != nil {
		return nil, err
	}

	r.scope = nil
	return r.conclude(ctx)
}

// preregistered reports whether the plan in force was signed for its head to be published.
func (r *run) preregistered() bool {
	return len(r.view.Plans) > 0 && r.view.Plans[len(r.view.Plans)-1].Plan.Preregistered
}

// owesTimestamp reports whether an authority is given, and the plan in force was signed without one.
func (r *run) owesTimestamp() bool {
	return r.ledger.TimestampURL != "" && !r.view.Plans[len(r.view.Plans)-1].Timestamped
}

// checkPreregistered keeps an edit from voiding a published head in silence.
func (r *run) checkPreregistered() error {
	if !r.preregistered() || r.Amend != "" {
		return nil
	}
	data, err := r.Study.Plan.Marshal()
	if err != nil || r.view.Signed()[history.PlanFile(r.plan)] == digest.FromBytes(data) {
		return err
	}

	hint := `restore it, or rerun with --amend "why"; the published head then no longer covers the plan`
	if len(r.view.Attempts) == 0 {
		hint = "restore it, or run with --preregister again and publish the new head"
	}
	return fault.New(fault.Refused, "resume refused: the study is not the one that was preregistered, %s", r.view.Abs(history.PlanFile(r.plan))).
		WithHint("%s", hint)
}
