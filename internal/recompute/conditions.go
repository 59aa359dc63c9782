package recompute

import (
	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/history"
)

// Conditions returns the limits on a proof that follow from the plan and the
// ledger alone. It checks nothing.
func Conditions(view *history.View) []attest.Condition {
	v := &verifier{Report: &Report{View: view}, bundle: &attest.Bundle{}}
	v.findConditions()
	return v.Conditions
}
