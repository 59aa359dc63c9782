package openai

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/study-tool/study/steps/record"
)

type object = map[string]json.RawMessage

// decoded returns the zero value where raw is of another type.
func decoded[T any](raw json.RawMessage) (value T) {
	_ = json.Unmarshal(raw, &value)
	return value
}

func referenceCount(raw json.RawMessage, old int) int {
	if n, err := strconv.ParseUint(string(raw), 10, 32); err == nil && len(raw) <= 9 {
		return int(n)
	}
	return old
}

// reference adds an event to r by way of encoding/json.
func reference(data string, r *record.Record, stated *total) (chunks int) {
	top := decoded[object]([]byte(data))
	var choice object
	if choices := decoded[[]json.RawMessage](top["choices"]); len(choices) > 0 {
		choice = decoded[object](choices[0])
	}
	delta := decoded[object](choice["delta"])
	text := cmp.Or(decoded[string](delta["content"]), decoded[string](choice["text"]), decoded[string](delta["refusal"]))
	thought := cmp.Or(decoded[string](delta["reasoning"]), decoded[string](delta["reasoning_content"]))
	r.Text, r.Reasoning = r.Text+text, r.Reasoning+thought
	r.FinishReason = cmp.Or(decoded[string](choice["finish_reason"]), r.FinishReason)
	usage := decoded[object](top["usage"])
	stated.note(referenceCount(usage["completion_tokens"], 0), text+thought != "")
	if string(usage["prompt_tokens"]) == "0" {
		usage = nil
	}
	r.PromptTokens = referenceCount(usage["prompt_tokens"], r.PromptTokens)
	r.CachedTokens = referenceCount(decoded[object](top["timings"])["cache_n"], r.CachedTokens)
	r.CachedTokens = referenceCount(decoded[object](usage["prompt_tokens_details"])["cached_tokens"], r.CachedTokens)
	return min(1, len(text+thought))
}

func payloads() (all []string) {
	for _, stream := range streams {
		for _, e := range stream.events {
			all = append(all, strings.TrimSpace(strings.TrimPrefix(e, "data:")))
		}
	}
	return append(all, `{"a":[1.5e-3,-0,true,false,{"\u0062":"\/"}],"\u0063hoices":[{"text":"x","text":"y"}]}`, `{"a":01}`, `{"a":1,}`, "{}\x00")
}

// FuzzStream sends an event and then a changed copy, twice, so that the fast
// path sees near misses. Whole, cut or a byte at a time (which never takes the
// fast path), the stream must read the same, and as encoding/json reads it.
func FuzzStream(f *testing.F) {
	for _, p := range payloads() {
		f.Add(p, uint(strings.LastIndex(p, `"}`)), uint8(0), "z", uint(len(p)))
		f.Add(p, uint(strings.LastIndex(p, ":")+1), uint8(1), "8", uint(3))
	}
	f.Fuzz(checkStream)
}

// TestNearMisses is a seeded sample of what FuzzStream tries.
func TestNearMisses(t *testing.T) {
	random, all := rand.New(rand.NewPCG(1, 2)), payloads()
	slices.Sort(all)
	inserts := []string{"", "z", "0", "12", "-", ".5", `"`, `\`, `\u00e9`, `\ud83d`, "é", "\xff", " ", "\r", "\n", ",", "}", "null", `","text":"w`}
	for range 8000 {
		checkStream(t, all[random.IntN(len(all))], random.Uint(), uint8(random.IntN(3)), inserts[random.IntN(len(inserts))], random.Uint())
	}
}

var secondHalf = regexp.MustCompile(`"\\u[dD][c-fC-F]`)

func checkStream(t *testing.T, first string, at uint, drop uint8, insert string, cut uint) {
	i := int(at % uint(len(first)+1))
	second := first[:i] + insert + first[min(len(first), i+int(drop)):]
	events, body := []string{first, first, second, second, first}, ""
	for _, e := range events {
		body += "data: " + e + "\n\n"
	}
	body += done
	const head = "HTTP/1.0 200 OK\r\n\r\n"
	got, single := replay(head, body), append(make([]string, 0, len(body)+1), head)
	for i := range len(body) {
		single = append(single, body[i:i+1])
	}
	k := 1 + int(cut%uint(len(body)-1))
	for _, other := range []record.Record{replay(single...), replayEvents(body[:k], body[k:])} {
		if content(other) != content(got) {
			t.Fatalf("whole: %s\n  cut: %s", content(got), content(other))
		}
	}

	// The reference reads one line of UTF-8, and no tool calls, whole messages or split pairs.
	both := first + "\x00" + second
	if got.Status != record.OK || !utf8.ValidString(both) || strings.ContainsAny(both, "\r\n") || secondHalf.MatchString(both) ||
		strings.Contains(both, "tool_calls") || strings.Contains(both, "message") || strings.Contains(both, "[DONE]") {
		return
	}
	want, chunks, stated := record.New("1"), 0, new(total)
	for _, e := range events {
		if strings.TrimSpace(e) != "" && !json.Valid([]byte(e)) {
			t.Fatalf("%q was accepted", e)
		}
		chunks += reference(e, &want, stated)
	}
	want.Chunks, want.ChunkTokens, want.CompletionTokens = got.Chunks, got.ChunkTokens, stated.tokens(chunks)
	want.TokenIDs = got.TokenIDs
	if want.CompletionTokens == record.Unknown && len(got.TokenIDs) > 0 && len(got.ChunkTokens) > 0 {
		want.CompletionTokens = len(got.TokenIDs)
	}
	if content(got) != content(want) || len(got.Chunks) != chunks {
		t.Fatalf(" got %s\nwant %s with %d chunks", content(got), content(want), chunks)
	}
}
