package load

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/suite"
)

// slot carries one session after another. Its task is that of the request which is made and next to go.
type slot struct {
	task
	record record.Record
	body   []byte

	// history is nil for a lone request. written is the turn with its text, and words
	// bounds from below the tokens of its prompt.
	history *workload.Conversation
	written *suite.Row
	words   int
	// header names the session to a router, if the study asks for that.
	header string
}

// begin gives a slot a session, and makes its first request.
func (p *pass) begin(s *slot, t task) error {
	if t.err != nil {
		return t.err
	}

	s.task = t
	s.words = 0
	switch {
	case t.row.Number == 0:
		s.history = nil
	case s.history == nil:
		s.history = workload.NewConversation(p.m.Suite.RecordsHistory(), true)
	default:
		s.history.Restart()
	}
	if p.m.SessionHeader != "" {
		s.header = p.sessionName(t)
	}
	return p.makeRequest(s)
}

// sessionName is new in each pass, so that no router has seen it, and tells nothing of a private id.
func (p *pass) sessionName(t task) string {
	name := t.id
	if t.row.Session != "" {
		name = "session " + p.rows.SessionID(t.row, t.lap)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s:%d:%s", p.nonce, p.repetition, name))
	return hex.EncodeToString(sum[:16])
}

// converse sends a session's turns, each after the reply to the one before and a pause.
// Only the first can be due, or late: a later one that waits longer is no request that a busy server kept out.
func (p *pass) converse(s *slot, due time.Time) error {
	p.sessions.enter()
	defer p.sessions.leave()

	for {
		written, err := p.send(s, due)
		switch {
		case err != nil || !written || len(s.later) == 0 || p.ctx.Err() != nil:
			return err
		case s.record.Status != record.OK:
			return p.forgo(s)
		}

		s.history.Hear(s.written, s.record.Hiding(p.job.Secrets))
		p.advance(s)
		if !p.think(s) {
			return nil
		}
		if err := p.makeRequest(s); err != nil {
			return err
		}
		due = time.Time{}
	}
}

// advance moves a slot's task to its next turn.
func (p *pass) advance(s *slot) {
	s.row = s.later[0]
	s.later = s.later[1:]
	s.id = p.rows.LapID(s.row.ID, s.lap)
}

// think waits for a turn's time, and reports whether it is to be sent. A session that the
// duration cuts short keeps its slot to the end, so that no other begins in its place.
func (p *pass) think(s *slot) bool {
	wait := workload.Pause(p.job.Step, s.row)
	at := p.began.Add(s.record.Start - p.offset + s.record.E2E + wait)
	if wait > 0 {
		s.body = nil // Thousands of sessions may be waiting, and each has its history already.
	}

	// A trial may go on past its duration, until enough sessions have begun.
	isCut := func(until time.Time) bool { return !sleep(p.sending, time.Until(until)) || p.isOver() }
	if p.m.Duration > 0 && !at.Before(p.deadline) {
		return !isCut(p.deadline) && !isCut(at)
	}
	return sleep(p.sending, time.Until(at))
}

// forgo records the turns that follow a failed one. They fail as it did: for good, or until a
// later attempt sends the whole session again.
func (p *pass) forgo(s *slot) error {
	failed := s.record
	for len(s.later) > 0 {
		p.advance(s)
		r := p.newRecord(s)
		r.Status = record.Error
		r.Error = "it was not sent, since an earlier turn failed: " + failed.Error
		if failed.Unserved() {
			r.ErrorKind = record.Outage
		}
		r.Start = failed.Start + failed.E2E
		r.E2E = time.Microsecond
		if err := p.write(r); err != nil {
			return err
		}
	}
	return nil
}
