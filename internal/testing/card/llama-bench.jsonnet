// The two tests of `llama-bench -ngl 99 -fa 1 -p 512 -n 256`, as examples/matrix makes them, for a model that need not answer.
local s = import 'study.libsonnet';

function(engine, model, gpus=1, repetitions=3, options={})
  local greedy = { temperature: 0, samplers: ['temperature'] };
  local test(suite, request) = s.measure({
    server: 'model',
    fresh: 'never',
    api: 'completions',
    suite: s.synthetic(suite),
    repetitions: repetitions,
    request: request,
  });

  s.study({
    name: 'llama-bench',
    steps: {
      model: s.llamacpp({
        image: s.pack({ programs: [engine] }),
        model: s.file(model),
        context: 4096,
        gpus: gpus,
        options: { n_gpu_layers: 99, flash_attn: true } + options,
      }),
      pp: test({ count: 10, input_tokens: 512, output_tokens: 1 }, greedy),
      tg: test({ count: 1, input_tokens: 16, output_tokens: 256 }, greedy { backend_sampling: true }),
      'tg-cpu-sampling': test({ count: 1, input_tokens: 16, output_tokens: 256 }, {}),
      figures: s.analyze({ all: s.method.summary({ of: ['pp', 'tg', 'tg-cpu-sampling'] }) }),
    },
  })
