package engine

import (
	"context"
	"fmt"
)

// Floor is the lowest log-probability reported. Engines work in float32, where
// a probability much smaller than this is zero.
const Floor = -100

type scorer interface {
	labelLogprobs(ctx context.Context, e *Engine, prompt, labels []int) (Step, error)
	scoreTokens(ctx context.Context, e *Engine, prompt, tokens []int) ([]float64, error)
}

// Step is what one decoding step says about some labels.
type Step struct {
	// Logprobs has a value for each label. All may be off by one constant,
	// which a softmax cancels.
	Logprobs []float64
	// Cached is the prompt tokens that came from the cache, if the server said.
	Cached *int
}

// LabelLogprobs returns how likely each label is as the token after prompt.
func (e *Engine) LabelLogprobs(ctx context.Context, prompt, labels []int) (Step, error) {
	step, err := e.dialect().labelLogprobs(ctx, e, prompt, labels)
	if err == nil && len(step.Logprobs) != len(labels) {
		err = fmt.Errorf("%w: %d log-probabilities for %d labels", errReply, len(step.Logprobs), len(labels))
	}
	raise(step.Logprobs)
	return step, err
}

// Scored is a text as a model sees it.
type Scored struct {
	Tokens int
	// Logprobs holds a value for each of the first tokens: all that fit in the
	// server's context and the caller's limit.
	Logprobs []float64
}

// ScoreText returns the log-probability, at temperature 1, of each token of
// text as the reply to prompt. A limit of zero is none.
func (e *Engine) ScoreText(ctx context.Context, prompt []int, text string, limit int) (Scored, error) {
	if text == "" {
		return Scored{}, nil
	}
	tokens, err := e.continuation(ctx, text)
	if err != nil {
		return Scored{}, err
	}
	scored := Scored{Tokens: len(tokens)}
	if limit > 0 {
		tokens = tokens[:min(len(tokens), limit)]
	}
	if e.info.Context != nil { // Each engine also wants room for one new token.
		tokens = tokens[:max(0, min(len(tokens), *e.info.Context-len(prompt)-1))]
	}
	if len(tokens) == 0 || len(prompt) == 0 {
		return scored, nil
	}
	logprobs, err := e.dialect().scoreTokens(ctx, e, prompt, tokens)
	if err == nil {
		scored.Logprobs = raise(logprobs)
	}
	return scored, err
}

func raise(logprobs []float64) []float64 {
	for i, value := range logprobs {
		logprobs[i] = max(value, Floor)
	}
	return logprobs
}
