package load

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/steps/engine"
	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/openai"
	"github.com/study-tool/study/steps/suite"
)

// fields is a request's body, less the prompt.
type fields map[string]json.RawMessage

// overlay puts a JSON object on top of f. A null removes a field.
func (f fields) overlay(object json.RawMessage) error {
	if len(object) == 0 {
		return nil
	}
	var top fields
	if json.Unmarshal(object, &top) != nil {
		return fault.New(fault.Invalid, "request is not a JSON object")
	}
	for _, name := range []string{"messages", "prompt"} {
		if top[name] != nil {
			return fault.New(fault.Invalid, "request.%s is set, but the prompt comes from the suite's rows", name).
				WithHint("move it to the row itself")
		}
	}
	if n := string(top["n"]); n != "" && n != "1" && n != "null" {
		return fault.New(fault.Invalid, "request.n is %.20s, and a record holds one reply", n).WithHint("use repetitions")
	}
	openai.Overlay(f, top)
	return nil
}

// requests builds bodies. From the bottom up, the layers are the engine's
// defaults, the measurement's request, the row's, and what the plan dictates.
type requests struct {
	m        *plan.Measure
	base     fields
	dictated fields
	// exactly returns the fields that dictate a reply's length.
	exactly func(tokens int) fields
	// plain serves every row that adds nothing of its own, and asks for usual tokens. Zero is any number.
	plain  json.RawMessage
	usual  int
	images *images
	// asksIDs says that the server can give the tokens of a reply, which an audit forces.
	asksIDs bool
	// countsByIDs says that a request which gets those asks for no running count. That
	// count costs the server time with each chunk, which would be measured with the rest.
	countsByIDs bool
}

func newRequests(m *plan.Measure, e *engine.Conn) (*requests, error) {
	q := &requests{m: m, base: e.RequestDefaults(m.Stream), dictated: fields{}}
	q.asksIDs = e.GivesTokenIDs(m.API) && !sets(m.Request, engine.TokenIDsField)
	q.countsByIDs = q.asksIDs && m.Stream && e.CountsByIDs() && !sets(m.Request, "stream_options")
	if q.countsByIDs {
		q.base["stream_options"] = json.RawMessage(engine.FinalUsage)
	}

	q.exactly = func(tokens int) fields {
		f := e.ExactOutput(tokens)
		if m.Suite.IsApproximate() {
			delete(f, "ignore_eos")
		}
		return f
	}

	if s := m.Suite.Synthetic; s != nil && s.OutputTokens.IsFixed() && m.Generates() {
		q.usual = s.OutputTokens.Min
		q.dictated = q.exactly(q.usual)
	}
	if m.Suite.IsApproximate() { // The study may take it out, for a server that refuses it.
		q.base["ignore_eos"] = json.RawMessage("true")
	}
	if m.API == plan.APIEmbeddings {
		q.base = fields{"model": q.base["model"]}
	} else {
		q.dictated["stream"] = strconv.AppendBool(nil, m.Stream)
	}

	if err := q.base.overlay(m.Request); err != nil {
		return nil, err
	}
	openai.Overlay(q.base, q.dictated)
	var err error
	q.plain, err = json.Marshal(q.base)
	return q, err
}

// settings returns the body for row, less the prompt. tokens is the length of its reply, or zero for any.
func (q *requests) settings(row *suite.Row, tokens int) (json.RawMessage, error) {
	if len(row.Request) == 0 && len(q.m.Temperatures) == 0 && tokens == q.usual {
		return q.plain, nil
	}
	f := maps.Clone(q.base)
	if err := f.overlay(row.Request); err != nil {
		return nil, err
	}
	openai.Overlay(f, q.dictated)
	if tokens > 0 {
		openai.Overlay(f, q.exactly(tokens))
	}
	if len(q.m.Temperatures) > 0 {
		f["temperature"] = strconv.AppendFloat(nil, workload.Temperature(q.m, row.ID), 'f', -1, 64)
	}
	return json.Marshal(f)
}

// brief returns the settings of a request that is not recorded, which ends
// after at most the given number of tokens.
func (q *requests) brief(tokens int) (json.RawMessage, error) {
	if q.m.API == plan.APIEmbeddings {
		return q.plain, nil
	}

	f, limit := maps.Clone(q.base), "max_tokens"
	if f["max_completion_tokens"] != nil {
		limit = "max_completion_tokens"
	}
	if planned, err := strconv.Atoi(string(f[limit])); err == nil && planned > 0 {
		tokens = min(tokens, planned)
	}
	f[limit] = strconv.AppendInt(nil, int64(tokens), 10)
	delete(f, "min_tokens")
	return json.Marshal(f)
}

// appendBody appends settings with row's prompt added. imageSalt may be empty.
func (q *requests) appendBody(b []byte, settings json.RawMessage, row *suite.Row, imageSalt string) (_ []byte, err error) {
	const room = 128 // for the field's name, escapes, and the field of the cache
	b = slices.Grow(b, len(settings)+len(row.Prompt)+len(row.Messages)+room)
	b = append(b, settings[:len(settings)-1]...)
	switch {
	case len(row.Inputs) > 0:
		b = append(b, `,"input":[`...)
		for _, input := range row.Inputs {
			b = append(appendQuoted(b, input), ',')
		}
		b[len(b)-1] = ']'
	case q.m.API == plan.APIEmbeddings:
		b = appendQuoted(append(b, `,"input":`...), row.Prompt)
	case q.m.API == plan.APICompletions:
		b = appendQuoted(append(b, `,"prompt":`...), row.Prompt)
	case len(row.Messages) > 0:
		b, err = q.images.appendMessages(append(b, `,"messages":`...), row.Messages, imageSalt)
	default:
		b = appendUserTurn(append(b, `,"messages":`...), row.Prompt)
	}

	withIDs := q.asksIDs && len(b) <= longestWithIDs && !sets(settings, engine.TokenIDsField)
	if withIDs {
		b = append(b, `,"`+engine.TokenIDsField+`":true`...)
	}
	// A server that is to hide its reasoning gives no ids.
	if q.countsByIDs && (!withIDs || sets(settings, "include_reasoning")) {
		const key = `"stream_options":`
		b = bytes.Replace(b, []byte(key+engine.FinalUsage), []byte(key+engine.RunningUsage), 1)
	}
	return append(b, '}'), err
}

// sets reports whether a JSON object has a field of its own, even as null. A tool's parameter of
// that name is none. It runs for each request, so only an object that holds the name is parsed.
func sets(object json.RawMessage, field string) bool {
	if !bytes.Contains(object, []byte(field)) {
		return false
	}
	var top fields
	return json.Unmarshal(object, &top) == nil && top[field] != nil
}

// longestWithIDs is the longest body that asks for the reply's tokens. The server then sends the
// prompt's too, before the first token, and many thousands of those would add to the wait for it.
const longestWithIDs = 16 << 10

func appendUserTurn(b []byte, prompt string) []byte {
	return append(appendQuoted(append(b, `[{"role":"user","content":`...), prompt), "}]"...)
}

// appendQuoted appends s as a JSON string, without the copy that encoding/json
// would make of a long prompt.
func appendQuoted(b []byte, s string) []byte {
	b = append(b, '"')
	from := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b, from = append(append(b, s[from:i]...), '\\', c), i+1
		case c == '\n':
			b, from = append(append(b, s[from:i]...), '\\', 'n'), i+1
		case c < ' ':
			b, from = hex.AppendEncode(append(append(b, s[from:i]...), `\u00`...), []byte{c}), i+1
		}
	}
	return append(append(b, s[from:]...), '"')
}

// scrubQuestions cuts the row's text out of a message, which may be one that
// the user's own engine wrote.
func scrubQuestions(message string, row *suite.Row) string {
	texts := []any{row.State}
	for _, q := range row.Questions {
		texts = append(texts, q.Instructions, q.Criteria)
	}
	body, _ := json.Marshal(struct{ Questions []any }{texts}) // All of it came from JSON.
	return openai.Scrub(message, body)
}
