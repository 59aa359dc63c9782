// Does batching change how well a model follows instructions, and what does it
// cost to rule that out? See docs/batching.md.
local s = import 'study.libsonnet';
local ifeval = 'https://raw.githubusercontent.com/google-research/google-research/master/instruction_following_eval/data/input_data.jsonl';
local vllm(repo) = s.vllm({ model: s.huggingface(repo), context: 4096, slots: 32, gpus: 1 });
local full = {
  weights: null,
  a: vllm('Qwen/Qwen2.5-7B-Instruct'),
  b: vllm('Qwen/Qwen2.5-32B-Instruct'),
  invariant: self.a { env: { VLLM_BATCH_INVARIANT: 1 } },
  request: { max_tokens: 1280 },
  probe: 5,
  subset: { budget: '2h', size: 200 },
  checks: [s.check.complete(), s.check.guard(), s.check.client()],
};

function(small=false, suite=ifeval, model=null)
  assert small || model == null : 'model is for the small profile; edit a and b for the full one';
  local p = if small then (import 'small.libsonnet')(model) else full;
  local pass(server) = { server: server, suite: suite, score: 'ifeval', request: p.request { temperature: 0 } };
  local measure(server, subset, concurrency) = s.measure(pass(server) { subset: subset, concurrency: concurrency });
  local compare(a, b, metric='prompt_strict') = s.method.compare({ a: a, b: b, metric: metric });

  // The probe predicts a pass, and the rule for cutting it short is fixed before it runs.
  local passes(m) = {
    [m]: p[m],
    [m + '-probe']: s.probe(pass(m) { prompts: p.probe }),
    [m + '-subset']: s.subset(p.subset { probe: m + '-probe', seed: 0 }),
    [m + '-solo']: measure(m, m + '-subset', 1),
    [m + '-solo-again']: measure(m, m + '-subset', 1),
    [m + '-batched']: measure(m, m + '-subset', p[m].slots),
  };
  // Two passes alone show how much replies differ with no batching at all.
  local effects(m) = {
    [m + '_rerun']: s.method.agreement({ a: m + '-solo', b: m + '-solo-again' }),
    [m + '_same']: s.method.agreement({ a: m + '-solo', b: m + '-batched' }),
    [m + '_effect']: compare(m + '-solo', m + '-batched'),
  };
  local all = [m + '-' + kind for m in ['a', 'b'] for kind in ['solo', 'solo-again', 'batched']] + ['invariant-solo', 'invariant-batched'];

  s.study({
    name: 'batching',
    notes: { suite: 'IFEval (Zhou et al., 2023), CC BY 4.0' },
    steps: passes('a') + passes('b') + {
      weights: p.weights,
      invariant: p.invariant,
      'invariant-solo': measure('invariant', 'a-subset', 1),
      'invariant-batched': measure('invariant', 'a-subset', p.a.slots),

      checks: s.selfcheck({ of: all, checks: p.checks }),
      analysis: s.analyze(effects('a') + effects('b') + {
        figures: s.method.summary({ of: all }),
        models: compare('a-solo', 'b-solo'),
        invariant_same: s.method.agreement({ a: 'invariant-solo', b: 'invariant-batched' }),
        invariant_cost: compare('a-batched', 'invariant-batched', 'wall_tok_s'),
      }),
      identical: s.expect('results.analysis.invariant_same.share == 1'),
      // The small profile times a few tokens on a shared CPU, which proves nothing about cost.
      affordable: s.expect({ that: 'results.analysis.invariant_cost.ratio > 0.7', may_fail: small }),
    },
  })
