// Writes an honest bundle, greedy and sampled, for trying `study audit` on your own hardware.
// It needs no network. docs/audit.md has the commands.
local s = import 'study.libsonnet';

// With a url it asks that server. Otherwise `engine` serves `model`: a llama-server
// for a GGUF file, or vLLM's virtual environment for a folder.
function(suite, url=null, engine='llama-server', model=null, gpus=1, concurrency=16, max_tokens=128, temperature=0.8, options={})
  assert (url == null) != (model == null) : 'give one of -V url=URL and -V model=PATH';
  local size = { context: max_tokens + 256, slots: concurrency, gpus: gpus, options: options };
  local replies(temperature) = s.measure({
    server: 'model',
    fresh: 'never',
    suite: suite,
    concurrency: concurrency,
    request: { temperature: temperature, max_tokens: max_tokens },
  });

  s.study({
    name: 'audit',
    steps: {
      model:
        if url != null then s.endpoint({ url: url })
        else if std.endsWith(model, '.gguf') then s.llamacpp(size { image: s.pack(engine), model: s.file(model) })
        else s.vllm(size {
          image: s.pack({ venv: engine }),
          model: s.dir(model),
          // These spare a start two compilations.
          env: { VLLM_USE_FLASHINFER_SAMPLER: 0, VLLM_USE_DEEP_GEMM: 0 },
        }),
      greedy: replies(0),
      sampled: if temperature > 0 then replies(temperature),
    },
  })
