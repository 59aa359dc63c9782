package suite

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/study-tool/study/internal/base/table"
)

// maxTurns bounds a session, each of whose prompts holds all that came before.
const maxTurns = 1000

// Conversations says what becomes of a row that holds several turns. The zero value
// sends it as one request.
type Conversations struct {
	// Sessions gives each turn a row of its own.
	Sessions bool
	// NeedsHistory demands a reply after every turn but the last, and NeedsReplies
	// keeps only the turns that have one.
	NeedsHistory, NeedsReplies bool
}

func (c Conversations) readsWhole() bool { return c.Sessions || c.NeedsReplies }

// noReply parts the turns of a row that has no replies.
var noReply = json.RawMessage(`{"role":"assistant"}`)

// listedTurns reads MT-Bench's shape: the user's turns, and perhaps a reference for each.
func (f *fields) listedTurns(row *Row) error {
	const hint = `write it in JSON, as ["First question", "Follow-up"]`
	list := f.nested(f.take("turns"))
	var turns []json.RawMessage
	if list[0] == '[' {
		turns = table.Elements(list)
	}
	if len(turns) == 0 {
		return f.Errorf("turns is %s; expected a list of the user's turns", emptyOr(list)).WithHint(hint)
	}

	items := make([]json.RawMessage, 0, 2*len(turns))
	for i, item := range turns {
		said, ok := table.Plain(item)
		if !ok || strings.TrimSpace(said) == "" {
			return f.Errorf("turns[%d] is %s; expected text", i, emptyOr(item)).WithHint(hint)
		}
		items = append(items, message("user", said), noReply)
	}
	row.Messages = array(items)
	f.listed = true

	if id, _ := table.Plain(f.peek("questionid")); id != "" && len(id) <= maxID && !f.hasID {
		row.ID = id
	}
	if answers := f.nested(f.peek("reference")); answers != nil && answers[0] == '[' {
		f.answers = table.Elements(table.Compact(answers))
	}
	return nil
}

func emptyOr(value json.RawMessage) string {
	if said, _ := table.Plain(value); string(table.Compact(value)) == "[]" || value[0] == '"' && strings.TrimSpace(said) == "" {
		return "empty"
	}
	return table.Kind(value)
}

// exchange is what is said to the assistant, and its reply or nil.
type exchange struct {
	asked []json.RawMessage
	reply json.RawMessage
}

// hasRole is for a message that this package wrote, which begins with its role.
func hasRole(message json.RawMessage, role string) bool {
	return bytes.HasPrefix(message, []byte(`{"role":"`+role+`"`))
}

// exchangesOf cuts a chat after each reply. Of several in a row the first is the reply, and
// the others are part of what the next turn adds. What follows the last question is left out.
func exchangesOf(messages json.RawMessage) []exchange {
	items := table.Elements(messages)
	all := make([]exchange, 0, (len(items)+1)/2)
	from := 0
	awaits := false
	for i, m := range items {
		if awaits && hasRole(m, "assistant") {
			if bytes.Equal(m, noReply) {
				m = nil
			}
			all = append(all, exchange{items[from:i:i], m})
			from = i + 1
			awaits = false
			continue
		}
		awaits = awaits || hasRole(m, "user") || hasRole(m, "tool")
	}

	if awaits {
		all = append(all, exchange{asked: items[from:]})
	}
	return all
}

// eachTurn gives fn the row that has just been read or, if it is a session, its turns.
func (r *reader) eachTurn(row *Row, fn func(*Row) error) error {
	f := &r.current
	if !r.readsWhole() && !f.listed || row.Questions != nil {
		return fn(row)
	}

	all, err := r.exchanges(f, row)
	switch {
	case err != nil || len(all) == 0:
		return err
	case !r.Sessions && !f.listed:
		return fn(lastExchange(row, all))
	case len(all) > maxTurns:
		return f.Errorf("the row has %d turns; the limit is %d", len(all), maxTurns).WithHint("split it into several conversations")
	}

	for i, x := range all {
		turn := *row
		turn.ID = TurnID(row.ID, i+1)
		turn.Turn = Turn{Session: row.ID, Number: i + 1, Of: len(all), AnswersCall: hasRole(x.asked[0], "tool")}
		turn.Prompt = ""
		turn.Messages = array(x.asked)
		turn.Reply = x.reply
		turn.Request = withWholeTools(row.Request)

		switch {
		case turn.Closes() && row.Answer != nil:
		case i < len(f.answers):
			turn.Answer = f.answers[i]
		default:
			turn.Answer = textOf(x.reply)
		}
		if err := fn(&turn); err != nil {
			return err
		}
	}
	return nil
}

// TurnID returns the id of a session's turn.
func TurnID(session string, number int) string { return session + "/" + strconv.Itoa(number) }

// exchanges returns those of a row that are sent. A conversation may have none.
func (r *reader) exchanges(f *fields, row *Row) ([]exchange, error) {
	var all []exchange
	if row.Messages != nil {
		all = exchangesOf(row.Messages)
	} else {
		all = []exchange{{asked: []json.RawMessage{message("user", row.Prompt)}}}
	}
	if len(all) == 0 {
		return nil, f.Errorf("the row has no message from the user")
	}

	last := &all[len(all)-1]
	if answer, ok := table.Plain(row.Answer); ok && last.reply == nil && r.NeedsReplies {
		last.reply = message("assistant", answer)
	}

	lacks := slices.IndexFunc(all, func(x exchange) bool { return x.reply == nil })
	switch {
	case lacks < 0:
	case r.NeedsReplies && (f.listed || !f.conversed && lacks == 0):
		return nil, f.Errorf("the row has no reply or answer whose length could be asked for").WithHint("give it one, or remove output_tokens")
	case r.NeedsReplies:
		return all[:lacks], nil
	case r.NeedsHistory && lacks < len(all)-1:
		return nil, f.Errorf("turn %d has no recorded reply for the next to hold", lacks+1).WithHint("remove history, and the model's own replies are used")
	}
	return all, nil
}

// lastExchange makes one request of a conversation, up to its last reply.
func lastExchange(row *Row, all []exchange) *Row {
	var items []json.RawMessage
	for _, x := range all {
		items = append(append(items, x.asked...), x.reply)
	}

	row.Reply = items[len(items)-1]
	row.Request = withWholeTools(row.Request)
	if row.Messages != nil {
		row.Messages = array(items[:len(items)-1])
	}
	if row.Answer == nil {
		row.Answer = textOf(row.Reply)
	}
	return row
}

// textOf returns a message's content if that is text, or else nil.
func textOf(message json.RawMessage) json.RawMessage {
	if content := table.Member(message, "content"); content != nil && content[0] == '"' {
		return content
	}
	return nil
}
