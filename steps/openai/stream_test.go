package openai

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/study-tool/study/steps/record"
)

func ms(n int) time.Duration { return time.Duration(n) * time.Millisecond }

func counted(text string, tokens int) string {
	return fmt.Sprintf(`data: {"choices":[{"text":%q}],"usage":{"prompt_tokens":7,"total_tokens":%d,"completion_tokens":%d}}`+"\n\n", text, 7+tokens, tokens)
}

const zeros = `data: {"choices":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"prompt_tokens_details":{"cached_tokens":0}}}` + "\n\n"

// Event i of each stream arrives at i+1 ms.
var streams = map[string]struct {
	events                  []string
	text, reasoning, finish string
	chunks, tokens          []int
	// usage is prompt, completion and cached tokens; nil is none of them.
	usage   []int
	failure string
}{
	"role-only and empty chunks are no tokens": {
		events: []string{role, deltaOf(`"content":null,"tool_calls":[]`), say("a"), say(""), say("b"), stop, done},
		text:   "ab", finish: "stop", chunks: []int{3, 5}},
	"reasoning": {
		events:    []string{role, deltaOf(`"reasoning":"x"`), deltaOf(`"reasoning":"y"`), say("a"), done},
		reasoning: "xy", text: "a", chunks: []int{2, 3, 4}},
	"reasoning_content": {
		events:    []string{deltaOf(`"reasoning_content":"x"`), deltaOf(`"reasoning_content":"y"`), done},
		reasoning: "xy", chunks: []int{1, 2}},
	"both spellings count once": {
		events:    []string{deltaOf(`"reasoning":"x","reasoning_content":"x"`), deltaOf(`"reasoning":"y","reasoning_content":"y"`), done},
		reasoning: "xy", chunks: []int{1, 2}},
	"a tool call is text": {
		events: []string{deltaOf(`"tool_calls":[{"function":{"name":"f","arguments":""}}]`), deltaOf(`"tool_calls":[{"function":{"arguments":"{}"}}]`), done},
		text:   "f{}", chunks: []int{1, 2}},
	"escapes and wide characters": {
		events: []string{say(`é`), say(`\ud83d\ude00\n\"`), say(`日本`), say(`\ud83d`), done},
		text:   "é😀\n\"日本\ufffd", chunks: []int{1, 2, 3, 4}},
	"a character split over two events": {
		events: []string{say("\xe6\x97"), say("\xa5"), done}, text: "日", chunks: []int{1, 2}},
	"a surrogate pair split over two events": {
		events: []string{say(`a\ud83d`), say(`\ude00\ud83d`), deltaOf(`"reasoning":"\ud83d"`), say(`\uDE01`), deltaOf(`"reasoning":"\ude02"`), done},
		text:   "a😀😁", reasoning: "😂", chunks: []int{1, 2, 3, 4, 5}},
	"halves that are no pair": {
		events: []string{say(`\ud83d`), say("a"), say(`\ude00`), say(`\\ud83d`), say(`\ude00`), done},
		text:   "\ufffda\ufffd\\ud83d\ufffd", chunks: []int{1, 2, 3, 4, 5}},
	"CRLF, CR, comments, other fields and no space": {
		events: []string{"\ufeff: ping\r\n\r\n", "id: 1\r\nevent: message\r\n" + `data:{"choices":[{"text":"a"}]}` + "\r\n\r\n",
			`data:{"choices":[{"text":"b"}]}` + "\r\n\r\n", `data:{"choices":[{"text":"c"}]}` + "\r\r", "data:[DONE]\r\n\r\n"},
		text: "abc", chunks: []int{2, 3, 4}},
	"an event of several lines": {
		events: []string{"data: {\"choices\":\ndata: [{\"text\":\"a\"}]}\n\n", done}, text: "a", chunks: []int{1}},
	"usage alone": {
		events: []string{say("a b c"), stop, `data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":4}}}` + "\n\n", done},
		text:   "a b c", finish: "stop", chunks: []int{1}, usage: []int{9, 3, 4}},
	"usage beside a choice": {
		events: []string{say("a"), `data: {"choices":[{"text":"b","finish_reason":"length"}],"usage":{"prompt_tokens":9,"completion_tokens":5,"prompt_tokens_details":null}}` + "\n\n", done},
		text:   "ab", finish: "length", chunks: []int{1, 2}, usage: []int{9, 5, -1}},
	"a running count": {
		events: []string{counted("", 0), counted("a", 1), counted("", 2), counted("b", 4), counted("c", 5), done},
		text:   "abc", chunks: []int{2, 4, 5}, tokens: []int{1, 3, 1}, usage: []int{7, 5, -1}},
	"a count that does not run": {
		events: []string{counted("a", 0), counted("b", 0), counted("", 2), done}, text: "ab", chunks: []int{1, 2}, usage: []int{7, 2, -1}},
	"each chunk's own count is not the total": {
		events: []string{counted("a", 1), counted("b", 1), counted("c", 1), counted("", 1), done}, text: "abc", chunks: []int{1, 2, 3}, usage: []int{7, -1, -1}},
	"nor is a count that fell": {
		events: []string{counted("a", 2), counted("b", 1), counted("c", 3), counted("d", 5), done}, text: "abcd", chunks: []int{1, 2, 3, 4}, usage: []int{7, -1, -1}},
	"nor one that follows each chunk": {
		events: []string{say("a"), counted("", 2), say("b"), counted("", 2), done}, text: "ab", chunks: []int{1, 3}, usage: []int{7, -1, -1}},
	"a total after each chunk's own count": {
		events: []string{counted("a", 1), counted("b", 1), counted("", 2), done}, text: "ab", chunks: []int{1, 2}, usage: []int{7, 2, -1}},
	"a token shown in two chunks": {
		events: []string{counted("a", 1), counted("b", 2), counted("c", 2), counted("d", 3), done}, text: "abcd", chunks: []int{1, 2, 3, 4}, usage: []int{7, 3, -1}},
	"a total far below the chunks": {
		events: []string{strings.Repeat(say("a"), 9), counted("", 1), done}, text: "aaaaaaaaa", chunks: slices.Repeat([]int{1}, 9), usage: []int{7, -1, -1}},
	"token ids": {
		events: []string{`data: {"choices":[{"text":"a","token_ids":[1,2]}]}` + "\n\n", `data: {"choices":[{"text":"b","token_ids":[1,2]}]}` + "\n\n", done},
		text:   "ab", chunks: []int{1, 2}, tokens: []int{2, 2}, usage: []int{-1, 4, -1}},
	"llama.cpp's cache count": {
		events: []string{say("a"), `data: {"choices":[],"timings":{"cache_n":6,"predicted_n":1}}` + "\n\n", done},
		text:   "a", chunks: []int{1}, usage: []int{-1, -1, 6}},
	"a null message beside a delta": {
		events: []string{choiceOf(`"delta":{"content":"a"},"message":null`), choiceOf(`"delta":{"content":"b"},"message":null`), done},
		text:   "ab", chunks: []int{1, 2}},
	"a message that repeats the deltas": {
		events: []string{choiceOf(`"delta":{"content":"a"},"message":{"content":"a"}`), choiceOf(`"delta":{"content":"b"},"message":{"content":"ab"}`),
			choiceOf(`"message":{"content":"ab"}`), done},
		text: "ab", chunks: []int{1, 2}},
	"messages in place of deltas": {
		events: []string{choiceOf(`"message":{"content":"a"},"delta":null`), choiceOf(`"message":{"content":"b"},"delta":null`), done},
		text:   "ab", chunks: []int{1, 2}},
	"an empty delta beside a whole message": {
		events: []string{`{"choices":[{"message":{"content":"a"},"delta":{"content":""}}]}`}, text: "a"},
	"usage of zeros is none": {events: []string{say("a"), zeros, done}, text: "a", chunks: []int{1}},
	"zeros replace no count": {
		events: []string{counted("a", 1), zeros, done}, text: "a", chunks: []int{1}, tokens: []int{1}, usage: []int{7, 1, -1}},
	"a count from before the text is not the total": {
		events: []string{counted("", 1), say("a"), say("b"), done}, text: "ab", chunks: []int{2, 3}, usage: []int{7, -1, -1}},
	"a ping": {
		events: []string{say("a"), "event: ping\r\ndata: 2024-02-14 10:00:00.1\r\n\r\n", "event: ping\n" + say("x"), say("b"), done},
		text:   "ab", chunks: []int{1, 4}},
	"a finish_reason and a clean end": {events: []string{say("a"), stop}, text: "a", finish: "stop", chunks: []int{1}},
	"no blank line after the end":     {events: []string{say("a"), "data: [DONE]"}, text: "a", chunks: []int{1}},
	"text after the end":              {events: []string{say("a"), done, say("b")}, text: "a", chunks: []int{1}},
	"no blank line after the last text": {
		events: []string{say("a"), `data: {"choices":[{"text":"b","finish_reason":"stop"}]}` + "\n"}, text: "ab", finish: "stop", chunks: []int{1, 2}},

	"an error object": {
		events: []string{say("a"), `data: {"error":{"message":"out of memory","code":500}}` + "\n\n", done},
		text:   "a", chunks: []int{1}, failure: "the server reported an error: out of memory"},
	"a flat error":   {events: []string{`data: {"object":"error","message":"too long"}` + "\n\n", done}, failure: "too long"},
	"an error field": {events: []string{`error: {"message":"no context left"}` + "\n\n"}, failure: "no context left"},
	"an error event that looks like text": {
		events: []string{say("a"), "event: error\n" + say("b"), done}, text: "a", chunks: []int{1}, failure: "reported an error"},
	"no ending":       {events: []string{say("a"), say("b")}, text: "ab", chunks: []int{1, 2}, failure: "neither a finish_reason nor [DONE]"},
	"no tokens":       {events: []string{role, done}, failure: "no tokens"},
	"an empty answer": {events: []string{role, stop, done}, finish: "stop"},
	"abort": {
		events: []string{say("a"), strings.Replace(stop, "stop", "abort", 1), done}, text: "a", finish: "abort", chunks: []int{1}, failure: "abort"},
	"a stop after an abort": {
		events: []string{say("a"), strings.Replace(stop, "stop", "abort", 1), stop, done}, text: "a", finish: "abort", chunks: []int{1}, failure: "abort"},
	"broken JSON":          {events: []string{say("a"), say(`b"`), done}, text: "a", chunks: []int{1}, failure: "not a completion in JSON"},
	"text of wrong type":   {events: []string{deltaOf(`"content":[1]`), done}, failure: "not a completion in JSON"},
	"a second choice":      {events: []string{`data: {"choices":[{"index":1,"text":"a"}]}` + "\n\n", done}, failure: "several choices"},
	"a web page":           {events: []string{"<html>sign in</html>\n"}, failure: "neither a finish_reason"},
	"an error, unstreamed": {events: []string{`{"error":"busy"}`}, failure: "busy"},
	"not streamed": {
		events: []string{` {"choices":[{"message":{"content":"a","reasoning":"x"},`, `"finish_reason":"stop"}],"usage":{"prompt_tokens":2,"completion_tokens":3}}`},
		text:   "a", reasoning: "x", finish: "stop", usage: []int{2, 3, -1}},
}

func TestStreams(t *testing.T) {
	for name, want := range streams {
		t.Run(name, func(t *testing.T) {
			r := replayEvents(want.events...)
			if (r.Status == record.OK) != (want.failure == "") || !strings.Contains(r.Error, want.failure) {
				t.Errorf("status %s, error %q; want the failure %q", r.Status, r.Error, want.failure)
			}
			if r.Text != want.text || r.Reasoning != want.reasoning || r.FinishReason != want.finish {
				t.Errorf("text %q, reasoning %q, finish %q", r.Text, r.Reasoning, r.FinishReason)
			}
			if !slices.EqualFunc(r.Chunks, want.chunks, func(d time.Duration, n int) bool { return d == ms(n) }) {
				t.Errorf("chunks at %v, want %v ms", r.Chunks, want.chunks)
			}
			if first := append(slices.Clone(r.Chunks), record.Unknown)[0]; r.TTFT != first || r.E2E <= 0 || r.E2E < r.TTFT {
				t.Errorf("TTFT %v, E2E %v, chunks %v", r.TTFT, r.E2E, r.Chunks)
			}
			if !slices.Equal(r.ChunkTokens, want.tokens) {
				t.Errorf("tokens of chunks %v, want %v", r.ChunkTokens, want.tokens)
			}
			if want.usage == nil {
				want.usage = []int{-1, -1, -1}
			}
			if got := []int{r.PromptTokens, r.CompletionTokens, r.CachedTokens}; !slices.Equal(got, want.usage) {
				t.Errorf("usage %v, want %v", got, want.usage)
			}
		})
	}
}

// content is all of a record that does not depend on how its bytes arrived.
func content(r record.Record) string {
	return fmt.Sprintf("%s %q %q %q %q %d %v %d %d %d %v %q", r.Status, r.Error, r.Text, r.Reasoning, r.FinishReason,
		len(r.Chunks), r.ChunkTokens, r.PromptTokens, r.CompletionTokens, r.CachedTokens, r.TokenIDs, r.ToolCalls)
}

func TestManyEventsInOneRead(t *testing.T) {
	texts := []string{"a", " be", " sea", "é", "fifteen letters", "sixteen letters!", "a text that is longer than the rest", `\n`, " x", " y", " z"}
	var events []string
	for _, text := range slices.Concat(texts, texts) {
		events = append(events, `data: {"choices":[{"delta":{"content":"`+text+`"}}]}`+"\n\n")
	}
	end := `data: {"choices":[],"usage":{"prompt_tokens":1,"completion_tokens":99}}` + "\n\n" + done

	apart := replayEvents(append(events, end)...)
	got := replayEvents(strings.Join(events[:5], ""), strings.Join(events[5:], ""), end)
	sizes := func(r record.Record) [3]int { return [3]int{r.ReplyBytes, r.FirstChunkBytes, r.LargestChunkBytes} }
	times := slices.Concat(slices.Repeat([]time.Duration{ms(1)}, 5), slices.Repeat([]time.Duration{ms(2)}, 17))
	if content(got) != content(apart) || sizes(got) != sizes(apart) || got.LargestChunkBytes != 35 || got.SharedReads != 20 || !slices.Equal(got.Chunks, times) {
		t.Errorf(" got %+v\nwant %+v", got, apart)
	}
}

func TestSplitAnywhere(t *testing.T) {
	for name, stream := range streams {
		want, wire := content(replayEvents(stream.events...)), streamHead
		for _, e := range stream.events {
			wire += framed(e)
		}
		wire += lastChunk
		check := func(how string, r record.Record) {
			if got := content(r); got != want {
				t.Fatalf("%s, %s:\n got %s\nwant %s", name, how, got, want)
			}
		}
		for i := range wire {
			check(fmt.Sprint("reads cut at ", i), replay(wire[:i], wire[i:]))
		}
		var single, chunks []string
		for _, c := range []byte(wire) {
			single = append(single, string([]byte{c}))
		}
		for _, c := range []byte(strings.Join(stream.events, "")) {
			chunks = append(chunks, string([]byte{c}))
		}
		check("a byte a read", replay(single...))
		check("a byte a chunk", replayEvents(chunks...))
	}
}

func TestFinishReasons(t *testing.T) {
	for reason, want := range map[string]bool{
		"stop": true, "length": true, "tool_calls": true, "eos_token": true,
		"error": false, "cancelled": false, "timeout": false, "aborted": false, "insufficient_system_resource": false,
	} {
		if r := replayEvents(say("a"), strings.Replace(stop, "stop", reason, 1), done); (r.Status == record.OK) != want {
			t.Errorf("%s: status %s", reason, r.Status)
		}
	}
}

func TestEndIsTheProtocols(t *testing.T) {
	for _, end := range [][]string{{done, ": bye\n\n"}, {"data: [DONE]\n"}} {
		if r := replayEvents(append([]string{say("a"), stop}, end...)...); r.E2E != ms(3) {
			t.Errorf("%q: E2E is %v, and [DONE] came at 3 ms", end, r.E2E)
		}
	}
}

func TestSharedReadsAreCounted(t *testing.T) {
	r := replayEvents(role+say("a"), say("b")+say("c")+say("d"), say("e")+done)
	if want := []time.Duration{ms(1), ms(2), ms(2), ms(2), ms(3)}; r.SharedReads != 2 || !slices.Equal(r.Chunks, want) {
		t.Errorf("%d shared reads, chunks %v", r.SharedReads, r.Chunks)
	}
}

func TestLongEvents(t *testing.T) {
	for size, failure := range map[int]string{3 << 20: "", maxReply + 1: "limit of 32 MiB"} {
		var pieces []string
		for piece := range slices.Chunk([]byte(say(strings.Repeat("x", size))+done), 64<<10) {
			pieces = append(pieces, string(piece))
		}
		r := replayEvents(pieces...)
		if !strings.Contains(r.Error, failure) || failure == "" && (len(r.Text) != size || r.Status != record.OK) {
			t.Errorf("%d bytes: kept %d, error %q", size, len(r.Text), r.Error)
		}
	}
}

func TestFraming(t *testing.T) {
	body := say("a") + done
	for name, c := range map[string]struct{ wire, failure string }{
		"a length":              {wire: fmt.Sprintf("HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s", len(body), body)},
		"until the close":       {wire: "HTTP/1.0 200 OK\n\n" + body},
		"an interim reply":      {wire: "HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + streamHead + framed(body) + lastChunk},
		"extension and trailer": {wire: streamHead + strings.Replace(framed(body), "\r", ";x=y\r", 1) + "0\r\nX: y\r\n\r\n"},
		"another protocol":      {"SSH-2.0-OpenSSH_9.2\r\n", "not HTTP"},
		"a bad chunk size":      {streamHead + "-1\r\n", "chunk size"},
		"a chunk too long":      {streamHead + "1\r\n:abc\r\n", "longer than its size"},
		"endless headers":       {"HTTP/1.1 200 OK\r\n" + strings.Repeat("X: y\r\n", maxHead), "256 KiB"},
		"compression":           {"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n", "compressed"},
		"a redirect":            {"HTTP/1.1 307 X\r\nLocation: /y\r\nContent-Length: 0\r\n\r\n", "HTTP 307: Temporary Redirect"},
		"llama.cpp's refusal":   {"HTTP/1.1 400 X\r\n\r\n" + `{"error":{"code":400,"message":"too long"}}`, "HTTP 400: too long"},
		"FastAPI's refusal":     {"HTTP/1.1 422 X\r\n\r\n" + `{"detail":[{"msg":"bad field","input":"secret"}]}`, "HTTP 422: bad field"},
	} {
		r := replay(c.wire)
		if !strings.Contains(cmp.Or(r.Error, r.Text), cmp.Or(c.failure, "a")) || (r.Status == record.OK) != (c.failure == "") {
			t.Errorf("%s: status %s, text %q, error %q", name, r.Status, r.Text, r.Error)
		}
	}
}

func TestScrub(t *testing.T) {
	for _, c := range []struct{ body, message, want string }{
		{hello, "bad input 'Say hello to the lighthouse keeper.' for user", "bad input '[prompt]' for user"},
		{hello, "near …to the lighthouse kee…", "near …[prompt]…"},
		{`{"prompt":"first secret line\nsecond secret line"}`, `got "first secret line\nsecond secret line"`, `got "[prompt]"`},
		{`{"prompt":"2+2=?"}`, "cannot read 2+2=?", "cannot read [prompt]"},
		{`{"prompt":"秘密の質問はこれです"}`, `got \u79d8\u5bc6\u306e\u8cea\u554f`, "got [prompt]"},
		{hello, "request (9 tokens) exceeds\n\x1bthe context", "request (9 tokens) exceeds the context"},
		{hello, strings.Repeat("é", maxMessage), strings.Repeat("é", maxMessage/2) + "…"},
	} {
		if got := Scrub(c.message, []byte(c.body)); got != c.want {
			t.Errorf("Scrub(%q) = %q, want %q", c.message, got, c.want)
		}
	}
}
