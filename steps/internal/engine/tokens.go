package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

type tokenizer interface {
	tokenize(ctx context.Context, e *Engine, text string, special bool) ([]int, error)
	chatTokens(ctx context.Context, e *Engine, chat chatRequest) ([]int, error)
	detokenize(ctx context.Context, e *Engine, tokens []int) (string, error)
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// chatRequest is the part of a request that decides how a chat is templated.
type chatRequest struct {
	Model     string          `json:"model"`
	Messages  json.RawMessage `json:"messages"`
	Arguments json.RawMessage `json:"chat_template_kwargs,omitempty"`
	Tools     json.RawMessage `json:"tools,omitempty"`
}

// UserTurn returns the messages of a chat that holds text alone.
func UserTurn(text string) json.RawMessage { return marshal([]message{{"user", text}}) }

// Tokenize returns the tokens of text; with special, also those that the
// completions API puts around a prompt.
func (e *Engine) Tokenize(ctx context.Context, text string, special bool) ([]int, error) {
	if text == "" && !special {
		return nil, nil
	}
	tokens, err := e.dialect().tokenize(ctx, e, text, special)
	if err == nil && len(tokens) == 0 && text != "" {
		// llama.cpp answers 200 and no tokens to a request in another dialect.
		err = fmt.Errorf("the tokenizer returned no tokens: %w", ErrUnsupported)
	}
	return tokens, err
}

// ChatTokens returns the prompt that the chat API makes of messages.
func (e *Engine) ChatTokens(ctx context.Context, messages json.RawMessage) ([]int, error) {
	return e.ChatTokensFor(ctx, messages, nil)
}

// ChatTokensFor is ChatTokens under the template arguments and tools of
// request, a JSON object or nil.
func (e *Engine) ChatTokensFor(ctx context.Context, messages, request json.RawMessage) ([]int, error) {
	var chat chatRequest
	if len(request) > 0 {
		if err := json.Unmarshal(request, &chat); err != nil {
			return nil, fmt.Errorf("request: %w", err)
		}
	}
	chat.Model, chat.Messages = e.info.Model, messages
	tokens, err := e.dialect().chatTokens(ctx, e, chat)
	if err == nil && len(tokens) == 0 {
		err = fmt.Errorf("the chat template returned no tokens: %w", ErrUnsupported)
	}
	return tokens, err
}

// Detokenize returns the text of tokens.
func (e *Engine) Detokenize(ctx context.Context, tokens []int) (string, error) {
	if len(tokens) == 0 {
		return "", nil
	}
	return e.dialect().detokenize(ctx, e, tokens)
}

// continuation returns the tokens of text as it stands after other text. Some
// tokenizers put a space before a text that stands alone.
func (e *Engine) continuation(ctx context.Context, text string) ([]int, error) {
	anchor, err := e.Tokenize(ctx, "\n", false)
	if err != nil {
		return nil, err
	}
	joined, err := e.Tokenize(ctx, "\n"+text, false)
	if err != nil {
		return nil, err
	}
	if rest, ok := after(joined, anchor); ok {
		return rest, nil
	}
	return e.Tokenize(ctx, text, false)
}

// after returns what follows prefix in tokens, if anything does.
func after(tokens, prefix []int) ([]int, bool) {
	if len(tokens) <= len(prefix) || !slices.Equal(tokens[:len(prefix)], prefix) {
		return nil, false
	}
	return tokens[len(prefix):], true
}

func (e *Engine) postTokens(ctx context.Context, path string, body any) ([]int, error) {
	var reply struct{ Tokens []int }
	err := e.post(ctx, path, body, &reply)
	return reply.Tokens, err
}

// promptRequest asks vLLM's and SGLang's tokenizers.
type promptRequest struct {
	Model   string `json:"model"`
	Prompt  string `json:"prompt"`
	Special bool   `json:"add_special_tokens"`
}
