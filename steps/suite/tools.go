package suite

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/study-tool/study/internal/base/table"
)

// wholeConversation reads all of a ShareGPT row, tool calls included, into messages of
// the chat API. One with no turn from the user leaves row with no request.
func (f *fields) wholeConversation(list json.RawMessage, row *Row) error {
	said, err := f.utterances(list)
	if err != nil || !slices.ContainsFunc(said, func(u utterance) bool { return u.role == "user" }) {
		return err
	}

	var c chat
	for i, u := range said {
		switch u.role {
		case roleCall:
			if !c.call(u.value) {
				return f.Errorf("conversations[%d] is no call of a tool", i).WithHint(`write its value in JSON, as {"name": "…", "arguments": {…}}`)
			}
		case "tool":
			if !c.answer(u.value) {
				return f.Errorf("conversations[%d] is the result of a tool, and follows no call", i).WithHint("put a turn from function_call before it")
			}
		default:
			c.say(u)
		}
	}

	row.Messages = array(c.messages)
	f.conversed = true
	return f.addSystem(row, "system")
}

// chat gathers messages. ShareGPT gives calls no ids, and pairs them with results by their order.
type chat struct {
	messages []json.RawMessage
	// calls are those of the last message, and unanswered has the ids that await a result.
	calls      []json.RawMessage
	unanswered []string
	made       int
}

func (c *chat) say(u utterance) {
	c.messages = append(c.messages, message(u.role, u.value))
	c.calls = nil
	c.unanswered = nil
}

// call adds one call, or a list of them, to the assistant's message. It reports whether they could be read.
func (c *chat) call(value string) bool {
	given := table.Nested(table.String(value))
	calls := []json.RawMessage{given}
	if given[0] == '[' {
		calls = table.Elements(given)
	}

	if n := len(c.messages); n == 0 || !hasRole(c.messages[n-1], "assistant") {
		c.say(utterance{role: "assistant"})
	}
	for _, call := range calls {
		name, _ := table.Plain(table.Member(call, "name"))
		if name == "" {
			return false
		}

		arguments := "{}"
		if value := table.Nested(table.Member(call, "arguments")); value != nil {
			arguments = string(table.Compact(value))
		}
		c.made++
		id := fmt.Sprintf("call%05d", c.made) // Mistral's templates demand nine letters and digits.
		c.calls = append(c.calls, toolCall(id, name, arguments))
		c.unanswered = append(c.unanswered, id)
	}

	last := &c.messages[len(c.messages)-1]
	*last = object(append(table.Members(*last)[:2], table.Field{Name: "tool_calls", Value: array(c.calls)}))
	return len(calls) > 0
}

// answer adds a result. A list that has one for each of several calls is shared out among them.
func (c *chat) answer(value string) bool {
	if len(c.unanswered) == 0 {
		return false
	}

	results := []json.RawMessage{table.String(value)}
	if list := table.Nested(results[0]); list[0] == '[' && len(c.unanswered) > 1 && len(table.Elements(list)) == len(c.unanswered) {
		results = table.Elements(list)
	}
	for _, result := range results {
		if result[0] != '"' {
			result = table.String(string(table.Compact(result)))
		}
		c.messages = append(c.messages, toolResult(c.unanswered[0], result))
		c.unanswered = c.unanswered[1:]
	}
	return true
}

func toolCall(id, name, arguments string) json.RawMessage {
	return fmt.Appendf(nil, `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, table.String(id), table.String(name), table.String(arguments))
}

func toolResult(id string, content json.RawMessage) json.RawMessage {
	return fmt.Appendf(nil, `{"role":"tool","content":%s,"tool_call_id":%s}`, table.Compact(content), table.String(id))
}

// withWholeTools returns a request whose tools are in the chat API's shape. ShareGPT lists bare functions.
func withWholeTools(request json.RawMessage) json.RawMessage {
	tools := table.Member(request, "tools")
	if tools == nil || tools[0] != '[' {
		return request
	}

	items := table.Elements(tools)
	for i, tool := range items {
		if table.Member(tool, "name") != nil && table.Member(tool, "function") == nil {
			items[i] = fmt.Appendf(nil, `{"type":"function","function":%s}`, tool)
		}
	}

	members := table.Members(request)
	members[slices.IndexFunc(members, func(m table.Field) bool { return m.Name == "tools" })].Value = array(items)
	return object(members)
}

// Call is a call of a tool, whose arguments are JSON.
type Call struct{ ID, Name, Arguments string }

// Calls reports whether the row's recorded reply calls a tool.
func (row *Row) Calls() bool { return table.Member(row.Reply, "tool_calls") != nil }

// ReplyText returns what the model wrote for the row's recorded reply: its text, and the
// name and arguments of each call.
func (row *Row) ReplyText() string {
	written, _ := table.Plain(textOf(row.Reply))
	if parts := table.Member(row.Reply, "content"); parts != nil && parts[0] == '[' {
		for _, part := range table.Elements(parts) {
			text, _ := table.Plain(table.Member(part, "text"))
			written += text
		}
	}

	if calls := table.Member(row.Reply, "tool_calls"); calls != nil && calls[0] == '[' {
		for _, call := range table.Elements(calls) {
			name, _ := table.Plain(table.Member(table.Member(call, "function"), "name"))
			arguments, _ := table.Plain(table.Member(table.Member(call, "function"), "arguments"))
			written += name + arguments
		}
	}
	return written
}

// AppendLiveReply appends the assistant's message that has the given text and calls. With no calls
// of its own it takes those of the row's recorded reply, so that their results answer something.
func (row *Row) AppendLiveReply(b []byte, text string, calls []Call) []byte {
	made := table.Member(row.Reply, "tool_calls")
	if len(calls) > 0 {
		items := make([]json.RawMessage, len(calls))
		for i, call := range calls {
			items[i] = toolCall(call.ID, call.Name, call.Arguments)
		}
		made = array(items)
	}

	reply := table.AppendString(append(b, `{"role":"assistant","content":`...), text)
	if made != nil {
		reply = append(append(reply, `,"tool_calls":`...), made...)
	}
	return append(reply, '}')
}

// Answering returns the row's messages with a result for each of calls, in place of those
// for the recorded calls. Results go by their order, and the last serves any further call.
func (row *Row) Answering(calls []Call) json.RawMessage {
	items := table.Elements(row.Messages)
	results := slices.IndexFunc(items, func(m json.RawMessage) bool { return !hasRole(m, "tool") })
	if results < 0 {
		results = len(items)
	}

	var answers []json.RawMessage
	for i, call := range calls {
		content := table.String("")
		if results > 0 && table.Member(items[min(i, results-1)], "content") != nil {
			content = table.Member(items[min(i, results-1)], "content")
		}
		answers = append(answers, toolResult(call.ID, content))
	}
	return array(append(answers, items[results:]...))
}
