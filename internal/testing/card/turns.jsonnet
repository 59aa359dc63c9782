// One turn of turns.py: a fixed number of requests, as `vllm bench serve` sends.
local s = import 'study.libsonnet';

function(url, concurrency, requests, input_tokens, output_tokens) s.study({
  name: 'turn',
  steps: {
    model: s.endpoint({ url: url }),
    load: s.measure({
      server: 'model',
      api: 'completions',
      suite: s.synthetic({ count: requests, input_tokens: input_tokens, output_tokens: output_tokens }),
      concurrency: concurrency,
      request: { temperature: 0 },
      // The server is warm, and its own counts must be of these requests alone.
      warmup: 0,
    }),
    figures: s.analyze({ all: s.method.summary({ of: ['load'] }) }),
  },
})
