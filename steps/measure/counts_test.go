package measure

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/testing/mock"
	"github.com/study-tool/study/steps"
)

// countsAsked is what a request asks to be told with each chunk.
type countsAsked struct{ ids, running bool }

// countingServer streams six tokens in three chunks, and counts them only as it is asked to. As vLLM does,
// it gives no ids where it is to hide its reasoning.
func countingServer(t *testing.T, asked *countsAsked) *server {
	return serve(t, mock.Options{}, func(w http.ResponseWriter, _ *http.Request, body string) bool {
		in := struct {
			IDs       bool `json:"return_token_ids"`
			Reasoning bool `json:"include_reasoning"`
			Options   struct {
				Running bool `json:"continuous_usage_stats"`
			} `json:"stream_options"`
		}{Reasoning: true}
		if err := json.Unmarshal([]byte(body), &in); err != nil {
			t.Error(err)
		}
		*asked = countsAsked{in.IDs, in.Options.Running}

		const usage = `,"usage":{"prompt_tokens":4,"completion_tokens":%d}`
		written := 0
		for _, ids := range []string{"7,8,9", "7", "7,8"} {
			written += len(strings.Split(ids, ","))
			var inChoice, inChunk string
			if in.IDs && in.Reasoning {
				inChoice = `,"token_ids":[` + ids + `]`
			}
			if in.Options.Running {
				inChunk = fmt.Sprintf(usage, written)
			}
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}%s}]%s}\n\n", inChoice, inChunk)
		}
		fmt.Fprintf(w, "data: {\"choices\":[{\"finish_reason\":\"stop\"}]"+usage+"}\n\ndata: [DONE]\n\n", written)
		return true
	})
}

func TestEachChunkIsCountedInOneWay(t *testing.T) {
	long := strings.Repeat("word ", 4000)
	for name, c := range map[string]struct {
		engine, version, request, row string
		want                          countsAsked
		uncounted                     bool
	}{
		"ids are enough":           {want: countsAsked{ids: true}},
		"a build between releases": {version: "1.0.1rc1.dev3+gabc", want: countsAsked{ids: true}},
		"an earlier release":       {version: "0.9.2", want: countsAsked{true, true}},
		"an unknown release":       {version: "unknown", want: countsAsked{true, true}},
		"another engine":           {engine: "sglang", want: countsAsked{running: true}},
		"a long prompt":            {row: `{"prompt":"` + long + `"}`, want: countsAsked{running: true}},
		"ids are turned off":       {request: `{"return_token_ids":false}`, want: countsAsked{running: true}},
		"ids are removed":          {request: `{"return_token_ids":null}`, want: countsAsked{running: true}},
		"a row turns ids off":      {row: `{"prompt":"q","request":{"return_token_ids":false}}`, want: countsAsked{running: true}},
		"the name, further in":     {request: `{"metadata":{"return_token_ids":"no"}}`, want: countsAsked{ids: true}},
		"hidden reasoning":         {request: `{"include_reasoning":false}`, want: countsAsked{true, true}},
		"the study's own options":  {request: `{"stream_options":{"include_usage":true}}`, row: `{"prompt":"` + long + `"}`, uncounted: true},
	} {
		t.Run(name, func(t *testing.T) {
			var asked countsAsked
			job := newJob(t, countingServer(t, &asked).URL, cmp.Or(c.row, `{"prompt":"q"}`)+"\n", plan.Measure{Concurrency: 1, Request: []byte(c.request)})
			job.Step.Measure().Warmup = 0
			found := fmt.Sprintf(`{"model":"mock","dialect":%q,"version":%q}`, cmp.Or(c.engine, "vllm"), cmp.Or(c.version, "0.26.0"))
			writeFile(t, filepath.Join(job.Dir, steps.ServerFile), found)
			if err := Observe(t.Context(), job); err != nil {
				t.Fatal(err)
			}

			want := []int{3, 1, 2}
			if c.uncounted {
				want = nil
			}
			if r := counted(t, job)[0]; asked != c.want || !slices.Equal(r.ChunkTokens, want) || r.CompletionTokens != 6 {
				t.Errorf("asked for %+v, and counted %v of %d; want %+v and %v", asked, r.ChunkTokens, r.CompletionTokens, c.want, want)
			}
		})
	}
}
