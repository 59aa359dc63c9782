package record

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// viaJSON reads a stored line with encoding/json.
func viaJSON(t *testing.T, line []byte) Record {
	var members map[string]json.RawMessage
	check(t, json.Unmarshal(line, &members))
	r := New("")
	targets := map[string]any{
		"id": &r.ID, "repetition": &r.Repetition, "attempt": &r.Attempt, "status": &r.Status, "error": &r.Error,
		"prompt_sha256": &r.PromptSHA256, "request": &r.Request, "finish_reason": &r.FinishReason, "clock": &r.Clock,
		"tags": &r.Tags, "prompt_tokens": &r.PromptTokens, "completion_tokens": &r.CompletionTokens,
		"cached_tokens": &r.CachedTokens, "shared_reads": &r.SharedReads, "text": &r.Text, "reasoning": &r.Reasoning,
		"answers": &r.Answers, "chunk_tokens": &r.ChunkTokens,
	}
	times := map[string]*time.Duration{"start": &r.Start, "ttft": &r.TTFT, "e2e": &r.E2E, "late": &r.Late}
	for name, value := range members {
		stem, suffix, _ := strings.Cut(name, "_")
		unit := map[string]time.Duration{"us": time.Microsecond, "ns": 1}[suffix]
		switch {
		case unit == 0:
			check(t, json.Unmarshal(value, targets[name]))
		case stem == "gaps":
			var gaps []time.Duration
			var at time.Duration
			check(t, json.Unmarshal(value, &gaps))
			for _, gap := range gaps {
				at += gap * unit
				r.Chunks = append(r.Chunks, at)
			}
		default:
			check(t, json.Unmarshal(value, times[stem]))
			*times[stem] *= unit
		}
	}
	if len(r.ChunkTokens) == 0 {
		r.ChunkTokens = nil
	}
	return r
}

// FuzzDecode holds that whatever the decoder accepts, encoding/json reads alike.
func FuzzDecode(f *testing.F) {
	stored, err := new(encoder).append(nil, new(full()))
	check(f, err)
	f.Add(bytes.TrimSpace(stored))
	for _, member := range []string{
		`"text":"\ud83d\ude00\ud83d\u0041\/\b"`, `"gaps_ns":[0,1,22,333,4444,55555,666666,7777777,88888888,-1, 5 ,0]`,
		`"gaps_us":[0,9,1,2,3,4,5,6,7,8,10,0]`, `"gaps_us":[01,2,3,4,5,6]`, ` "answers" : { "k":{"probability":-0.5e+1}}`, `"t\u0061gs":{}`, `"request": {"a":"\\"}`,
	} {
		f.Add([]byte(`{"id":"a","repetition":1,"attempt":1,"status":"ok",` + member + "}"))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		d, skipping := &decoder{}, &decoder{skipChunks: true, skipText: true}
		_, _ = d.decode(stored[:len(stored)-1]) // Fills its caches.
		d.chunks, d.tokens = nil, nil
		header, skipErr := skipping.decode(line)
		got, err := d.decode(line)
		if err != nil {
			return
		}
		want := viaJSON(t, line)
		equal(t, *got, want)
		check(t, skipErr)
		want.Text, want.Reasoning, want.Chunks, want.ChunkTokens = "", "", nil, nil
		equal(t, *header, want)
	})
}

// FuzzEncode holds that both readers get back whatever is written.
func FuzzEncode(f *testing.F) {
	f.Add("plain words that fill a word", int64(1000), int64(99999000), 0.5)
	f.Add("\x00\x1f\x7f\"\\ \xff\u2028 long enough", int64(7), int64(3), -1e-300)
	f.Fuzz(func(t *testing.T, text string, first, second int64, p float64) {
		r := New("a")
		r.Text, r.Chunks = text, []time.Duration{time.Duration(first), time.Duration(second), 0, 0, 0, 0}
		r.Answers = map[string]Answer{"k": {Probability: &p}}
		line, err := new(encoder).append(nil, &r)
		if err != nil {
			return
		}
		got, err := new(decoder).decode(line[:len(line)-1])
		check(t, err)
		if !utf8.ValidString(text) {
			r.Text = strings.ToValidUTF8(text, "\ufffd")
		}
		equal(t, *got, r)
		equal(t, viaJSON(t, line), r)
	})
}
