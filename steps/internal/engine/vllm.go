package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

// vLLM reports its context in /v1/models and its version at /version. It does
// not say how many requests it runs at once.
type vLLM struct{ generic }

// vLLMMaxLabels is the most that every release with logprob_token_ids takes.
const vLLMMaxLabels = 128

func (vLLM) traits() traits {
	return traits{runningCounts: true, minTokens: true, cacheSalt: "cache_salt"}
}

func (vLLM) tokenize(ctx context.Context, e *Engine, text string, special bool) ([]int, error) {
	return e.postTokens(ctx, "/tokenize", promptRequest{e.info.Model, text, special})
}

func (vLLM) chatTokens(ctx context.Context, e *Engine, chat chatRequest) ([]int, error) {
	return e.postTokens(ctx, "/tokenize", chat)
}

type vLLMStep struct {
	Model          string  `json:"model"`
	Prompt         []int   `json:"prompt"`
	MaxTokens      int     `json:"max_tokens"`
	Temperature    float64 `json:"temperature"`
	Logprobs       int     `json:"logprobs,omitempty"`
	Labels         []int   `json:"logprob_token_ids,omitempty"`
	TokensAsIDs    bool    `json:"return_tokens_as_token_ids,omitempty"`
	PromptLogprobs *int    `json:"prompt_logprobs,omitempty"`
}

type vLLMReply struct {
	Choices []struct {
		Logprobs struct {
			Top []map[string]float64 `json:"top_logprobs"`
		} `json:"logprobs"`
		// Prompt has, for each token, an object keyed by token id.
		Prompt []map[string]struct{ Logprob float64 } `json:"prompt_logprobs"`
	} `json:"choices"`
	Usage struct {
		Details struct {
			Cached *int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
}

func (s vLLMStep) send(ctx context.Context, e *Engine) (reply vLLMReply, err error) {
	s.Model, s.MaxTokens = e.info.Model, 1
	if err = e.post(ctx, "/v1/completions", s, &reply); err == nil && len(reply.Choices) != 1 {
		err = fmt.Errorf("/v1/completions: %w: %d choices", errReply, len(reply.Choices))
	}
	return reply, err
}

func (vLLM) labelLogprobs(ctx context.Context, e *Engine, prompt, labels []int) (Step, error) {
	var step Step
	for part := range slices.Chunk(labels, vLLMMaxLabels) {
		// A release without logprob_token_ids sends the top 20, which may do.
		reply, err := vLLMStep{Prompt: prompt, Logprobs: 20, Labels: part, TokensAsIDs: true}.send(ctx, e)
		if err != nil {
			return Step{}, err
		}
		if step.Logprobs == nil {
			step.Cached = reply.Usage.Details.Cached
		}
		var top map[string]float64
		if positions := reply.Choices[0].Logprobs.Top; len(positions) == 1 {
			top = positions[0]
		}
		for _, label := range part {
			logprob, ok := top["token_id:"+strconv.Itoa(label)]
			if !ok {
				return Step{}, fmt.Errorf("logprob_token_ids, which needs a newer vLLM: %w", ErrUnsupported)
			}
			step.Logprobs = append(step.Logprobs, logprob)
		}
	}
	return step, nil
}

func (vLLM) scoreTokens(ctx context.Context, e *Engine, prompt, tokens []int) ([]float64, error) {
	reply, err := vLLMStep{Prompt: slices.Concat(prompt, tokens), PromptLogprobs: new(0)}.send(ctx, e)
	if err != nil {
		return nil, err
	}
	positions := reply.Choices[0].Prompt
	if len(positions) != len(prompt)+len(tokens) {
		return nil, fmt.Errorf("prompt_logprobs: %w", ErrUnsupported)
	}
	logprobs := make([]float64, len(tokens))
	for i, token := range tokens {
		entry, ok := positions[len(prompt)+i][strconv.Itoa(token)]
		if !ok {
			return nil, fmt.Errorf("prompt_logprobs: %w: token %d is not scored", errReply, i+1)
		}
		logprobs[i] = entry.Logprob
	}
	return logprobs, nil
}
