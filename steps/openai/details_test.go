package openai

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/study-tool/study/steps/record"
)

func withID(text, ids string) string {
	return fmt.Sprintf(`data: {"id":"cmpl-1","choices":[{"text":%q,"token_ids":%s}]}`+"\n\n", text, ids)
}

func usageOf(tokens int) string {
	return fmt.Sprintf(`data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":%d}}`+"\n\n", tokens)
}

func TestTokenIDsAreKeptOnlyWhole(t *testing.T) {
	events := []string{withID("a", "[5]"), withID("b", "[1234]"), withID("c", "[0]"), withID("de", "[6,7]"), withID("f", "[8]"), withID("", "[2]")}

	r := replayEvents(append(events, usageOf(7), done)...)
	if want := []int{5, 1234, 0, 6, 7, 8, 2}; !slices.Equal(r.TokenIDs, want) || !slices.Equal(r.ChunkTokens, []int{1, 1, 1, 2, 1}) {
		t.Errorf("ids %v in chunks of %v, want %v", r.TokenIDs, r.ChunkTokens, want)
	}
	if r.RequestID != "cmpl-1" {
		t.Errorf("request id %q", r.RequestID)
	}

	for name, last := range map[string]string{"one is missing": usageOf(8), "one is no number": withID("g", `["x"]`)} {
		if r := replayEvents(append(events, last, done)...); r.TokenIDs != nil {
			t.Errorf("%s: kept %v", name, r.TokenIDs)
		}
	}
}

func TestTokenIDsCountAStreamThatEndsBeforeItsUsage(t *testing.T) {
	events := []string{withID("a", "[5]"), withID("bc", "[6,7]")}
	for name, c := range map[string]struct {
		last   string
		status record.Status
		tokens int
	}{
		"it breaks off":      {withID("d", "[8]"), record.Error, 4},
		"it is finished":     {choiceOf(`"text":"","finish_reason":"stop","token_ids":[2]`), record.OK, 4},
		"a chunk has no ids": {choiceOf(`"text":"d","finish_reason":"stop"`), record.OK, record.Unknown},
	} {
		if r := replayEvents(append(events, c.last)...); r.Status != c.status || r.CompletionTokens != c.tokens {
			t.Errorf("%s: %s with %d tokens, want %s with %d", name, r.Status, r.CompletionTokens, c.status, c.tokens)
		}
	}
}

func TestToolCallsAreData(t *testing.T) {
	want := []record.ToolCall{{ID: "a", Name: "f", Arguments: `{"x":1}`}, {ID: "b", Name: "g", Arguments: "{}"}}
	for name, pieces := range map[string][]string{
		"by index": {
			`{"index":0,"id":"a","function":{"name":"f","arguments":""}}`, `{"index":0,"function":{"arguments":"{\"x\":"}}`,
			`{"index":0,"id":"a","function":{"arguments":"1}"}},{"index":1,"id":"b","function":{"name":"g"}}`, `{"index":1,"function":{"arguments":"{}"}}`,
		},
		"all at index 0": {`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":1}"}}`, `{"index":0,"id":"b","function":{"name":"g","arguments":"{}"}}`},
		"with no index":  {`{"id":"a","function":{"name":"f","arguments":"{\"x\":1}"}},{"id":"b","function":{"name":"g","arguments":"{}"}}`},
	} {
		events := []string{say("I use f.")}
		for _, piece := range pieces {
			events = append(events, deltaOf(`"tool_calls":[`+piece+`]`))
		}

		r := replayEvents(append(events, done)...)
		if !slices.Equal(r.ToolCalls, want) || r.Content() != "I use f." {
			t.Errorf("%s: calls %q, content %q", name, r.ToolCalls, r.Content())
		}
	}
}

func TestTheEnginesOwnAccount(t *testing.T) {
	for member, want := range map[string]record.Account{
		`"timings":{"prompt_ms":12.3456,"predicted_ms":100,"draft_n":9,"draft_n_accepted":4},"metrics":null`: {
			Prefill: 12346 * time.Microsecond, Decode: ms(100), DraftTokens: 9, AcceptedTokens: 4,
		},
		`"metrics":{"time_to_first_token_ms":7,"generation_time_ms":80,"queue_time_ms":2e0,"mean_itl_ms":null}`: {Queue: ms(2), Prefill: ms(7), Decode: ms(80)},
		`"timings":{"prompt_ms":-1,"predicted_ms":"x"}`:                                                         {},
	} {
		r := replayEvents(say("a"), `data: {"choices":[],`+member+"}\n\n", usageOf(1), done)
		if r.Account != want {
			t.Errorf("%s gave %+v", member, r.Account)
		}
	}
}

func TestReplyHeadersBecomeTags(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Request-Id", "req-9")
		w.Header().Set("X-Upstream", "b "+r.Header.Get("Authorization"))
		w.Header().Set("X-Other", "unasked")
		fmt.Fprint(w, withID("a", "null"), done)
	}))
	defer server.Close()

	client, err := New(Config{URL: server.URL, APIKey: "hush", ReplyHeaders: []string{"x-upstream", "x-absent"}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	rowTags := map[string]string{"tier": "2k"}
	r := record.New("1")
	r.Tags = rowTags
	before := time.Now().Truncate(time.Microsecond)
	if err := client.Generate(t.Context(), "completions", []byte("{}"), true, &r); err != nil {
		t.Fatal(err)
	}

	if want := map[string]string{"tier": "2k", "header_x_upstream": "b Bearer [key]"}; !maps.Equal(r.Tags, want) || len(rowTags) != 1 {
		t.Errorf("tags %q, and the row's %q", r.Tags, rowTags)
	}
	if r.RequestID != "req-9" || r.SentAt.Before(before) || r.SentAt.After(time.Now()) {
		t.Errorf("request %q sent at %v", r.RequestID, r.SentAt)
	}
}
