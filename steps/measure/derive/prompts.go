package derive

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/internal/derive/input"
	"github.com/study-tool/study/steps/internal/derive/prompt"
	"github.com/study-tool/study/steps/internal/derive/workload"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/suite"
)

// Prompts is [steps.Kind.Prompts] for a step that sends a suite, or that imports the replies to one.
func Prompts(job *steps.Job, records []*record.Record) ([]*steps.Prompt, error) {
	if job.Step.Suite() == nil {
		return nil, errors.New("it names no suite")
	}

	p := &prompter{job: job, texts: map[int]*workload.Text{}, sessions: map[sessionTry]*session{}}
	p.history = workload.NewConversation(job.Step.Suite().RecordsHistory(), true)
	if err := cmp.Or(p.readObserved(), p.readSessions(records)); err != nil {
		return nil, err
	}
	if err := p.readRows(records); err != nil {
		return nil, err
	}

	prompts := make([]*steps.Prompt, len(records))
	for i, r := range records {
		q, err := p.asked(r)
		if err != nil {
			return nil, err
		}

		// Imported records need not have a digest.
		if q.digest == r.PromptSHA256 || r.PromptSHA256 == "" && job.Step.Sends() == nil {
			prompts[i] = q.prompt
		}
	}
	return prompts, nil
}

// prompter holds as much of a suite, and of a step's records, as some prompts are made of.
type prompter struct {
	job   *steps.Job
	rowOf workload.RowOf
	rows  map[string]*suite.Row
	// texts holds, by attempt, what makes the text of rows that have only lengths.
	texts    map[int]*workload.Text
	sessions map[sessionTry]*session
	history  *workload.Conversation
}

// session holds the turns of one, in order, and what they were asked once that is worked out.
type session struct {
	turns []*record.Record
	asked []rebuilt
}

// rebuilt is a prompt with its digest. The prompt is nil if it is unknown.
type rebuilt struct {
	prompt *steps.Prompt
	digest string
}

type sessionTry struct {
	attempt, repetition int
	session             string
}

func tryOf(r *record.Record) sessionTry { return sessionTry{r.Attempt, r.Repetition, r.Session} }

func (p *prompter) readObserved() (err error) {
	folders := p.job.Set().Folders
	if p.rowOf, err = workload.ReadRowOf(&steps.Input{Records: folders}); err != nil {
		return err
	}
	if s := p.job.Step.Suite(); p.job.Step.Sends() == nil || s.Synthetic == nil && s.Trace == nil {
		return nil
	}

	for _, folder := range folders {
		observed, err := workload.ReadObserved(folder.Dir)
		if err != nil {
			return err
		}
		p.texts[folder.Attempt] = workload.NewText(p.job.Step, observed.Vocabulary, observed.Salt)
	}
	return nil
}

// readSessions finds every turn of the sessions that the records are turns of.
func (p *prompter) readSessions(records []*record.Record) error {
	for _, r := range records {
		if r.Turn > 0 && p.sessions[tryOf(r)] == nil {
			p.sessions[tryOf(r)] = new(session)
		}
	}
	if len(p.sessions) == 0 {
		return nil
	}

	set := p.job.Set()
	set.SkipChunks = true
	return set.Counted(func(r *record.Record) error {
		if s := p.sessions[tryOf(r)]; s != nil && r.Turn == len(s.turns)+1 {
			s.turns = append(s.turns, set.Keep(r))
		}
		return nil
	})
}

func (p *prompter) readRows(records []*record.Record) error {
	p.rows = make(map[string]*suite.Row, len(records))
	for _, r := range records {
		p.rows[p.rowOf(r)] = nil
	}
	for _, s := range p.sessions {
		for _, r := range s.turns {
			p.rows[p.rowOf(r)] = nil
		}
	}

	take := func(row *suite.Row) error {
		if _, wanted := p.rows[row.ID]; wanted {
			p.rows[row.ID] = row
		}
		return nil
	}
	switch {
	case p.job.Step.Sends() == nil:
		return input.Rows(p.job.Suite, p.job.Shots, p.job.Step.Suite(), take)
	case p.job.Step.Suite().Trace == nil:
		return workload.Each(p.job, take)
	}

	trace, err := workload.OpenTrace(p.job)
	if err != nil {
		return err
	}
	defer trace.Close()
	return trace.Each(take)
}

// written returns a record's row with its text, or nil. That of a turn is only what the turn adds.
func (p *prompter) written(r *record.Record) *suite.Row {
	id := p.rowOf(r)
	row := p.rows[id]
	text := p.texts[r.Attempt]
	if row == nil || text == nil || row.Prompt != "" || row.Messages != nil {
		return row
	}

	lap, _ := strconv.Atoi(strings.TrimLeft(strings.TrimPrefix(r.ID, id), "#"))
	return text.Write(row, r.Repetition, max(lap, 1), r.ID)
}

// asked returns all of a record's prompt.
func (p *prompter) asked(r *record.Record) (q rebuilt, err error) {
	if r.Turn == 0 {
		if row := p.written(r); row != nil {
			q.prompt = prompt.OfRow(row)
			q.digest, err = workload.PromptDigest(row)
		}
		return q, err
	}

	s := p.sessions[tryOf(r)]
	if s.asked == nil {
		s.asked, err = p.converse(s.turns)
	}
	if r.Turn <= len(s.asked) {
		q = s.asked[r.Turn-1]
	}
	return q, err
}

// converse returns what a session's turns were asked, as far as their rows are known. They share their messages.
func (p *prompter) converse(turns []*record.Record) ([]rebuilt, error) {
	asked := make([]rebuilt, 0, len(turns))
	messages := make([]steps.Message, 0, 2*len(turns))
	history := p.history
	history.Restart()
	for i, turn := range turns {
		row := p.written(turn)
		if row == nil || row.Number != turn.Turn || len(row.Messages) == 0 {
			break
		}

		digest, err := history.Ask(row)
		if err != nil {
			return nil, err
		}
		messages = append(messages, prompt.Messages(history.Drain())...)
		asked = append(asked, rebuilt{&steps.Prompt{Messages: slices.Clip(messages), Key: prompt.Text(row.Answer)}, digest})
		if i+1 == len(turns) {
			break
		}

		history.Hear(row, turn)
		if !p.job.Step.Suite().RecordsHistory() && !row.Calls() { // The reply is its text, which need not be read back.
			history.Drain()
			messages = append(messages, steps.Message{Role: "assistant", Content: turn.Text})
		}
	}
	return asked, nil
}
