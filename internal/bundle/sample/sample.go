package sample

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/figure"
	"github.com/study-tool/study/steps/record"
)

// Sample is one request with what it asked, and is what --json prints. What is unknown or private is nil.
type Sample struct {
	ID         string        `json:"id"`
	Repetition int           `json:"repetition"`
	Session    string        `json:"session,omitempty"`
	Turn       int           `json:"turn,omitempty"`
	Status     record.Status `json:"status"`
	Error      string        `json:"error,omitempty"`
	Wrong      bool          `json:"wrong"`
	CutOff     bool          `json:"cut_off"`

	// Prompt is the text or, from [Step.Find], each of the Messages after its role.
	Prompt   *string         `json:"prompt"`
	Messages []steps.Message `json:"messages,omitempty"`
	Choices  []string        `json:"choices,omitempty"`
	// Reply leaves out the ToolCalls.
	Reply     *string                  `json:"reply"`
	Reasoning string                   `json:"reasoning,omitempty"`
	ToolCalls []record.ToolCall        `json:"tool_calls,omitempty"`
	Answers   map[string]record.Answer `json:"answers,omitempty"`
	Key       *string                  `json:"key"`
	// Extracted holds nil for a scorer that found no answer.
	Extracted map[string]*string `json:"extracted"`
	Scores    map[string]float64 `json:"scores"`
	Tags      map[string]string  `json:"tags"`

	Times
	PromptTokens     *int   `json:"prompt_tokens"`
	CachedTokens     *int   `json:"cached_tokens"`
	CompletionTokens *int   `json:"completion_tokens"`
	RequestID        string `json:"request_id,omitempty"`

	// Other is the same request in the step that it is compared with, and Differs says in what.
	Other   *Sample  `json:"other,omitempty"`
	Differs []string `json:"differs,omitempty"`
}

// Times are in milliseconds. TTFT and E2E count as a result's do: at a set rate, from when the request was due.
type Times struct {
	SentAt  time.Time `json:"sent_at,omitzero"`
	Start   *float64  `json:"start_ms"`
	TTFT    *float64  `json:"ttft_ms"`
	E2E     *float64  `json:"e2e_ms"`
	Queue   float64   `json:"queue_ms,omitempty"`
	Prefill float64   `json:"prefill_ms,omitempty"`
	Decode  float64   `json:"decode_ms,omitempty"`
	// Withheld names those of the two that the step's result leaves out, as they would mislead.
	Withheld []string `json:"withheld,omitempty"`
}

// describe returns the sample of each record. If the prompts cannot be read, the step says why.
func (s *Step) describe(records []*record.Record) []*Sample {
	prompts := make([]*steps.Prompt, len(records))
	if s.job != nil && len(records) > 0 {
		if found, err := steps.KindOf(s.job.Step).Prompts(s.job, records); err == nil {
			prompts = found
		} else {
			s.NoPrompts = err.Error()
		}
	}

	if s.NoPrompts == "" && len(records) > 0 && !slices.ContainsFunc(prompts, func(p *steps.Prompt) bool { return p != nil }) {
		s.NoPrompts = "none was found that has the digest in its record"
	}

	samples := make([]*Sample, len(records))
	for i, r := range records {
		samples[i] = s.figuresOf(r)
		if !s.Private {
			samples[i].addReply(r)
		}
		if prompts[i] != nil {
			samples[i].addPrompt(prompts[i])
		}
	}
	return samples
}

// figuresOf returns as much of a sample as holds no text.
func (s *Step) figuresOf(r *record.Record) *Sample {
	sample := &Sample{
		ID: r.ID, Repetition: r.Repetition, Turn: r.Turn, Status: r.Status, Wrong: s.wrong(r), CutOff: s.isCutOff(r),
		Extracted: map[string]*string{}, Scores: map[string]float64{}, Tags: map[string]string{},
		PromptTokens: known(r.PromptTokens), CachedTokens: known(r.CachedTokens), CompletionTokens: known(r.CompletionTokens),
		Times: Times{
			SentAt: r.SentAt, Start: after(0, r.Start), TTFT: after(r.Late, r.TTFT), E2E: after(r.Late, r.E2E),
			Queue: figure.Milliseconds(r.Queue), Prefill: figure.Milliseconds(r.Prefill), Decode: figure.Milliseconds(r.Decode),
		},
	}

	for name, score := range r.Scores {
		if score.Of > 0 {
			sample.Scores[name] = score.Got / score.Of
		}
	}
	for _, name := range []string{"ttft_ms", "e2e_ms"} {
		if figure.IsWithheld(s.measured.Withheld, name, r) {
			sample.Withheld = append(sample.Withheld, name)
		}
	}
	return sample
}

func known(count int) *int {
	if count < 0 {
		return nil
	}
	return &count
}

func after(late, d time.Duration) *float64 {
	if d < 0 {
		return nil
	}
	return new(figure.Milliseconds(max(late, 0) + d))
}

func (s *Sample) addReply(r *record.Record) {
	s.Session = r.Session
	s.Error = r.Error
	s.RequestID = r.RequestID
	s.Reply = new(r.Content())
	s.Reasoning = r.Reasoning
	s.ToolCalls = r.ToolCalls
	s.Answers = r.Answers
	maps.Copy(s.Tags, r.Tags)

	for name, score := range r.Scores {
		if score.Unreadable {
			s.Extracted[name] = nil
		} else if score.WasRead() {
			s.Extracted[name] = &score.Extracted
		}
	}
}

func (s *Sample) addPrompt(p *steps.Prompt) {
	s.Choices = p.Choices
	if p.Key != "" {
		s.Key = &p.Key
	}
	for name, answer := range p.Extracted {
		s.Extracted[name] = &answer
	}

	switch {
	case len(p.Messages) == 1 && p.Messages[0].Role == "":
		s.Prompt = &p.Messages[0].Content
	case len(p.Messages) > 0:
		s.Messages = p.Messages
	}
}

// joinMessages gives a chat its Prompt.
func (s *Sample) joinMessages() {
	if s.Messages == nil {
		return
	}

	lines := make([]string, len(s.Messages))
	for i, m := range s.Messages {
		lines[i] = m.Role + ": " + m.Content
	}
	s.Prompt = new(strings.Join(lines, "\n\n"))
}

// inOrderSent sorts records by their sends, but keeps the turns of a session together.
// Those with no time come first, as they were.
func inOrderSent(records []*record.Record) {
	type session struct {
		name       string
		repetition int
	}
	opening := map[session]*record.Record{}
	for _, r := range records {
		key := session{r.Session, r.Repetition}
		if first := opening[key]; r.Session != "" && (first == nil || r.Turn < first.Turn) {
			opening[key] = r
		}
	}

	// A send is that of a record's session. Sorting these spares a look at each record, far apart in memory.
	type send struct {
		repetition, attempt int
		start               time.Duration
		place               int
	}
	sends := make([]send, len(records))
	for i, r := range records {
		first := cmp.Or(opening[session{r.Session, r.Repetition}], r)
		sends[i] = send{first.Repetition, first.Attempt, first.Start, i}
	}

	given := slices.Clone(records)
	slices.SortFunc(sends, func(x, y send) int {
		if order := cmp.Or(x.repetition-y.repetition, x.attempt-y.attempt, cmp.Compare(x.start, y.start)); order != 0 {
			return order
		}
		a, b := given[x.place], given[y.place]
		return cmp.Or(cmp.Compare(a.Session, b.Session), a.Turn-b.Turn, x.place-y.place)
	})
	for i, s := range sends {
		records[i] = given[s.place]
	}
}
