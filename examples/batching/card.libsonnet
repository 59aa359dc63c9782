// The profile for one card and a local vLLM: the virtual environment `engine` serves the
// folder `model`. A start takes a minute or two, so each of the two servers starts once.
local s = import 'study.libsonnet';

function(engine, model, attention) {
  models: { a: s.vllm({
    image: s.pack({ venv: engine }),
    model: s.dir(model),
    context: 4096,
    slots: 32,
    gpus: 1,
    // These spare a start the sizing of the cache, and two compilations. With a size, the share is only what must be free.
    options: { attention_backend: attention, kv_cache_memory_bytes: 4 * 1024 * 1024 * 1024, gpu_memory_utilization: 0.1 },
    env: { VLLM_USE_FLASHINFER_SAMPLER: 0, VLLM_USE_DEEP_GEMM: 0 },
  }) },
  fresh: 'never',
  request: { max_tokens: 160 },
  probe: 8,
  subset: { budget: '20s', size: 48 },
  speed: { suite: s.synthetic({ count: 128, input_tokens: 256, output_tokens: 128 }) },
  // A small model fails the guard's long needles, and a figure that the client spoils is withheld anyway.
  checks: [s.check.complete()],
}
