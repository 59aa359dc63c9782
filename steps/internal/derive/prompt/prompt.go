// Package prompt puts what a request asked into the form in which people are shown it.
package prompt

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/study-tool/study/internal/base/table"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/suite"
)

// OfRow returns the prompt of a suite's row, with its key.
func OfRow(row *suite.Row) *steps.Prompt {
	p := &steps.Prompt{Choices: row.Choices, Key: Text(row.Answer)}
	switch {
	case len(row.Questions) > 0:
		p.Messages = []steps.Message{{Role: "state", Content: Text(row.State)}}
		for _, q := range row.Questions {
			p.Messages = append(p.Messages, steps.Message{Role: "question " + q.Key, Content: lines(q.Instructions, Text(q.Criteria))})
		}
	case len(row.Inputs) > 0:
		for _, input := range row.Inputs {
			p.Messages = append(p.Messages, steps.Message{Role: "input", Content: input})
		}
	case len(row.Messages) > 0:
		p.Messages = Messages(row.Messages)
	default:
		p.Messages = []steps.Message{{Content: row.Prompt}}
	}
	return p
}

// Text returns a plain value as text, and any other as JSON.
func Text(value json.RawMessage) string {
	if s, plain := table.Plain(value); plain || string(value) == "null" {
		return s
	}
	return string(value)
}

// message is one of the chat API's, or an item of the Responses API's input.
type message struct {
	call
	Role    string         `json:"role"`
	Type    string         `json:"type"`
	Content jsontext.Value `json:"content"`
	Output  jsontext.Value `json:"output"`
	Calls   []struct {
		Function call `json:"function"`
	} `json:"tool_calls"`
}

type call struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// lenient reads what a server would. Names match exactly, so that no other member can pose as the content.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Messages reads a request's prompt. What is no list of messages, such as a text
// or a list of token ids, is one message with no role.
func Messages(prompt json.RawMessage) []steps.Message {
	var given []message
	if jsonv2.Unmarshal(prompt, &given, lenient) != nil {
		return []steps.Message{{Content: Text(prompt)}}
	}

	messages := make([]steps.Message, len(given))
	for i, m := range given {
		parts := []string{content(m.Content), content(m.Output)}
		if m.Arguments != "" {
			parts = append(parts, m.Name+"("+m.Arguments+")")
		}
		for _, call := range m.Calls {
			parts = append(parts, call.Function.Name+"("+call.Function.Arguments+")")
		}
		messages[i] = steps.Message{Role: cmp.Or(m.Role, m.Type), Content: lines(parts...)}
	}
	return messages
}

// content reads a text or a list of parts. A part with no text, such as an image, is named by its type.
func content(value []byte) string {
	var parts []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	if len(value) == 0 || value[0] != '[' || jsonv2.Unmarshal(value, &parts, lenient) != nil {
		return Text(value)
	}

	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = cmp.Or(part.Text, "["+part.Type+"]")
	}
	return lines(texts...)
}

// lines joins the texts that are not empty.
func lines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}
