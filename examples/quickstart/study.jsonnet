// Does batching change what a model answers, and how much faster is it?
// A small trained model answers 24 prompts, one at a time and then batched.
local s = import 'study.libsonnet';

// `image` is a registry name; without one, the llama-server on PATH is packed.
function(slots=4, image=null)
  local pass = {
    server: 'model',
    suite: s.suite('prompts.jsonl'),
    score: 'contains',
    request: { max_tokens: 48, temperature: 0 },
  };

  s.study({
    name: 'quickstart',
    steps: {
      // study.lock pins each of these files by its sha256.
      weights: s.gguf({
        weights: s.huggingface({
          repo: 'HuggingFaceTB/SmolLM2-135M-Instruct',
          include: ['config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json'],
        }),
      }),
      model: s.llamacpp({
        image: if image == null then s.pack({ programs: ['llama-server'] }) else image,
        model: s.output('weights', 'model.gguf'),
        context: 1024,
        slots: slots,
      }),

      // Five prompts predict the whole pass; past the budget, 12 are drawn.
      probe: s.probe(pass { prompts: 5 }),
      subset: s.subset({ probe: 'probe', budget: '2m', size: 12, seed: 0 }),
      solo: s.measure(pass { subset: 'subset', concurrency: 1 }),
      batched: s.measure(pass { subset: 'subset', concurrency: slots }),

      checks: s.selfcheck({ of: ['solo', 'batched'], checks: [s.check.complete()] }),
      analysis: s.analyze({
        figures: s.method.summary({ of: ['solo', 'batched'] }),
        effect: s.method.compare({ a: 'solo', b: 'batched', metric: 'contains' }),
        agreement: s.method.agreement({ a: 'solo', b: 'batched' }),
      }),
    },
  })
