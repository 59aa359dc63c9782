package suite

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/study-tool/study/internal/base/table"
)

func (f *fields) readRequest(shape string, row *Row) (err error) {
	switch value := f.take(shape); shape {
	case "prompt":
		err = f.prompt(value, row)
	case "messages":
		row.Messages, err = f.messages(shape, f.nested(value))
	case "conversations":
		return f.conversation(f.nested(value), row)
	case "body":
		err = f.batch(f.nested(value), row)
	case "questions":
		return f.questions(f.nested(value), row)
	}
	return err
}

func (f *fields) prompt(value json.RawMessage, row *Row) (err error) {
	if value[0] == '[' && strings.HasPrefix(string(table.Compact(value)), "[{") {
		row.Messages, err = f.messages("prompt", value)
		return err
	}
	prompt, ok := table.Plain(value)
	if !ok {
		return f.Errorf("prompt is %s; expected text", table.Kind(value))
	}
	if row.Prompt = prompt; strings.TrimSpace(prompt) == "" {
		return f.Errorf("prompt is empty").WithHint("fill it in or remove the row")
	}
	return nil
}

// messages checks a list in the chat API's shape. Values are left as they are,
// since servers take more than text; null members, which tables add, are dropped.
func (f *fields) messages(name string, list json.RawMessage) (json.RawMessage, error) {
	const hint = `write it in JSON, as [{"role": "user", "content": "…"}]`
	if list[0] != '[' {
		return nil, f.Errorf("%s is %s; expected a list of messages", name, table.Kind(list)).WithHint(hint)
	}
	items := table.Elements(list)
	if len(items) == 0 {
		return nil, f.Errorf("%s is empty", name).WithHint("fill it in or remove the row")
	}
	for i, item := range items {
		if item[0] != '{' {
			return nil, f.Errorf("%s[%d] is %s; expected an object", name, i, table.Kind(item)).WithHint(hint)
		}
		var role, content json.RawMessage
		var rest []table.Field
		for _, member := range table.Members(item) {
			switch folded := table.Fold(member.Name); {
			case string(member.Value) == "null":
			case folded == "role" && role == nil:
				role = member.Value
			case folded == "content" && content == nil:
				content = member.Value
			case folded == "role" || folded == "content":
				return nil, f.Errorf("%s[%d] has %s twice", name, i, folded)
			default:
				rest = append(rest, member)
			}
		}
		if role == nil || role[0] != '"' || content == nil && rest == nil {
			return nil, f.Errorf("%s[%d] lacks a role or content", name, i).WithHint(hint)
		}
		if content != nil {
			rest = slices.Insert(rest, 0, table.Field{Name: "content", Value: content})
		}
		s, _ := table.Plain(role)
		items[i] = object(slices.Insert(rest, 0, table.Field{Name: "role", Value: table.String(strings.ToLower(strings.TrimSpace(s)))}))
	}
	return array(items), nil
}

// addSystem puts the first of the named fields before the row's turns.
func (f *fields) addSystem(row *Row, names ...string) error {
	value := f.take(names...)
	if value == nil {
		return nil
	}
	system, ok := table.Plain(value)
	if !ok {
		return f.Errorf("system is %s; expected text", table.Kind(value))
	}
	if system != "" {
		row.openWith(system)
	}
	return nil
}

// openWith puts a system message before the row's turns.
func (row *Row) openWith(system string) {
	items := []json.RawMessage{message("system", system)}
	if row.Messages != nil {
		items = append(items, table.Elements(row.Messages)...)
	} else {
		items = append(items, message("user", row.Prompt))
	}
	row.Prompt = ""
	row.Messages = array(items)
}

// conversation reads a ShareGPT row, up to its last turn from the user. The
// reply that follows is the answer, unless the row has one. Published files
// hold some conversations with no such turn; those leave row with no request.
func (f *fields) conversation(list json.RawMessage, row *Row) error {
	said, err := f.utterances(list)
	if err != nil {
		return err
	}

	var items []json.RawMessage
	var reply json.RawMessage
	keep := 0
	for i, u := range said {
		if u.role == roleCall || u.role == "tool" {
			return f.Errorf("conversations[%d] is part of a tool call, which only a session can send", i).WithHint("give the suite sessions: true")
		}
		items = append(items, message(u.role, u.value))
		if u.role == "user" {
			keep, reply = len(items), nil
		} else if u.role == "assistant" && reply == nil {
			reply = table.String(u.value)
		}
	}
	if keep == 0 {
		return nil
	}
	if row.Messages = array(items[:keep]); row.Answer == nil {
		row.Answer = reply
	}
	return f.addSystem(row, "system")
}

// utterance is an item of a ShareGPT conversation.
type utterance struct{ role, value string }

// roleCall is the role of an utterance in which the assistant calls a tool.
const roleCall = "function_call"

func (f *fields) utterances(list json.RawMessage) (said []utterance, err error) {
	const hint = `write it in JSON, as [{"from": "human", "value": "…"}]`
	if list[0] != '[' {
		return nil, f.Errorf("conversations is %s; expected a list of turns", table.Kind(list)).WithHint(hint)
	}

	for i, turn := range table.Elements(list) {
		var from, value string
		var hasValue bool
		if turn[0] == '{' {
			for _, member := range table.Members(turn) {
				switch table.Fold(member.Name) {
				case "from", "role":
					from, _ = table.Plain(member.Value)
				case "value", "content":
					value, hasValue = table.Plain(member.Value)
				}
			}
		}

		role := roleOf(from)
		if role == "" {
			return nil, f.Errorf("conversations[%d] is from %s; expected human, gpt or system", i, f.Quote(from)).WithHint(hint)
		}
		if !hasValue {
			return nil, f.Errorf("conversations[%d] has no text as its value", i).WithHint(hint)
		}
		said = append(said, utterance{role, value})
	}
	return said, nil
}

func roleOf(from string) string {
	switch table.Fold(from) {
	case "human", "user":
		return "user"
	case "gpt", "assistant", "chatgpt", "bing", "bard", "model":
		return "assistant"
	case "system":
		return "system"
	case "functioncall", "toolcall":
		return roleCall
	case "observation", "tool", "function", "functionresponse", "toolresponse":
		return "tool"
	}
	return ""
}

// isBatch tells the body of an OpenAI batch row from a column of that name.
func (f *fields) isBatch() bool {
	return slices.ContainsFunc(f.left, func(x field) bool { return x.folded == "body" && f.nested(x.value)[0] == '{' })
}

func (f *fields) batch(body json.RawMessage, row *Row) (err error) {
	f.take("method")
	if url, ok := table.Plain(f.take("url")); ok && !strings.HasSuffix(url, "/completions") {
		return f.Errorf("url is %s; expected /v1/chat/completions or /v1/completions", f.Quote(url))
	}
	if row.Request != nil {
		return f.Errorf("the row has both body and request; expected one")
	}
	for _, member := range table.Members(body) {
		switch name := table.Fold(member.Name); {
		case name != "messages" && name != "prompt" || string(member.Value) == "null":
		case row.Messages != nil || row.Prompt != "":
			err = f.Errorf("body has more than one prompt or list of messages")
		case name == "messages":
			row.Messages, err = f.messages("body.messages", member.Value)
		default:
			err = f.prompt(member.Value, row)
		}
		if err != nil {
			return err
		}
	}
	if row.Messages == nil && row.Prompt == "" {
		return f.Errorf("body has no messages or prompt")
	}
	row.Request, err = f.settings("body", body, true)
	return err
}

// settings returns the fields that a row adds to its request. The prompt is
// never among them, since records keep them. A batch row's choice of model and
// of streaming gives way to the study's.
func (f *fields) settings(name string, value json.RawMessage, batch bool) (json.RawMessage, error) {
	if value[0] != '{' {
		return nil, f.Errorf("%s is %s; expected an object", name, table.Kind(value)).
			WithHint(`it holds settings such as {"max_tokens": 64}; if it is the prompt, say fields: { prompt: '%s' }`, name)
	}
	var kept []table.Field
	seen := map[string]bool{}
	for _, member := range table.Members(value) {
		folded := table.Fold(member.Name)
		ours := slices.Contains([]string{"messages", "prompt", "stream", "streamoptions"}, folded)
		switch {
		case seen[folded]:
			return nil, f.Errorf("%s has %s twice", name, f.Quote(member.Name))
		case string(member.Value) == "null" || batch && (ours || folded == "model"):
		case ours:
			return nil, f.Errorf("%s sets %s, which belongs to the row or the measurement", name, table.Snake(member.Name)).WithHint("remove it from %s", name)
		default:
			if number, ok := table.Plain(member.Value); ok && member.Value[0] != '"' {
				member.Value = json.RawMessage(number) // Servers refuse 64.0 for a count.
			}
			kept = append(kept, table.Field{Name: table.Snake(member.Name), Value: member.Value})
		}
		seen[folded] = true
	}
	if kept == nil {
		return nil, nil
	}
	return object(kept), nil
}

func message(role, content string) json.RawMessage {
	b := make([]byte, 0, len(`{"role":"","content":""}`)+len(role)+len(content))
	b = table.AppendString(append(b, `{"role":`...), role)
	b = append(table.AppendString(append(b, `,"content":`...), content), '}')
	if !utf8.ValidString(role) || !utf8.ValidString(content) { // Their U+FFFD is escaped, as it need not be.
		return table.Compact(b)
	}
	return b
}

func object(members []table.Field) json.RawMessage {
	b := []byte{'{'}
	for i, member := range members {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(append(b, table.String(member.Name)...), ':'), table.Compact(member.Value)...)
	}
	return append(b, '}')
}

func array(items []json.RawMessage) json.RawMessage {
	size := len("[]")
	for _, item := range items {
		size += len(item) + len(",")
	}

	b := append(make([]byte, 0, size), '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, item...)
	}
	return append(b, ']')
}
