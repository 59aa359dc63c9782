package openai

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/study-tool/study/internal/base/jsonscan"
	"github.com/study-tool/study/steps/record"
)

const (
	// maxChunks is far more than any reply has tokens, and bounds their times.
	maxChunks = 4 << 20
	// maxErrorBody is how much of a refusal is read.
	maxErrorBody = 1 << 20
	// maxRequestID bounds a server's name for a request or a call, and a header that is kept.
	maxRequestID = 256
	// pooledReply is the most buffer space that a reply keeps for the next.
	pooledReply = 256 << 10
)

// The forms of a body. Servers mislabel it, so its first byte decides.
const (
	undecided = iota
	eventStream
	wholeBody
)

// reply turns the body of a generation into a record.
type reply struct {
	into *record.Record
	form int
	// embeds says that the body is to hold embeddings.
	embeds bool
	events
	text, reasoning textBuilder
	calls           []toolCall
	// tokenIDs has -1 for any that is no whole number.
	tokenIDs []int
	// deltas is set once a stream has had one, after which a message only repeats.
	deltas bool
	// counted is the server's running count of tokens, and placed how many of
	// them belong to chunks. uncounted is set once a chunk came without one.
	counted, placed int
	uncounted       bool
	total           total
	// allTokens is the usage's total_tokens, or zero.
	allTokens int
	// bytes is the length of the reply at the last chunk.
	bytes, firstBytes, largestBytes int
	lastRead                        int
	userClock                       bool
	end                             arrival
}

var replies = sync.Pool{New: func() any { return new(reply) }}

func newReply(into *record.Record) *reply {
	into.Status = record.OK
	into.Error = ""
	into.FinishReason = ""
	into.PromptTokens = record.Unknown
	into.CompletionTokens = record.Unknown
	into.CachedTokens = record.Unknown
	into.TTFT = record.Unknown
	into.Chunks = into.Chunks[:0]
	into.ChunkTokens = into.ChunkTokens[:0]
	into.SharedReads = 0
	into.ReasoningTokens = 0
	into.HiddenTokens = 0
	into.Account = record.Account{}
	into.RequestID = ""
	r := replies.Get().(*reply)
	r.into = into
	return r
}

func (r *reply) release() {
	if cap(r.text.bytes)+cap(r.reasoning.bytes)+cap(r.line)+cap(r.data)+8*cap(r.tokenIDs) > pooledReply {
		return
	}
	*r = reply{tokenIDs: r.tokenIDs[:0], text: textBuilder{bytes: r.text.bytes[:0]}, reasoning: textBuilder{bytes: r.reasoning.bytes[:0]}, events: events{
		line: r.line[:0], data: r.data[:0], pattern: pattern{bytes: r.pattern.bytes, holes: r.pattern.holes},
	}}
	replies.Put(r)
}

func (r *reply) consume(x *exchange, data []byte) error {
	r.end = x.arrival
	if r.form == undecided {
		data = bytes.TrimLeft(data, " \t\r\n")
		if len(data) == 0 {
			return nil
		}
		r.form = eventStream
		if data[0] == '{' || !x.succeeded() || r.embeds {
			r.form = wholeBody
		}
	}
	if r.embeds && x.succeeded() {
		return r.addEmbeddings(data)
	}
	if err := x.memory.grow(r.size(), x.body); err != nil {
		return err
	}
	switch {
	case max(len(r.into.Chunks), len(r.tokenIDs)) > maxChunks, r.form == wholeBody && len(r.data)+len(data) > maxReply:
		return errTooLarge
	case r.form == eventStream:
		return r.feedEvents(x, data)
	}
	r.data = append(r.data, data...)
	x.ended = !x.succeeded() && len(r.data) > maxErrorBody
	return nil
}

// size is the memory that the reply has filled, with 8 bytes for each time and count.
func (r *reply) size() int {
	size := len(r.text.bytes) + len(r.reasoning.bytes) + len(r.line) + len(r.data)
	if len(r.calls) > 0 {
		size += len(r.text.bytes)
	}
	return size + 8*(len(r.into.Chunks)+len(r.into.ChunkTokens)+len(r.tokenIDs))
}

// apply parses data into e and adds it to the reply.
func (r *reply) apply(x *exchange, e *event, data []byte) error {
	switch {
	case !e.parse(data):
		return notACompletion(data)
	case !e.failure.Empty() || e.flatFailure:
		return serverError(data)
	case e.choices > 1 || e.index > 0:
		return limitError("the reply has several choices, expected one")
	}
	r.deltas = r.deltas || e.hasDelta
	if e.hasMessage && (r.form == wholeBody || !r.deltas) {
		e.delta = e.message
	}
	answer := e.answer()
	thought := e.thought()
	before := len(r.text.bytes) + len(r.reasoning.bytes)
	r.reasoning.add(thought.Of(data))
	r.text.add(answer.Of(data))
	if !e.parts.Empty() && !r.addParts(e.parts.Of(data), &r.text, 0) {
		return notACompletion(data)
	}
	if !e.calls.Empty() {
		r.addCalls(e.calls.Of(data))
	}
	counted := r.advance(e.running(), r.addTokenIDs(e.tokenIDs.Of(data)))
	hasText := len(r.text.bytes)+len(r.reasoning.bytes) > before || !thought.Empty()
	if r.form == eventStream && hasText {
		r.chunk(x, counted)
	}
	// A proxy may close any stream with a "stop" of its own.
	if !e.finish.Empty() && record.GivenUp(r.into.FinishReason) == "" {
		r.into.FinishReason = unescaped(e.finish.Of(data))
	}
	if id := e.id.Of(data); r.into.RequestID == "" && len(id) <= maxRequestID {
		r.into.RequestID = unescaped(id)
	}
	e.timings.update(r.into)
	r.total.note(e.usage.completion, hasText)
	setKnown(&r.into.ReasoningTokens, e.usage.reasoning)
	setKnown(&r.allTokens, e.usage.total)
	setKnown(&r.into.CachedTokens, e.timings.cached)
	if e.usage.prompt != 0 { // A server that does not count may fill in zeros.
		setKnown(&r.into.PromptTokens, e.usage.prompt)
		setKnown(&r.into.CachedTokens, e.usage.cached)
	}
	return nil
}

func notACompletion(data []byte) error {
	return replyError(fmt.Sprintf("the reply holds %d bytes that are not a completion in JSON", len(data)))
}

// running returns the count of tokens so far that the event states, or -1.
func (e *event) running() int {
	if e.usage.completion >= 0 {
		return e.usage.completion
	}
	return e.timings.predicted
}

// addTokenIDs takes a checked "token_ids" value, and returns how many it holds, or -1 for none.
func (r *reply) addTokenIDs(list []byte) int {
	if len(list) == 0 {
		return -1
	}

	before := len(r.tokenIDs)
	s := newScanner(list)
	for more := s.Enter('[', ']'); more; more = s.More(']') {
		r.tokenIDs = append(r.tokenIDs, s.count())
	}
	return cmp.Or(len(r.tokenIDs)-before, -1)
}

// wholeTokenIDs returns the ids only if there is one for each token.
func (r *reply) wholeTokenIDs() []int {
	counted := r.into.CompletionTokens
	whole := len(r.tokenIDs) == counted || counted == record.Unknown && len(r.tokenIDs) >= len(r.into.Chunks)
	if !whole || len(r.tokenIDs) == 0 || slices.Contains(r.tokenIDs, -1) {
		return nil
	}
	return slices.Clone(r.tokenIDs)
}

// advance moves the running count, and reports whether the event gave one.
func (r *reply) advance(running, tokenIDs int) bool {
	if running >= 0 {
		r.counted = running
	} else if tokenIDs >= 0 {
		r.counted += tokenIDs
	}
	return running >= 0 || tokenIDs >= 0
}

// chunk notes an event that carried text. Tokens that came with no text, such
// as the first half of a character, belong to the chunk that shows them.
func (r *reply) chunk(x *exchange, counted bool) {
	into := r.into
	size := len(r.text.bytes) + len(r.reasoning.bytes) - r.bytes
	r.bytes += size
	r.firstBytes = cmp.Or(r.firstBytes, size)
	r.largestBytes = max(r.largestBytes, size)

	if x.read == r.lastRead {
		into.SharedReads++
		into.Chunks = append(into.Chunks, into.Chunks[len(into.Chunks)-1])
	} else {
		r.lastRead = x.read
		r.userClock = r.userClock || !x.kernel
		into.Chunks = append(into.Chunks, x.at.Round(time.Microsecond))
	}
	r.uncounted = r.uncounted || !counted || r.counted <= r.placed
	if !r.uncounted {
		into.ChunkTokens = append(into.ChunkTokens, r.counted-r.placed)
		r.placed = r.counted
	}
}

// finish completes the record, given how the exchange ended, and returns why it failed.
func (r *reply) finish(x *exchange, err error) error {
	into := r.into
	if err != nil || r.end.read == 0 {
		r.end = arrival{at: x.at}
	}
	if err == nil {
		err = r.checkComplete(x)
	}
	if err != nil {
		into.Status = record.Error
		into.Error = err.Error()
	}
	if errors.Is(err, errTooLarge) || errors.Is(err, errCrowded) {
		r.keepBeginning()
	}
	into.Text = validString(r.text.bytes)
	into.Reasoning = validString(r.reasoning.bytes)
	into.CompletionTokens = r.total.tokens(len(into.Chunks) - into.ReasoningTokens)
	if into.CompletionTokens == record.Unknown && len(into.Chunks) > 0 && !r.uncounted { // A stream may end before its usage.
		into.CompletionTokens = cmp.Or(len(r.wholeTokenIDs()), record.Unknown)
	}
	into.CountReasoning(r.allTokens)
	into.ToolCalls = r.toolCalls()
	into.TokenIDs = r.wholeTokenIDs()
	into.RequestID = cmp.Or(x.requestID, into.RequestID)
	into.SentAt = x.sent.UTC().Truncate(time.Microsecond)
	into.E2E = max(r.end.at.Round(time.Microsecond), time.Microsecond)
	if len(into.Chunks) > 0 {
		into.TTFT = into.Chunks[0]
	}
	if r.uncounted {
		into.ChunkTokens = into.ChunkTokens[:0]
	}
	r.noteSizes()
	into.Clock = "kernel"
	if r.userClock || !r.end.kernel {
		into.Clock = "user"
	}
	return err
}

// keepBeginning lets go of a reply that had no end, but for enough to show what it was.
func (r *reply) keepBeginning() {
	r.text.bytes = r.text.bytes[:min(len(r.text.bytes), keptOfEndless)]
	r.reasoning.bytes = r.reasoning.bytes[:min(len(r.reasoning.bytes), keptOfEndless)]
	r.calls = nil
	r.tokenIDs = nil
	r.into.Chunks = nil
	r.into.ChunkTokens = nil
	r.into.SharedReads = 0
}

// noteSizes keeps what tells how the tokens lie in the chunks, where nothing else does.
func (r *reply) noteSizes() {
	into := r.into
	into.ReplyBytes = 0
	into.FirstChunkBytes = 0
	into.LargestChunkBytes = 0

	chunks := len(into.Chunks)
	shown := into.CompletionTokens - into.HiddenTokens
	if len(into.ChunkTokens) == 0 && chunks > 1 && shown > chunks+1 && 4*shown > 5*chunks {
		into.ReplyBytes = r.bytes
		into.FirstChunkBytes = r.firstBytes
		into.LargestChunkBytes = r.largestBytes
	}
}

// checkComplete judges a body that arrived whole.
func (r *reply) checkComplete(x *exchange) error {
	var err error
	switch {
	case !x.succeeded():
		return replyError(statusText(x.status, errorMessage(r.data)))
	case r.embeds:
		return r.readEmbeddings(x)
	case r.form == wholeBody:
		err = r.apply(x, new(event), r.data)
	default:
		err = r.endEvents(x)
	}
	switch reason := r.into.FinishReason; {
	case err != nil:
		return err
	case record.GivenUp(reason) != "":
		return replyError(record.GivenUp(reason))
	case r.form != wholeBody && !x.ended && reason == "":
		return replyError("the stream stopped with neither a finish_reason nor [DONE]")
	case len(r.text.bytes)+len(r.reasoning.bytes) == 0 && reason == "": // With a reason, saying nothing is the model's answer.
		return replyError("the reply has no tokens")
	}
	return nil
}

func setKnown(count *int, value int) {
	if value >= 0 {
		*count = value
	}
}

// unescaped returns the meaning of a checked string's inside.
func unescaped(inside []byte) string {
	if bytes.IndexByte(inside, '\\') >= 0 {
		inside = jsonscan.AppendUnescaped(nil, inside)
	}
	return validString(inside)
}

// validString replaces each byte that is not UTF-8, as encoding/json does.
func validString(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	return string(bytes.Runes(text))
}
