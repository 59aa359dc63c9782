package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

var errTooLarge = fmt.Errorf("the reply is too large to store: the limits are %d MiB, %d chunks and %d answers and options", maxLine>>20, maxChunks, maxMembers)

var errOutOfRange = errors.New("a time or a count is out of range")

// encoder writes stored lines. It remembers the last request, since nearly
// every record repeats it.
type encoder struct {
	request, compact []byte
	keys             []string
	gaps             []int64
}

// append adds r's line to b. After an error, what follows len(b) is rubbish.
func (e *encoder) append(b []byte, r *Record) ([]byte, error) {
	if err := errors.Join(r.checkIdentity(), r.checkChunks()); err != nil {
		return b, err
	}
	if max(len(r.Chunks), len(r.TokenIDs)) > maxChunks || r.members() > maxMembers {
		return b, errTooLarge
	}
	if max(r.Start, r.TTFT, r.E2E) > maxTime || max(r.PromptTokens, r.CompletionTokens, r.CachedTokens) > maxCount {
		return b, errOutOfRange
	}
	start := len(b)
	b = appendString(append(b, `{"id":`...), r.ID)
	b = appendCount(b, `,"repetition":`, r.Repetition)
	b = appendCount(b, `,"attempt":`, r.Attempt)
	b = appendText(b, `,"status":`, string(r.Status))
	b = appendText(b, `,"error":`, r.Error)
	b = appendText(b, `,"prompt_sha256":`, r.PromptSHA256)
	if len(r.Request) > 0 {
		if !bytes.Equal(r.Request, e.request) {
			compact, err := compactObject(r.Request)
			if err != nil {
				return b, err
			}
			e.request, e.compact = append(e.request[:0], r.Request...), compact
		}
		b = append(append(b, `,"request":`...), e.compact...)
	}
	b = appendText(b, `,"finish_reason":`, r.FinishReason)
	if len(r.Tags) > 0 {
		e.keys = sortedKeys(e.keys, r.Tags)
		b = appendTags(append(b, `,"tags":`...), e.keys, r.Tags)
	}
	b = appendCount(b, `,"prompt_tokens":`, r.PromptTokens)
	b = appendCount(b, `,"completion_tokens":`, r.CompletionTokens)
	b = appendCount(b, `,"cached_tokens":`, r.CachedTokens)
	b = appendTime(b, `,"start`, r.Start)
	b = appendTime(b, `,"ttft`, r.TTFT)
	b = appendTime(b, `,"e2e`, r.E2E)
	for i := range optionals {
		f := &optionals[i]
		if !f.isSet(r) {
			continue
		}
		if !f.inRange(r) {
			return b, errOutOfRange
		}
		b = f.appendStored(b, r)
	}
	b = appendText(b, `,"text":`, r.Text)
	b = appendText(b, `,"reasoning":`, r.Reasoning)
	if len(r.Answers) > 0 {
		answers, err := json.Marshal(r.Answers)
		if err != nil {
			return b, fmt.Errorf("answers: %w", err)
		}
		b = append(append(b, `,"answers":`...), answers...)
	}
	b, err := e.appendChunks(b, r)
	if b = append(b, "}\n"...); err == nil && len(b)-start > maxLine {
		err = errTooLarge
	}
	return b, err
}

func appendCount(b []byte, key string, n int) []byte {
	if n < 0 {
		return b
	}
	return strconv.AppendInt(append(b, key...), int64(n), 10)
}

func appendTime(b []byte, stem string, d time.Duration) []byte {
	switch {
	case d < 0:
		return b
	case d%time.Microsecond == 0:
		return strconv.AppendInt(append(append(b, stem...), `_us":`...), d.Microseconds(), 10)
	}
	return strconv.AppendInt(append(append(b, stem...), `_ns":`...), d.Nanoseconds(), 10)
}

func appendText(b []byte, key, s string) []byte {
	if s == "" {
		return b
	}
	return appendString(append(b, key...), s)
}

func appendTags(b []byte, keys []string, tags map[string]string) []byte {
	b = append(b, '{')
	for i, key := range keys {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendString(append(appendString(b, key), ':'), tags[key])
	}
	return append(b, '}')
}

func sortedKeys[V any](into []string, m map[string]V) []string {
	into = into[:0]
	for key := range m {
		into = append(into, key)
	}
	slices.Sort(into)
	return into
}
