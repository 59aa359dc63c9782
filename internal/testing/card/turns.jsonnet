// One turn of turns.py: a fixed number of requests, as `vllm bench serve` sends.
local s = import 'study.libsonnet';

// prompts is a suite from the other client's generator. Without it, they are synthetic.
function(url, concurrency, requests, input_tokens, output_tokens, spread, request, prompts=null)
  local lengths =
    if spread == 0 then output_tokens
    else { min: std.floor(output_tokens * (1 - spread)), max: std.ceil(output_tokens * (1 + spread)) };

  s.study({
    name: 'turn',
    steps: {
      model: s.endpoint({ url: url }),
      load: s.measure({
        server: 'model',
        api: 'completions',
        suite: if prompts == null then s.synthetic({ count: requests, input_tokens: input_tokens, output_tokens: lengths }) else prompts,
        concurrency: concurrency,
        request: { temperature: 0 } + request,
        // The server is warm, and its own counts must be of these requests alone.
        warmup: 0,
      }),
      figures: s.analyze({ all: s.method.summary({ of: ['load'] }) }),
    },
  })
