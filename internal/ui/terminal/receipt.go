package terminal

import (
	"fmt"
	"strings"

	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/internal/bundle/verify"
	"github.com/study-tool/study/steps/result"
)

// mostNamed is how many of a step's failed replies are named.
const mostNamed = 8

// Receipt words an audit, with at most so many steps. It is safe to print.
func Receipt(r *verify.Receipt, most int) string {
	var out strings.Builder
	by := r.Auditor
	if r.BySigner {
		by = "the bundle's own signer"
	}
	fmt.Fprintf(&out, "Audit by %s: %s\n", text.Clean(by), text.Clean(r.Verdict))

	rows := [][]string{{"STEP", "VERDICT", "REPLIES", "TOKENS", "TOP TOKEN", "MARGIN", "BASELINE"}}
	var notes [][]string
	for _, s := range r.Steps {
		share := none
		if s.Sample.TopShare != nil {
			share = Percent(*s.Sample.TopShare)
		}
		drawn := fmt.Sprintf("%d of %d", s.Sample.Replies, s.Requests)
		if s.Requests == 0 {
			drawn = none
		}

		rows = append(rows, []string{s.Step, s.Verdict, drawn, fmt.Sprint(s.Sample.Tokens), share, Number(s.Sample.Margin), Number(s.Baseline.Margin)})
		for _, note := range auditNotes(s) {
			notes = append(notes, []string{s.Step, note})
		}
	}
	out.WriteString(abridged(rows, 1+most))
	out.WriteString(abridged(notes, 8*most))

	if len(r.NotAsked) > 0 {
		fmt.Fprintf(&out, "\nNot asked for, and so not audited: %s\n", text.Excerpt(strings.Join(r.NotAsked, ", "), 200))
	}
	if r.Unrecomputed {
		out.WriteString("\nIts verdicts are signed, and were not derived again: the receipt withholds what they rest on.\n")
	}
	out.WriteString("\nAn audit shows which model wrote the replies. It shows nothing about timings.\n")
	return out.String()
}

func auditNotes(s verify.Audited) (notes []string) {
	note := func(holds bool, format string, args ...any) {
		if holds {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(!s.Reason.IsZero(), "%s", s.Reason)
	if s.Sample.Replies == 0 {
		return notes
	}

	note(s.Failed > 0, "failed: %s", FailedReplies(&s.Audit, mostNamed))
	note(s.Verdict != result.Consistent && s.OtherPrompts > 0,
		"%d records count other prompt tokens than the auditor: look for a hidden system prompt, or another chat template", s.OtherPrompts)
	note(s.Verdict == result.Consistent, "%s", s.Power)
	note(s.FailedRequests > 0 && s.Verdict == result.Consistent, "%d failed requests have no reply, and are not covered", s.FailedRequests)
	note(s.Greedy < s.Sample.Replies, "%d replies were to be sampled, so their margin may well exceed the greedy baseline's", s.Sample.Replies-s.Greedy)

	weights := "the weights that the bundle pins"
	switch {
	case s.Weights == "":
		weights = "whatever weights it has"
	case s.OtherWeights:
		weights = "the weights " + s.Weights.String() + ", which the auditor named"
	}
	note(s.OwnEngine, "forced through the auditor's own engine, with %s", weights)
	note(!s.OwnEngine, "forced through the signer's engine, with %s", weights)
	note(s.SeedGiven, "the seed was given, and is not random")
	return notes
}

// FailedReplies names the worst of an audit's. It holds unescaped text.
func FailedReplies(a *result.Audit, most int) string {
	var names []string
	for _, f := range a.FailedReplies[:min(len(a.FailedReplies), most)] {
		name := fmt.Sprintf("%q", text.Excerpt(f.ID, 40))
		if f.Repetition > 1 {
			name += fmt.Sprintf(" in repetition %d", f.Repetition)
		}
		names = append(names, name)
	}

	if more := a.Failed - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}
