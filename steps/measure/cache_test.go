package measure

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/measure/derive"
	"github.com/study-tool/study/steps/result"
)

// caching serves as the named engine, with a token for each word and a cache that
// forgets nothing. It heeds the cache's field of that engine alone.
func caching(t *testing.T, owner string) string {
	var mu sync.Mutex
	held := map[string]bool{}

	routes := http.NewServeMux()
	routes.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"data":[{"id":"m","owned_by":%q}]}`, owner)
	})
	routes.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var in struct {
			Messages []struct{ Content string }
			Salt     string `json:"cache_salt"`
			On       *bool  `json:"cache_prompt"`
		}
		if json.NewDecoder(r.Body).Decode(&in) != nil || in.Salt != "" && owner != "vllm" || in.On != nil && owner != "llamacpp" {
			http.Error(w, "unknown field", http.StatusBadRequest)
			return
		}

		words := strings.Fields(in.Messages[0].Content)
		cached, prefix := 0, in.Salt
		mu.Lock()
		for _, word := range words[:len(words)-1] {
			prefix += " " + word
			if held[prefix] && (in.On == nil || *in.On) {
				cached++
			}
			held[prefix] = true
		}
		mu.Unlock()

		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"x"},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d,`+
			`"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":%d}}}`+"\n\ndata: [DONE]\n\n", len(words), cached)
	})

	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}

// worded returns four rows of 100 words, of which they share the first few.
func worded(shared int) string {
	var b strings.Builder
	for row := range 4 {
		prompt := strings.Repeat("same ", shared) + strings.Repeat(fmt.Sprintf("row%d ", row), 100-shared)
		fmt.Fprintf(&b, `{"id":"%d","prompt":%q}`+"\n", row, prompt)
	}
	return b.String()
}

// cacheStory tells a result's means, its cached share, and what the cache cost it.
func cacheStory(r result.Measurement) string {
	story := fmt.Sprintf("%s %.3f", r.CacheMeans, result.OrZero(r.CachedShare))
	for _, w := range r.Withheld {
		if w.Reason.Has(result.CacheHelped) {
			story += fmt.Sprintf(" untimed%v%s", w.Repetitions, w.Only)
		}
	}
	return story
}

func TestNoPassIsHelpedByAnEarlierOne(t *testing.T) {
	synthetic := &plan.Suite{Synthetic: &plan.Synthetic{Count: 4, InputTokens: plan.Fixed(1000), OutputTokens: plan.Fixed(1), Approximate: true}}
	withTool := func(parameter string) plan.Measure {
		return plan.Measure{Request: fmt.Appendf(nil, `{"tools":[{"function":{"parameters":{"properties":{%q:{}}}}}]}`, parameter)}
	}
	for name, c := range map[string]struct {
		owner         string
		shared        int
		m             plan.Measure
		first, second string
	}{
		"a salt keeps the shared prefix": {owner: "vllm", shared: 40, first: "salt 0.300", second: "salt 0.300"},
		"a switch":                       {owner: "llamacpp", first: "switch 0.000", second: "switch 0.000"},
		"a tool names the salt":          {owner: "vllm", m: withTool("cache_salt"), first: "salt 0.000", second: "salt 0.000"},
		"a tool names the switch":        {owner: "llamacpp", m: withTool("cache_prompt"), first: "switch 0.000", second: "switch 0.000"},
		"no means":                       {first: "none 0.660 untimed[2 3]", second: "none 0.990 untimed[]"},
		"no means, and a shared prefix":  {shared: 80, first: "none 0.860 untimed[2 3]", second: "none 0.990 untimed[]"},
		"a salt that the study removes":  {owner: "vllm", m: plan.Measure{Request: []byte(`{"cache_salt":null}`)}, first: "none 0.660 untimed[2 3]", second: "none 0.990 untimed[]"},
		"warm":                           {owner: "vllm", m: plan.Measure{Cache: plan.CacheWarm}, first: "none 0.660", second: "none 0.990"},
		"synthetic":                      {m: plan.Measure{Suite: synthetic}, first: "salted_text 0.001", second: "salted_text 0.001"},
		"synthetic and warm":             {m: plan.Measure{Suite: synthetic, Cache: plan.CacheWarm}, first: "none 0.666", second: "none 0.999"},
	} {
		t.Run(name, func(t *testing.T) {
			url := caching(t, c.owner)
			c.m.Repetitions = 3
			for _, want := range []string{c.first, c.second} {
				if got := cacheStory(measure(t, newJob(t, url, worded(c.shared), c.m))); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		})
	}
}

func TestLapsAreSetApartOrNotTimed(t *testing.T) {
	m := plan.Measure{Concurrency: 1, Duration: plan.Duration(300 * time.Millisecond)}
	for owner, helped := range map[string]bool{"vllm": false, "llamacpp": false, "": true} {
		r := measure(t, newJob(t, caching(t, owner), worded(0), m))
		if r.Requests <= 4 {
			t.Skip("the machine was too slow for a second lap")
		}
		if story := cacheStory(r); strings.HasSuffix(story, "untimed[]later_laps") != helped || (*r.CachedShare > 0) != helped {
			t.Errorf("%q: %s", owner, story)
		}
	}
}

func TestASwitchKeepsAPrefixThatDominates(t *testing.T) {
	job := newJob(t, caching(t, "llamacpp"), worded(80), plan.Measure{})
	if got := cacheStory(measure(t, job)); got != "switch 0.600" {
		t.Errorf("got %s, want three of four rows to reuse 80 of their 100 tokens", got)
	}
}

func TestTheAuditHoldsPromptsToTheirSalt(t *testing.T) {
	suite := &plan.Suite{Synthetic: &plan.Synthetic{Count: 2, InputTokens: plan.Fixed(20), OutputTokens: plan.Fixed(1), Approximate: true}}
	job := newJob(t, caching(t, ""), "", plan.Measure{Suite: suite})
	measure(t, job)
	if err := derive.Audit(t.Context(), job, files{}); err != nil {
		t.Fatal(err)
	}

	observed, err := workload.ReadObserved(job.Dir)
	if err == nil {
		observed.Salt += "x"
		err = observed.Write(job.Dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := derive.Audit(t.Context(), job, files{}); !errors.Is(err, steps.ErrMismatch) {
		t.Errorf("with another salt: %v", err)
	}
}

func TestACacheThatAnEarlierRunFilledInSilence(t *testing.T) {
	var seen sync.Map
	routes := http.NewServeMux()
	routes.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":[{"id":"m"}]}`) })
	routes.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Messages json.RawMessage }
		_ = json.NewDecoder(r.Body).Decode(&body)
		if _, cached := seen.LoadOrStore(string(body.Messages), true); !cached {
			time.Sleep(400 * time.Millisecond)
		}
		fmt.Fprint(w, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]}`)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)

	for _, row := range []string{`{"prompt":"%d %s"}`, `{"messages":[{"role":"user","content":"%d again %s"}]}`} {
		rows := fmt.Sprintf(row, 1, strings.Repeat("word ", 40))
		for run, helped := range []bool{false, true} {
			got := measure(t, newJob(t, server.URL, rows, plan.Measure{}))
			withheld := slices.ContainsFunc(got.Withheld, func(w result.Withheld) bool { return w.Reason.Has(result.CacheHeld) })
			if withheld != helped || (got.PassRequestsPerS == nil) != helped {
				t.Errorf("run %d of %s: withheld %v", run+1, row, got.Withheld)
			}
		}
	}
}
