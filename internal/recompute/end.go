package recompute

import (
	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl"
	"github.com/study-tool/study/internal/history"
	"github.com/study-tool/study/internal/identity"
)

// checkEnd checks the state in which the ledger leaves its last plan.
func (v *verifier) checkEnd() {
	view := v.View
	for _, a := range view.Attempts {
		standing := a.Superseded == nil && a.Outcome != nil && (a.Is(attest.Finished) || a.Outcome.Records > 0)
		if !standing || dsl.Kind(a.Start.Kind) == dsl.KindServe {
			continue
		}
		if view.Plan.Steps[a.Step] == nil {
			v.fault(ResultReplaced, a.Path(), "the last plan drops this step, and no amendment says so")
		} else if !v.readsDamaged(view, a.Step) {
			v.checkCurrent(a)
		}
	}
	for _, id := range view.Order {
		problems, err := view.Problems([]string{id})
		if err != nil && !v.readsDamaged(view, id) {
			v.fault(RecomputeFailed, "steps/"+id, "%v", err)
		}
		for _, p := range problems {
			code := StepIncomplete
			if p.BadVerdict {
				code = VerdictBad
			}
			v.fault(code, "steps/"+id, "%s", p.Reason)
		}
	}
	v.checkReproduction()
}

// checkCurrent makes sure that an attempt answers the last plan, on the inputs
// that count now.
func (v *verifier) checkCurrent(a *history.Attempt) {
	next, err := v.View.Prepare(a.Step, v.inputs.locate)
	if err != nil {
		v.fault(ResultStale, a.Path(), "%v", err)
		return
	}
	changes := identity.Diff(a.Parts(), next.Parts(), a.Step, identity.ServerOf(next.Job.Step))
	if len(changes) == 0 {
		return
	}
	code := ResultStale
	if !v.Complete && history.Refreshable(next.Job.Step) && a.Parts().Own().Digest() == next.Parts().Own().Digest() {
		code = StepIncomplete // A resume will run it again.
	}
	v.fault(code, a.Path(), "its result is not for the last plan and its inputs: %s", &history.Supersession{Changes: changes})
}

// checkReproduction counts a signed reproduction's verdicts like any other.
func (v *verifier) checkReproduction() {
	var last *attest.Reproduction
	for _, e := range v.bundle.Entries {
		if e.Reproduction != nil {
			last = e.Reproduction
		}
	}
	if last == nil {
		return
	}
	for _, s := range last.Steps {
		if s.Answers == "differs" || s.Speed == "differs" {
			v.fault(VerdictBad, "steps/"+s.Step, "it did not reproduce: answers %s, speed %s", s.Answers, s.Speed)
		}
	}
}

// findConditions notes what limits the proof. They are read from the plan and
// from every attempt that went into a result, not from the signer's summary.
func (v *verifier) findConditions() {
	view := v.View
	for _, id := range view.Order {
		step := view.Plan.Steps[id]
		switch {
		case step.Serve != nil && step.Serve.Engine == dsl.EngineEndpoint:
			v.condition(attest.Endpoint, id, "study did not start this server, so its steps are not hermetic")
		case step.Records != nil:
			v.condition(attest.Imported, id, "its records were made elsewhere")
		case step.From != nil:
			v.condition(attest.Imported, id, "its records come from the bundle sealed %s", step.From.Seal)
		case step.Scores != nil:
			v.condition(attest.Unrecomputed, id, "its scores come from the author's own step: signed, not recomputed")
		}
		for _, a := range view.Of(id) {
			if a.Superseded == nil && a.Outcome != nil && a.Outcome.Runtime == "host" && (a.Is(attest.Finished) || a.Outcome.Records > 0) {
				v.condition(attest.Host, id, "it ran on the host runtime, with no isolation")
				break
			}
		}
	}
	for _, e := range view.Amendments {
		v.condition(attest.Amended, "", "%d attempt(s) superseded once %d had records or a result: %s",
			len(e.Amendment.Supersedes), len(e.Amendment.Known), e.Amendment.Reason)
	}
	if n := len(v.bundle.Withheld); n > 0 {
		v.condition(attest.Redacted, "", "%d signed file(s) are withheld", n)
	}
}
