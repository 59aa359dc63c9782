// Package llamacpp is the engine llama.cpp's llama-server.
package llamacpp

import (
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/engine"
	"github.com/study-tool/study/steps/result"
	"github.com/study-tool/study/steps/telemetry"
)

// Engine is s.llamacpp.
var Engine = &engine.Engine{
	Name:   plan.EngineLlamaCpp,
	Launch: launch,
	Causes: causes,
	Dialect: &engine.Dialect{
		Describe:      describe,
		Recognize:     func(info *result.Serve) bool { return info.Version != "" && info.Context != nil },
		Tokenize:      engine.TokenizeContent,
		ChatTokens:    engine.ApplyTemplate,
		LabelLogprobs: labelLogprobs,
		Force:         force,
	},
	// Its totals of time drop each request's part of a millisecond. Every reply has the exact ones.
	Metrics: telemetry.Names{Series: map[telemetry.Figure]string{
		telemetry.Batch:          "llamacpp:requests_processing",
		telemetry.Queue:          "llamacpp:requests_deferred",
		telemetry.Tokens:         "llamacpp:tokens_predicted_total",
		telemetry.Drafts:         "llamacpp:spec_decode_num_drafts_total",
		telemetry.DraftTokens:    "llamacpp:spec_decode_num_draft_tokens_total",
		telemetry.AcceptedTokens: "llamacpp:spec_decode_num_accepted_tokens_total",
	}},
	Traits: steps.EngineTraits{
		Title: "llama.cpp", CacheSwitch: "cache_prompt", ContextPadding: 256, RefusesLongPrompts: true, IgnoresEcho: true,
		ReportedAs: map[string]string{"temp": "temperature", "s": "seed", "typical": "typical_p"},
	},
}

var causes = []engine.Cause{
	{
		Pattern: `error: invalid argument: (\S+)`,
		Text:    "llama.cpp does not know the flag $1",
		Hint:    "check the name in options against this build's llama-server --help",
	},
	{
		Pattern: `error while handling argument "([^"]+)": (.*)`,
		Text:    "llama.cpp refused $1: $2",
		Hint:    "check that value in options",
	},
	{
		Pattern: `failed to download model from (Hugging Face|https?://[^/\s@]+/)`,
		Text:    "llama.cpp tried to download a model from $1, and a server has no network",
		Hint:    "give the file itself, as in options: {model_draft: s.huggingface(…)}",
	},
	{
		Pattern: `unknown model architecture: '([^']+)'`,
		Text:    "this llama.cpp does not know the architecture $1",
		Hint:    "use a newer build",
	},
	{
		Pattern: `invalid magic characters|failed to read magic`,
		Text:    "the model is not a GGUF file",
		Hint:    "check the file: a Git LFS pointer or safetensors will not load",
	},
	{
		Pattern: `data is not within the file bounds`,
		Text:    "the model file is cut short or damaged",
		Hint:    "download it again",
	},
	{
		Pattern: `failed to open GGUF file '([^']*)'`,
		Text:    "the model $1 cannot be opened",
		Hint:    "model must be a GGUF file, or a folder that holds one",
	},
	{
		Pattern: `(?:allocating|attempted to allocate) ([\d.]+) (MiB|MB)(?:\)| on device \d+: \w+ failed).*\n(?:.*\n){0,4}.*failed to allocate buffer for kv cache`,
		Text:    "needs $1 $2 of KV cache, which cannot be allocated",
		Hint:    "lower context or slots",
	},
	{
		Pattern: `failed to allocate buffer for kv cache`,
		Text:    "the KV cache cannot be allocated",
		Hint:    "lower context or slots",
	},
	{
		Pattern: `allocating ([\d.]+) MiB on device (\d+): \w+ failed: out of memory`,
		Text:    "needs $1 MiB more on GPU $2, which is out of memory",
		Hint:    "lower context or slots, use smaller weights, or add gpus",
	},
	{
		Pattern: `(?:V cache quantization|quantized V cache) requires flash_attn`,
		Text:    "a quantized V cache needs flash attention",
		Hint:    "set options.flash_attn, or remove options.cache_type_v",
	},
	{
		Pattern: `error loading model: (.*)`,
		Text:    "the model did not load: $1",
		Hint:    "check that this build of llama.cpp supports the file",
	},
	{ // Each caller adds an error of its own, so the first is the nearest to the cause.
		Pattern: `(?m)^[\d.]+ E (.+)(?s:.*)exiting due to model loading error`,
		Text:    "the model did not load: $1",
		Hint:    "the server's log has the rest",
	},
}
