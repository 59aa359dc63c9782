package selfcheck

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
)

// retries holds the replies to the first stale question when it was asked
// again. One is nil where a request cannot turn the cache off, or no fresh
// server could be had.
type retries struct {
	Question       int    `json:"question"`
	PrimedCacheOn  *reply `json:"primed_cache_on"`
	PrimedCacheOff *reply `json:"primed_cache_off"`
	FreshCacheOn   *reply `json:"fresh_cache_on"`
	FreshCacheOff  *reply `json:"fresh_cache_off"`
}

// retry asks the stale question again on the measured server. Each time it
// first repeats the question whose answer came back, to prime it as before.
func (g *guard) retry(ctx context.Context, s *session, o *guardReplies, stale int) (err error) {
	questions := g.questions(o.Sentences)
	source := slices.IndexFunc(o.Replies[:stale], func(r reply) bool {
		return strings.TrimSpace(r.Text) == strings.TrimSpace(o.Replies[stale].Text)
	})
	primed := func(cache bool) (*reply, error) {
		if source >= 0 {
			if _, err := g.askCached(ctx, s, questions[source], true); err != nil {
				return nil, err
			}
		}
		return g.askCached(ctx, s, questions[stale], cache)
	}
	o.Retries = &retries{Question: stale}
	if o.Retries.PrimedCacheOn, err = primed(true); err == nil {
		o.Retries.PrimedCacheOff, err = primed(false)
	}
	return err
}

func (g *guard) diagnose(ctx context.Context, s *session, path string) error {
	var o guardReplies
	err := readJSON(path, &o)
	if err != nil || o.Retries == nil {
		return err
	}
	q := g.questions(o.Sentences)[o.Retries.Question]
	if o.Retries.FreshCacheOn, err = g.askCached(ctx, s, q, true); err != nil {
		return err
	}
	if o.Retries.FreshCacheOff, err = g.askCached(ctx, s, q, false); err != nil {
		return err
	}
	return writeJSON(path, o)
}

func (g *guard) askCached(ctx context.Context, s *session, q question, cache bool) (*reply, error) {
	fields, ok := s.engine.PromptCache(cache, rand.Text())
	if !ok {
		return nil, nil
	}
	r, err := s.ask(ctx, g.asking, q.prompt, fields)
	return &r, err
}

// diagnosis says where a stale answer came from. A grade is absent for a retry
// that could not be made.
type diagnosis struct {
	Question       string `json:"question"`
	Cause          string `json:"cause"`
	Detail         string `json:"detail"`
	PrimedCacheOn  grade  `json:"primed_cache_on,omitempty"`
	PrimedCacheOff grade  `json:"primed_cache_off,omitempty"`
	FreshCacheOn   grade  `json:"fresh_cache_on,omitempty"`
	FreshCacheOff  grade  `json:"fresh_cache_off,omitempty"`
}

func (g *guard) explain(o *guardReplies, grades []grade) *diagnosis {
	stale := slices.Index(grades, gradeStale)
	if stale < 0 || o.Retries == nil || o.Retries.Question != stale {
		return nil
	}
	q := g.questions(0)[stale]
	graded := func(r *reply) grade {
		switch {
		case r == nil:
			return ""
		case r.Error == "" && strings.TrimSpace(r.Text) == strings.TrimSpace(o.Replies[stale].Text):
			return gradeStale
		}
		return q.grade(*r)
	}
	d := &diagnosis{
		Question:      q.name,
		PrimedCacheOn: graded(o.Retries.PrimedCacheOn), PrimedCacheOff: graded(o.Retries.PrimedCacheOff),
		FreshCacheOn: graded(o.Retries.FreshCacheOn), FreshCacheOff: graded(o.Retries.FreshCacheOff),
	}
	right := func(g grade) bool { return g == gradePass || g == gradePartial }
	wrong := func(g grade) bool { return g == gradeWrong || g == gradeStale }
	switch {
	case wrong(d.FreshCacheOn):
		d.Cause, d.Detail = "model", "a fresh server gets it wrong too, so earlier requests are not the cause"
	case right(d.PrimedCacheOn):
		d.Cause, d.Detail = "intermittent", "it did not happen again when asked again"
	case wrong(d.PrimedCacheOn) && right(d.PrimedCacheOff):
		d.Cause, d.Detail = "prompt_cache", "the prompt cache is at fault: with it off the answer is right"
	case right(d.FreshCacheOn) && wrong(d.PrimedCacheOff):
		d.Cause, d.Detail = "server_state", "a fresh server is right, and this one is wrong even with the prompt cache off"
	case right(d.FreshCacheOn):
		d.Cause, d.Detail = "server_state", "a fresh server is right, so earlier requests leave something behind"
	default:
		d.Cause, d.Detail = "unknown", "no fresh server answered, so the cause is not known"
	}
	return d
}
