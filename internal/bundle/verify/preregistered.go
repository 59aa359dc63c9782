package verify

import (
	"slices"
	"time"

	"github.com/study-tool/study/attest"
)

// checkPreregistered holds the ledger to a policy that wants the plan fixed before anything ran.
// The ledger's own order is the signer's word, so a published head or a timestamp must back it.
// To name a preregistered head is to want that too.
func (v *verifier) checkPreregistered() {
	policy := v.opts.Policy
	head := slices.IndexFunc(v.View.Plans, func(e *attest.Entry) bool { return e.Digest == policy.Head })
	if !policy.Preregistered && (head < 0 || !v.View.Plans[head].Plan.Preregistered) {
		return
	}
	refuse := func(hint, format string, args ...any) {
		v.fault(NotPreregistered, "", format, args...)
		v.Faults[len(v.Faults)-1].Hint = hint
	}

	last := v.View.Plans[len(v.View.Plans)-1]
	if attempts := v.View.Attempts; len(attempts) > 0 && attempts[0].Started.Seq < last.Seq {
		refuse("", "plan %d was signed after %s had started", last.Plan.Number, attempts[0].Name())
		return
	}

	switch deadline := policy.PlannedBefore; {
	case !deadline.IsZero() && last.Witnessed.IsZero():
		refuse("the signer gets one with --timestamp, and trusted_root checks it", "plan %d has no timestamp that could be checked", last.Plan.Number)
	case !deadline.IsZero() && !last.Witnessed.Before(deadline):
		refuse("", "plan %d was timestamped at %s, and the policy wants it before %s",
			last.Plan.Number, last.Witnessed.UTC().Format(time.RFC3339), deadline.UTC().Format(time.RFC3339))
	case !deadline.IsZero():
	case policy.Head == "":
		refuse("give the head that was published with --head, or a deadline for a timestamp with planned_before", "nothing shows that the plan was preregistered")
	case head != len(v.View.Plans)-1:
		refuse("it must be the head that `study run --preregister` printed last", "the head is not the entry of plan %d, which is what ran", last.Plan.Number)
	}
}
