// One turn of turns.py: a fixed number of requests, as `vllm bench serve` sends.
local s = import 'study.libsonnet';

// prompts is a suite of the other client's prompts. Without it, they are synthetic.
function(url, concurrency, requests, input_tokens, output_tokens, prompts=null) s.study({
  name: 'turn',
  steps: {
    model: s.endpoint({ url: url }),
    load: s.measure({
      server: 'model',
      api: 'completions',
      suite: if prompts == null then s.synthetic({ count: requests, input_tokens: input_tokens, output_tokens: output_tokens }) else prompts,
      concurrency: concurrency,
      request: { temperature: 0 } + if prompts == null then {} else { max_tokens: output_tokens, ignore_eos: true },
      // The server is warm, and its own counts must be of these requests alone.
      warmup: 0,
    }),
    figures: s.analyze({ all: s.method.summary({ of: ['load'] }) }),
  },
})
