// The profile for one card and a local vLLM: the virtual environment `engine` serves the
// folder `model`. A start takes a minute or two, so there are three: stock, patched, stock.
local s = import 'study.libsonnet';

function(engine, model) {
  weights: null,
  python: self.server.image,
  server: s.vllm({
    image: s.pack({ venv: engine }),
    model: s.dir(model),
    context: 4096,
    slots: 32,
    gpus: 1,
    // These spare a start the sizing of the cache, and two compilations. With a size, the share is only what must be free.
    options: { attention_backend: 'FLASH_ATTN', kv_cache_memory_bytes: 4 * 1024 * 1024 * 1024, gpu_memory_utilization: 0.1 },
    env: { VLLM_USE_FLASHINFER_SAMPLER: 0, VLLM_USE_DEEP_GEMM: 0 },
  }),
  // Unless the study is given another, the candidate is the baseline, so the true score is zero.
  image: self.server.image,
  patch: 'none.patch',
  prompts: ['--each', 8, '128=128', '256=256', '512=512', '1024=1024'],
  // A small model loops at the full profile's lowest temperatures.
  load: { concurrency: 16, repetitions: 3, fresh: 'never', temperatures: [0.6, 0.9], request: { max_tokens: 128, seed: 0 } },
  // A tier takes under a second, and so drifts by far more than 5%.
  rules: { min_tokens: 32, max_drift: 0.5, goodput: { ttft_ms: 1000, itl_ms: 50 } },
  client: null,
  // Once rounding has parted two of its replies, either may repeat itself more than the other.
  repetition: { max_copies: 0, max_flags: 24 },
  notes: 'The passes share servers, and drift is let pass up to 50%.',
}
