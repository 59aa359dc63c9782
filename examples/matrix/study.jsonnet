// How fast does each model read and write, under each server option and at each
// depth of context, and are its answers still right? See docs/matrix.md.
local s = import 'study.libsonnet';
local qwen(size) = s.llamacpp({
  model: s.huggingface({ repo: 'Qwen/Qwen3-%s-GGUF' % size, file: 'Qwen3-%s-Q4_K_M.gguf' % size }),
  context: 20480,
  gpus: 1,
  options: { n_gpu_layers: 99, flash_attn: true },
});
local full = {
  weights: null,
  models: { 'qwen3-8b': qwen('8B'), 'qwen3-30b-a3b': qwen('30B-A3B'), 'qwen3-32b': qwen('32B') },
  size: { active_billions: { 'qwen3-8b': 8.2, 'qwen3-30b-a3b': 3.3, 'qwen3-32b': 32.8 }, bytes_per_parameter: 0.61 },
  options: { f16: {}, q8: { cache_type_k: 'q8_0', cache_type_v: 'q8_0' } },
  depths: [0, 4096, 16384],
  tokens: { input_tokens: 512, output_tokens: 128 },
  gb_per_s: 1008,  // a GeForce RTX 4090
  guard: {},
  scatter: {},
};

// gb_per_s is your machine's memory bandwidth.
function(small=false, gb_per_s=null, model=null)
  assert small || model == null : 'model is for the small profile; edit models for the full one';
  local p = if small then (import 'small.libsonnet')(model) else full;
  // Steps run in the order of their ids, so each model's arms run in a row.
  local servers = [{ id: m + '.' + o, model: m, options: o } for m in std.objectFields(p.models) for o in std.objectFields(p.options)];
  local arms = [server { server: server.id, id: '%s.d%d' % [server.id, depth], depth: depth } for server in servers for depth in p.depths];
  local ids = [arm.id for arm in arms];
  local table(metric) = s.method.summary({ of: ids, rows: ['model', 'options'], columns: 'depth', metric: metric });

  s.study({
    name: 'matrix',
    steps: {
      [server.id]: p.models[server.model] { options+: p.options[server.options], may_fail: true }
      for server in servers
    } + {
      [arm.id]: s.measure({
        server: arm.server,
        suite: s.synthetic(p.tokens { count: 1, depth: arm.depth }),
        repetitions: 3,
        request: { temperature: 0, chat_template_kwargs: { enable_thinking: false } },
        labels: { model: arm.model, options: arm.options, depth: arm.depth },
        may_fail: true,  // An arm that fails is a row, and the matrix goes on.
      })
      for arm in arms
    } + {
      weights: p.weights,
      // An arm that fails a check keeps its figures, as recorded, not cleared.
      checks: s.selfcheck({
        of: ids,
        checks: [s.check.complete(), s.check.guard(p.guard), s.check.scatter(p.scatter { metric: 'decode_tok_s' })],
        may_fail: true,
      }),
      analysis: s.analyze({
        prompt: table('prompt_tok_s'),
        generation: table('decode_tok_s'),
        ceiling: s.method.bandwidth(p.size { of: ids, gb_per_s: if gb_per_s == null then p.gb_per_s else gb_per_s }),
      }),
      'some-cleared': s.expect('results.analysis.ceiling.n > 0'),
    },
  })
