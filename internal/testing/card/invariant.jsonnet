// What vLLM's batch-invariant mode costs, as examples/batching measures it, for a model that need not answer.
// Run it with -J examples/batching.
local s = import 'study.libsonnet';
local card = import 'card.libsonnet';

function(engine, model, attention='TRITON_ATTN')
  local ordinary = card(engine, model, attention).models.a { options+: { load_format: 'dummy' } };
  local speed(server) = s.measure({
    server: server,
    fresh: 'never',
    api: 'completions',
    suite: s.synthetic({ count: 96, input_tokens: 512, output_tokens: 128 }),
    request: { temperature: 0 },
    concurrency: 32,
  });

  s.study({
    name: 'invariant',
    steps: {
      ordinary: ordinary,
      invariant: ordinary { env+: { VLLM_BATCH_INVARIANT: 1 } },
      'ordinary-speed': speed('ordinary'),
      'invariant-speed': speed('invariant'),
      analysis: s.analyze({
        cost: s.method.compare({ a: 'ordinary-speed', b: 'invariant-speed', metric: 'output_tok_s' }),
        figures: s.method.summary({ of: ['ordinary-speed', 'invariant-speed'] }),
      }),
    },
  })
