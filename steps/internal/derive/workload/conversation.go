package workload

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"sync"

	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/suite"
)

// Conversation makes the prompts of one session's turns, each from those before it and their
// replies. Sending and auditing both go through it, so a record's digest binds all that preceded it.
type Conversation struct {
	recorded bool
	// sum has taken the JSON of the messages so far, less its closing bracket. messages is
	// that text, or nil where only digests are wanted.
	sum      hash.Hash
	messages []byte
	started  bool
	// calls are the model's own, which the next turn must answer.
	calls []suite.Call
}

var opening, comma, closing = []byte("["), []byte(","), []byte("]")

// NewConversation returns one that holds its suite's replies if recorded is set, and else
// the model's. Unless it keeps its messages, its size is fixed.
func NewConversation(recorded, keeps bool) *Conversation {
	c := &Conversation{recorded: recorded, sum: sha256.New()}
	if keeps {
		c.messages = []byte{}
	}
	return c
}

// Restart begins another session, in the memory of the last.
func (c *Conversation) Restart() {
	c.sum.Reset()
	*c = Conversation{recorded: c.recorded, sum: c.sum, messages: c.messages[:0]}
}

// Ask adds what a turn says, and returns the digest of its prompt.
func (c *Conversation) Ask(turn *suite.Row) (string, error) {
	added := turn.Messages
	if c.calls != nil {
		added = turn.Answering(c.calls)
	}
	c.add(added[1 : len(added)-1])

	closed, err := c.sum.(hash.Cloner).Clone()
	if err != nil {
		return "", err
	}
	closed.Write(closing)
	return hex.EncodeToString(closed.Sum(nil)), nil
}

// Messages returns the prompt of the turn that was asked last. It is valid until the next call of a method.
func (c *Conversation) Messages() json.RawMessage { return append(c.messages, ']') }

// Drain is [Conversation.Messages], less those that an earlier call returned.
func (c *Conversation) Drain() json.RawMessage {
	added := c.Messages()
	added[0] = '['
	c.messages = added[:0]
	return added
}

// Hear adds the reply to the turn that was asked last. r is its record, as that is stored.
//
// The model's own calls of tools stand only where the suite has results for them, and their
// arguments are JSON, without which a server refuses the next turn.
func (c *Conversation) Hear(turn *suite.Row, r *record.Record) {
	c.calls = nil
	if c.recorded {
		c.add(turn.Reply)
		return
	}

	text := r.Text
	if turn.Calls() {
		text = r.Content()
		c.calls = wholeCalls(r.ToolCalls, turn.Number)
	}

	reply := replies.Get().(*[]byte)
	*reply = turn.AppendLiveReply((*reply)[:0], text, c.calls)
	c.add(*reply)
	replies.Put(reply)
}

// replies lends room for a message while it is added, so that no open session holds any.
var replies = sync.Pool{New: func() any { return new([]byte) }}

// wholeCalls returns none if any was broken off.
func wholeCalls(made []record.ToolCall, turn int) (calls []suite.Call) {
	for i, call := range made {
		arguments := cmp.Or(call.Arguments, "{}")
		if call.Name == "" || !json.Valid([]byte(arguments)) {
			return nil
		}
		calls = append(calls, suite.Call{ID: cmp.Or(call.ID, fmt.Sprintf("c%04d%04d", turn, i)), Name: call.Name, Arguments: arguments})
	}
	return calls
}

func (c *Conversation) add(messages []byte) {
	before := comma
	if !c.started {
		before = opening
	}
	c.started = true

	c.sum.Write(before)
	c.sum.Write(messages)
	if c.messages != nil {
		c.messages = append(append(c.messages, before...), messages...)
	}
}
