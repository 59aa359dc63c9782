package derive

import (
	"cmp"
	"slices"

	"github.com/study-tool/study/steps/result"
	"github.com/study-tool/study/steps/stats"
)

const (
	// leastTokens and leastChoices are what it takes to tell a small model at 4 bits from the same at 8.
	leastTokens  = 300
	leastChoices = 60
	// mostFailedShare of the requests may have failed. A signer could hide wrong answers among more.
	mostFailedShare = 0.01
	mostListed      = 100
)

// trial is an audit on its way to a verdict.
type trial struct {
	result.Audit
	noise, repetition float64
	// sure holds the replies that nothing excuses, and doubtful the others.
	sure, doubtful []judged
	// unjudged is the first reason why nothing could be shown of a reply.
	unjudged result.Reason
	// cold says that the replies were sampled at less than their temperature, or is zero.
	cold result.Reason
}

// judged is a text with its evidence.
type judged struct {
	text
	weighed
}

// Judge gives an audit's result.
func Judge(s Seen) (*result.Audit, error) {
	texts, err := s.texts()
	if err != nil {
		return nil, err
	}

	t := &trial{Audit: result.Audit{Requests: s.Requests, FailedRequests: s.FailedRequests, FailedReplies: []result.FailedReply{}}}
	t.noise, t.repetition = calibrate(texts[Baseline], s.OtherWeights)
	t.Noise = t.noise
	t.Baseline = describe(texts[Baseline])
	t.Sample = describe(texts[Recorded])

	// The test of all tokens and the tests of single replies have half the chance each.
	t.Limit = limit(1, s.FalseAlarm/2)
	t.ReplyLimit = limit(t.Sample.Tokens, s.FalseAlarm/2)
	t.TokenLimit = honest{noise: t.noise}.strayDistance(t.ReplyLimit + stats.Log(GreedyTop+1))

	if s.ToolCalls > 0 {
		t.NotJudged = s.ToolCalls
		t.unjudged = result.ForceNotText.With()
	}
	for _, text := range texts[Recorded] {
		t.take(text)
	}
	slices.SortStableFunc(t.FailedReplies, func(a, b result.FailedReply) int { return cmp.Compare(b.Evidence, a.Evidence) })
	t.FailedReplies = t.FailedReplies[:min(t.Failed, mostListed)]

	t.Evidence = pool(slices.Concat(t.sure, t.doubtful))
	t.Power = t.power(t.weighAll(texts[Decoy]))
	controls := t.weighAll(texts[Control])
	t.cold = colder(slices.Concat(t.sure, t.doubtful), controls, s.FalseAlarm)
	t.Verdict, t.Reason = t.verdict(slices.Concat(t.weighAll(texts[Baseline]), controls))
	return &t.Audit, nil
}

func (t *trial) weigh(text text) judged {
	return judged{text, text.honest(t.noise, t.repetition).weigh(text.Places)}
}

func (t *trial) weighAll(texts []text) (all []judged) {
	for _, text := range texts {
		all = append(all, t.weigh(text))
	}
	return all
}

// doubt says why a text may look wrong although it is honest.
func (t text) doubt() result.Reason {
	if t.sampling.Unknown != "" {
		return result.DoubtSetting.With(t.sampling.Unknown)
	}
	return t.Doubt
}

func (t text) withoutEnding() text {
	body := *t.Forced
	body.Places = body.Places[:max(len(body.Places)-EndingPlaces, 0)]
	t.Forced = &body
	return t
}

// take tests one reply by itself. One that is in doubt can pass, but is not judged if it does not.
func (t *trial) take(text text) {
	if !text.Obstacle.IsZero() {
		t.leave(text.Obstacle)
		return
	}
	t.Greedy += count(text.sampling.Greedy())
	t.WithIDs += count(text.WithIDs)
	t.OtherPrompts += count(text.OtherPrompt)

	j := t.weigh(text)
	fails := j.worst >= t.ReplyLimit
	doubt := text.doubt()
	if doubt.Has(result.DoubtCutOff) { // That excuses no more than the end.
		if body := t.weigh(text.withoutEnding()); body.worst >= t.ReplyLimit {
			j = body
			doubt = result.Reason{}
		}
	}

	switch {
	case text.Overruns && !fails:
		t.leave(result.ForceOverruns.With())
	case doubt.IsZero():
		t.sure = append(t.sure, j)
		if fails {
			t.Failed++
			t.FailedReplies = append(t.FailedReplies, j.failure())
		}
	case fails:
		t.leave(doubt)
	default:
		t.doubtful = append(t.doubtful, j)
	}
}

func (t *trial) leave(why result.Reason) {
	t.NotJudged++
	t.unjudged = result.First(t.unjudged, why)
}

func (j judged) failure() result.FailedReply {
	failed := result.FailedReply{RequestKey: j.reply.RequestKey, Evidence: j.worst}
	for i := range j.Places {
		if margin := j.Places[i].margin(); margin > failed.Margin {
			failed.Margin = margin
			failed.Token = i + 1
		}
	}
	return failed
}

// verdict is given own, the texts that the auditor's server wrote. Nobody is blamed for what those do too.
func (t *trial) verdict(own []judged) (string, result.Reason) {
	var against result.Reason
	if pool(t.sure) >= t.Limit {
		against = result.AuditMean.With()
	}
	if t.Failed > 0 {
		against = result.Join(result.AuditRows.With(t.Failed, t.Sample.Replies), against)
	}

	switch {
	case against.IsZero():
	case t.looksWrong(own):
		return result.AuditInconclusive, result.AuditOwnFail.With()
	default:
		return result.Inconsistent, against
	}

	if why := t.shortfall(); !why.IsZero() {
		return result.AuditInconclusive, why
	}
	return result.Consistent, result.Reason{}
}

// looksWrong tests the auditor's own texts, which are few, at a far higher chance of a false alarm.
// It is also true if their prompts were not built as their server built them.
func (t *trial) looksWrong(own []judged) bool {
	const chance = 0.05
	sampled := slices.DeleteFunc(slices.Clone(own), func(j judged) bool { return j.Role != Control })
	return len(own) == 0 || pool(sampled) >= limit(1, chance) ||
		slices.ContainsFunc(own, func(j judged) bool { return j.OtherPrompt || j.worst >= t.ReplyLimit })
}

// shortfall says why replies that do not fail are not shown to be the model's either.
func (t *trial) shortfall() result.Reason {
	var reasons []result.Reason
	if t.NotJudged > 0 {
		reasons = append(reasons, result.AuditNotJudged.With(t.NotJudged, t.unjudged))
	}
	if t.Evidence >= t.Limit {
		reasons = append(reasons, result.AuditDoubtful.With(t.doubtful[0].doubt()))
	}
	if float64(t.FailedRequests) > mostFailedShare*float64(t.Requests) {
		reasons = append(reasons, result.AuditFailures.With(t.FailedRequests, t.Requests))
	}
	if t.NotJudged > 0 {
		return result.Join(reasons...)
	}

	switch tokens, choices, seeded := t.extent(slices.Concat(t.sure, t.doubtful)); {
	case tokens < leastTokens:
		reasons = append(reasons, result.AuditFewTokens.With(tokens, leastTokens), seeded)
	case choices < leastChoices:
		reasons = append(reasons, result.AuditFewChoices.With(choices, leastChoices), seeded)
	case t.noise > mostNoise:
		reasons = append(reasons, result.AuditNoisy.With())
	case !t.cold.IsZero():
		reasons = append(reasons, t.cold)
	case 2*t.Power.Caught <= t.Power.Decoys:
		reasons = append(reasons, result.AuditWeak.With(t.Power.Caught, t.Power.Decoys))
	}
	return result.Join(reasons...)
}

func describe(texts []text) (m result.Margins) {
	var top, margin float64
	for _, t := range texts {
		m.Replies += count(t.Obstacle.IsZero())
		m.Tokens += len(t.Places)
		for i := range t.Places {
			top += float64(count(t.Places[i].margin() == 0))
			margin += t.Places[i].margin()
		}
	}

	m.TopShare = stats.Finite(top / float64(m.Tokens))
	m.Margin = stats.Finite(margin / float64(m.Tokens))
	return m
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
