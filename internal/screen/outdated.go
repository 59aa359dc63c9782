package screen

import (
	"github.com/study-tool/study/dsl"
	"github.com/study-tool/study/internal/history"
)

// OutOfDate is what is said of a result that is [Outdated].
const OutOfDate = "out of date: what it reads has changed, and a resume computes it again"

// Outdated reports whether a step's result was computed from inputs that have
// since changed, so that a resume would compute it again. The ledger counts such
// a result until then, but it must not be shown as the study's.
func Outdated(view *history.View, id string) bool {
	step, counted := view.Plan.Steps[id], view.Counted(id)
	if step == nil || counted == nil || step.Analyze == nil && step.Selfcheck == nil && step.Expect == nil && step.Scores == nil {
		return false
	}
	if view.Blocker(id) != "" {
		return true
	}
	next, err := view.Prepare(id, func(*dsl.Source) string { return "" })
	return err != nil || next.Start.Identity != counted.Start.Identity
}
