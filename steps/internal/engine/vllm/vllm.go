// Package vllm is the engine vLLM. It reports its context in /v1/models and its
// version at /version, and does not say how many requests it runs at once.
package vllm

import (
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/engine"
	"github.com/study-tool/study/steps/telemetry"
)

// Engine is s.vllm.
var Engine = &engine.Engine{
	Name:   plan.EngineVLLM,
	Launch: launch,
	Causes: causes,
	Fatal:  "EngineCore encountered a fatal error",
	Dialect: &engine.Dialect{
		Describe:      describe,
		Tokenize:      engine.TokenizePrompt("/tokenize"),
		ChatTokens:    chatTokens,
		LabelLogprobs: labelLogprobs,
		Force:         force,
	},
	Metrics: telemetry.Names{Series: map[telemetry.Figure]string{
		telemetry.Batch:          "vllm:num_requests_running",
		telemetry.Queue:          "vllm:num_requests_waiting",
		telemetry.KVUse:          "vllm:kv_cache_usage_perc",
		telemetry.Preemptions:    "vllm:num_preemptions_total",
		telemetry.Tokens:         "vllm:generation_tokens_total",
		telemetry.CacheHits:      "vllm:prefix_cache_hits_total",
		telemetry.CacheQueries:   "vllm:prefix_cache_queries_total",
		telemetry.QueueSeconds:   "vllm:request_queue_time_seconds_sum",
		telemetry.Queued:         "vllm:request_queue_time_seconds_count",
		telemetry.PrefillSeconds: "vllm:request_prefill_time_seconds_sum",
		telemetry.Prefills:       "vllm:request_prefill_time_seconds_count",
		telemetry.Requests:       "vllm:request_decode_time_seconds_count",
		telemetry.PrefillTokens:  "vllm:request_prefill_kv_computed_tokens_sum",
		telemetry.ReplyTokens:    "vllm:request_generation_tokens_sum",
		telemetry.DecodeSeconds:  "vllm:request_decode_time_seconds_sum",
		telemetry.Drafts:         "vllm:spec_decode_num_drafts_total",
		telemetry.DraftTokens:    "vllm:spec_decode_num_draft_tokens_total",
		telemetry.AcceptedTokens: "vllm:spec_decode_num_accepted_tokens_total",
	}},
	Traits: steps.EngineTraits{
		Title:              "vLLM",
		RunningCounts:      true,
		ReturnsIDs:         true,
		ChatIDs:            true,
		ChunkIDsSince:      []int{0, 26},
		MinTokens:          true,
		CacheSalt:          "cache_salt",
		ListedModelsOnly:   true,
		RefusesLongPrompts: true,
		ReportedAs:         map[string]string{"kv_cache_dtype": "cache_dtype"},
		ObeysSlots:         true,
		Compiles:           true,
	},
}

var causes = []engine.Cause{
	{
		Pattern: `max seq len \((\d+)\), \(([\d.]+) GiB KV cache is needed, which is larger than the available KV cache memory \(([\d.]+) GiB\).*maximum model length is (\d+)`,
		Text:    "a context of $1 needs $2 GiB of KV cache, has $3",
		Hint:    "lower context to $4 or less, or raise options.gpu_memory_utilization",
	},
	{
		Pattern: `max seq len \((\d+)\), \(([\d.]+) GiB KV cache is needed, which is larger than the available KV cache memory \(([\d.]+) GiB\)`,
		Text:    "a context of $1 needs $2 GiB of KV cache, has $3",
		Hint:    "lower context, or raise options.gpu_memory_utilization",
	},
	{
		Pattern: `No available memory for the cache blocks`,
		Text:    "the weights leave no memory for the KV cache",
		Hint:    "raise options.gpu_memory_utilization, use smaller weights, or add gpus",
	},
	{
		Pattern: `Free memory on device \S* ?\(([\d.]+)/([\d.]+) GiB\) on startup is less than [^(]*\(([\d.]+), ([\d.]+) GiB\)`,
		Text:    "wants $4 GiB of GPU memory, but $1 of $2 are free",
		Hint:    "stop what else uses the GPU, or lower options.gpu_memory_utilization from $3",
	},
	{
		Pattern: `Available memory on node \d+ \(([\d.]+)/([\d.]+) GiB\) on kv cache allocation is less than requested memory for kv \(([\d.]+) GiB\)`,
		Text:    "wants $3 GiB of KV cache, but $1 of $2 are free",
		Hint:    "lower env.VLLM_CPU_KVCACHE_SPACE or options.kv_cache_memory_bytes",
	},
	{
		Pattern: `max_model_len \((\d+)\) is greater than the derived max_model_len \(\w+=(\d+)`,
		Text:    "context is $1, but the model allows $2",
		Hint:    "lower context to $2 or less",
	},
	{
		Pattern: `Failed to infer device type`,
		Text:    "vLLM found no GPU",
		Hint:    "set gpus on the step, or use a CPU build",
	},
}
