package derive

import (
	"math"

	"github.com/study-tool/study/steps/internal/derive/replies"
	"github.com/study-tool/study/steps/result"
	"github.com/study-tool/study/steps/stats"
)

// closeCall is the gap between the two likeliest tokens, in temperatures, under which a sampler often takes another than the first.
const closeCall = 0.5

// colder says that replies were sampled at far less than their temperature, as greedy ones are, or is zero.
// The evidence cannot tell, since it counts only unlikely tokens. Nor are the odds known from the request
// alone, since a server may cut off more than it reports, so the replies are set against the auditor's own.
func colder(recorded, own []judged, falseAlarm float64) result.Reason {
	theirs, theirCalls := strays(recorded)
	ours, ourCalls := strays(own)

	// By Hoeffding's inequality. It is infinite where there is no close call.
	slack := func(calls float64) float64 { return math.Sqrt(stats.Log(2/falseAlarm) / float64(2*calls)) }
	if theirs+slack(theirCalls) < ours-slack(ourCalls) {
		return result.AuditCold.With(theirs, ours)
	}
	return result.Reason{}
}

// strays returns the share of close calls at which the likeliest token was not taken, and their number.
// It leaves out a request that states no temperature, since the signer's server may have another default.
func strays(texts []judged) (share, calls float64) {
	var strayed float64
	for i, weight := range weights(texts) {
		t := texts[i]
		if replies.Fields(t.reply.Request)["temperature"] == nil {
			continue
		}
		for _, p := range t.Places {
			if len(p.Top) > 1 && p.Top[0]-p.Top[1] < closeCall*t.sampling.Temperature {
				calls += weight
				strayed += float64(weight * float64(count(p.margin() > 0)))
			}
		}
	}
	return strayed / max(calls, 1), calls
}
