// Does batching change how well a model follows instructions, and what does it
// cost to rule that out? See docs/batching.md.
local s = import 'study.libsonnet';
local ifeval = 'https://raw.githubusercontent.com/google-research/google-research/master/instruction_following_eval/data/input_data.jsonl';

local full(attention) = {
  local vllm(repo) = s.vllm({ model: s.huggingface(repo), context: 4096, slots: 32, gpus: 1, options: { attention_backend: attention } }),
  weights: null,
  models: { a: vllm('Qwen/Qwen2.5-7B-Instruct'), b: vllm('Qwen/Qwen2.5-32B-Instruct') },
  invariant: self.models.a { env+: { VLLM_BATCH_INVARIANT: 1 } },
  fresh: 'step',
  request: { max_tokens: 1280 },
  probe: 20,
  subset: { budget: '2h', size: 200 },
  speed: { suite: s.synthetic({ count: 160, input_tokens: 512, output_tokens: 128 }) },
  checks: [s.check.complete(), s.check.guard(), s.check.client()],
};

// engine is a virtual environment with vLLM, for the profile in card.libsonnet. Every
// server gets the same attention, so that the invariant one differs in its mode alone.
// It is Triton's by default, since on an H100 FlashAttention 3 is not invariant even in that mode.
function(small=false, engine=null, model=null, suite=ifeval, attention=null)
  assert small || (engine == null) == (model == null) : 'give engine and model together, or edit models for the full profile';
  assert !small || engine == null : 'give small or engine, not both';
  local backend = if attention == null then 'TRITON_ATTN' else attention;
  local p =
    if small then (import 'small.libsonnet')(model, attention)
    else if engine != null then full(backend) + (import 'card.libsonnet')(engine, model, backend)
    else full(backend);
  local models = std.objectFields(p.models);
  local each(f) = std.foldl(function(all, m) all + f(m), models, {});

  local pass(server) = { server: server, fresh: p.fresh, suite: suite, score: 'ifeval', request: p.request { temperature: 0 } };
  local measure(server, subset, concurrency) = s.measure(pass(server) { subset: subset, concurrency: concurrency });
  // Replies of one length, so that both servers do the same work whatever they write.
  local speed(server) = s.measure(p.speed { server: server, fresh: p.fresh, api: 'completions', concurrency: p.models.a.slots });
  local compare(a, b, metric='prompt_strict') = s.method.compare({ a: a, b: b, metric: metric });

  // The probe predicts a pass, and the rule for cutting it short is fixed before it runs.
  local passes(m) = {
    [m]: p.models[m],
    [m + '-probe']: s.probe(pass(m) { prompts: p.probe }),
    [m + '-subset']: s.subset(p.subset { probe: m + '-probe', seed: 0 }),
    [m + '-solo']: measure(m, m + '-subset', 1),
    [m + '-solo-again']: measure(m, m + '-subset', 1),
    [m + '-batched']: measure(m, m + '-subset', p.models[m].slots),
  };
  // Two passes alone show how much replies differ with no batching at all.
  local effects(m) = {
    [m + '_rerun']: s.method.agreement({ a: m + '-solo', b: m + '-solo-again' }),
    [m + '_same']: s.method.agreement({ a: m + '-solo', b: m + '-batched' }),
    [m + '_effect']: compare(m + '-solo', m + '-batched'),
  };
  local scored = [m + '-' + kind for m in models for kind in ['solo', 'solo-again', 'batched']] + ['invariant-solo', 'invariant-batched'];
  local all = scored + ['a-speed', 'invariant-speed'];

  s.study({
    name: 'batching',
    // No figure is shown before the analysis, so the plan can be mended without regard to them.
    blind: true,
    notes: { suite: 'IFEval (Zhou et al., 2023), CC BY 4.0' },
    steps: each(passes) + {
      weights: p.weights,
      invariant: p.invariant,
      'invariant-solo': measure('invariant', 'a-subset', 1),
      'invariant-batched': measure('invariant', 'a-subset', p.models.a.slots),
      'a-speed': speed('a'),
      'invariant-speed': speed('invariant'),

      checks: s.selfcheck({ of: all, checks: p.checks }),
      analysis: s.analyze(each(effects) + {
        figures: s.method.summary({ of: all }),
        invariant_same: s.method.agreement({ a: 'invariant-solo', b: 'invariant-batched' }),
        invariant_cost: compare('a-speed', 'invariant-speed', 'output_tok_s'),
        [if 'b' in p.models then 'models']: compare('a-solo', 'b-solo'),
      }),
      identical: s.expect('results.analysis.invariant_same.share == 1'),
      // What a tiny model loses says little about a large one, so only the full profile is held to it.
      affordable: s.expect({ that: 'results.analysis.invariant_cost.ratio > 0.7', may_fail: small || engine != null }),
    },
  })
