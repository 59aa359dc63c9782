package openai

// pattern is the bytes of the last event, framing included, around its text.
// Nearly every event differs from the one before only there, and is then read
// with two comparisons: the same bytes around another string are the same
// JSON, so they need no second parse.
type pattern struct {
	valid         bool
	before, after []byte
	thought       bool
	tokenIDs      int
}

// learn takes e, which was parsed from data, if all that it adds to a reply is
// one piece of text.
func (p *pattern) learn(e *event, field string, data []byte, crlf bool) {
	answer, thought := e.answer(), e.thought()
	if answer.empty() == thought.empty() || !e.calls.empty() && data[e.calls.from] != 'n' || e.running() >= 0 {
		return
	}
	text, ending := firstOf(answer, thought), "\n\n"
	if crlf {
		ending = "\r\n\r\n"
	}
	p.before = append(append(p.before[:0], field...), data[:text.from]...)
	p.after = append(append(p.after[:0], data[text.to:]...), ending...)
	p.valid, p.thought, p.tokenIDs = true, answer.empty(), e.tokenIDs
}

// repeat reads the events at the start of data that fit the pattern, and
// returns the rest.
func (r *reply) repeat(x *exchange, data []byte) []byte {
	p := &r.pattern
	into := &r.text
	if p.thought {
		into = &r.reasoning
	}
	for from := len(p.before); len(data) > from && string(data[:from]) == string(p.before); {
		to, escaped := stringEnd(data, from)
		end := to + len(p.after)
		if to <= from || end > len(data) || string(data[to:end]) != string(p.after) {
			break
		}
		if escaped {
			*into = appendUnescaped(*into, data[from:to])
		} else {
			*into = append(*into, data[from:to]...)
		}
		r.chunk(x, r.advance(-1, p.tokenIDs))
		data = data[end:]
	}
	return data
}
