package record

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

var errTooLarge = fmt.Errorf("the reply is too large to store: the limits are %d MiB, %d chunks and %d answers and options", maxLine>>20, maxChunks, maxMembers)

// encoder writes stored lines. It remembers the last request, since nearly
// every record repeats it.
type encoder struct {
	request, compact []byte
	keys             []string
}

// append adds r's line to b. After an error, what follows len(b) is rubbish.
func (e *encoder) append(b []byte, r *Record) ([]byte, error) {
	if err := errors.Join(r.checkIdentity(), r.checkChunks()); err != nil {
		return b, err
	}
	if len(r.Chunks) > maxChunks || r.members() > maxMembers {
		return b, errTooLarge
	}
	if max(r.Start, r.TTFT, r.E2E, r.Late) > maxTime || max(r.PromptTokens, r.CompletionTokens, r.CachedTokens, r.SharedReads) > maxCount {
		return b, errors.New("a time or a count is out of range")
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
	b = appendText(b, `,"clock":`, r.Clock)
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
	if r.Late > 0 {
		b = appendTime(b, `,"late`, r.Late)
	}
	if r.SharedReads > 0 {
		b = appendCount(b, `,"shared_reads":`, r.SharedReads)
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
	b, err := appendChunks(b, r)
	if b = append(b, "}\n"...); err == nil && len(b)-start > maxLine {
		err = errTooLarge
	}
	return b, err
}

func appendChunks(b []byte, r *Record) ([]byte, error) {
	if len(r.Chunks) == 0 {
		return b, nil
	}
	exact := true
	for _, at := range r.Chunks {
		if uint64(at) > uint64(maxTime) {
			return b, fmt.Errorf("a chunk's time is %v; expected one from the send on", at)
		}
		exact = exact && uint64(at)%1000 == 0
	}
	var last time.Duration
	if exact {
		b = append(b, `,"gaps_us":[`...)
		for _, at := range r.Chunks {
			b, last = appendItem(b, int64(at-last)/1000), at
		}
	} else {
		b = append(b, `,"gaps_ns":[`...)
		for _, at := range r.Chunks {
			b, last = appendItem(b, int64(at-last)), at
		}
	}
	b[len(b)-1] = ']'
	if len(r.ChunkTokens) > 0 {
		b = append(b, `,"chunk_tokens":[`...)
		for _, n := range r.ChunkTokens {
			if uint(n) > maxCount {
				return b, fmt.Errorf("a chunk's token count is %d; expected 0 or more", n)
			}
			b = appendItem(b, int64(n))
		}
		b[len(b)-1] = ']'
	}
	return b, nil
}

// appendItem adds n and a comma. Gaps are nearly all short numbers, which this
// writes several times as fast as strconv.
func appendItem(b []byte, n int64) []byte {
	switch u := uint32(n); {
	case uint64(n) >= 100000:
		return append(strconv.AppendInt(b, n, 10), ',')
	case u < 10:
		return append(b, byte('0'+u), ',')
	case u < 100:
		return append(b, byte('0'+u/10), byte('0'+u%10), ',')
	case u < 1000:
		return append(b, byte('0'+u/100), byte('0'+u/10%10), byte('0'+u%10), ',')
	case u < 10000:
		return append(b, byte('0'+u/1000), byte('0'+u/100%10), byte('0'+u/10%10), byte('0'+u%10), ',')
	default:
		return append(b, byte('0'+u/10000), byte('0'+u/1000%10), byte('0'+u/100%10), byte('0'+u/10%10), byte('0'+u%10), ',')
	}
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

// appendString adds s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func appendString(b []byte, s string) []byte {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\ufffd")
	}
	// Copying first lets the common case, nothing to escape, scan by words.
	b = append(b, '"')
	start := len(b)
	b = append(b, s...)
	plain := plainPrefix(b[start:])
	b = b[:start+plain]
	for i := plain; i < len(s); {
		switch c := s[i]; c {
		case '"', '\\':
			b = append(b, '\\', c)
		case '\n':
			b = append(b, '\\', 'n')
		case '\r':
			b = append(b, '\\', 'r')
		case '\t':
			b = append(b, '\\', 't')
		default:
			const hex = "0123456789abcdef"
			b = append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		i++
		from := i
		for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
			i++
		}
		b = append(b, s[from:i]...)
	}
	return append(b, '"')
}

// plainPrefix returns how many bytes precede the first quote, backslash or
// control character.
func plainPrefix(b []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(b); i += 8 {
		w := binary.LittleEndian.Uint64(b[i:])
		if ((w-ones*' ')|((w^(ones*'"'))-ones)|((w^(ones*'\\'))-ones))&^w&highs != 0 {
			break
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}
