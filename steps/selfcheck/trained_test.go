package selfcheck

import (
	"testing"

	"github.com/study-tool/study/steps/internal/servetest"
)

// TestTrainedModel holds the parameters that docs/checks.md gives for a 135M model.
func TestTrainedModel(t *testing.T) {
	server := servetest.Launch(t, servetest.LlamaCpp(servetest.TrainedModel(t), 2048, 1), nil).Ready(t)
	guard := call(t, "guard", `{"depth":500,"max_tokens":32}`)
	canary := call(t, "canary", `{"tasks":["json","arithmetic","copy"],"max_tokens":48}`)
	hard := call(t, "canary", `{"tasks":["sorting","code"],"times":1,"max_tokens":64}`)
	const sampled = `{"temperatures":[0.3,1.0],"request":{"max_tokens":32,"seed":`
	baseline := measured(t, server, sampled+`1}}`, guard, canary, hard).in
	candidate := measured(t, server, sampled+`2}}`).in
	t.Log(expect(t, only(t, baseline, guard), pass, "6 of 6 right").Detail)
	expect(t, only(t, baseline, canary), pass, "all 24")
	expect(t, only(t, baseline, hard), fail, "sorting wrong 1 of 1 times, code wrong")

	logprobs := call(t, "logprobs", `{"server":"server","baseline":"base"}`)
	t.Log(expect(t, observing(t, against(t, baseline, candidate, logprobs), server), pass, "coverage 100.0%").Detail)
	t.Log(expect(t, observing(t, against(t, baseline, fluentNoise(t), logprobs), server), fail, "log-probabilit").Detail)
	t.Log(expect(t, observing(t, only(t, candidate, call(t, "tokens", `{"server":"server"}`)), server), pass, "claimed").Detail)
	expect(t, against(t, baseline, candidate, call(t, "repetition", `{"baseline":"base"}`)), pass, "6 replies")
}
