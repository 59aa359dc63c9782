// The small profile: SmolLM2-135M, or the GGUF file `model`, on one CPU thread
// of the llama-server on PATH.
local s = import 'study.libsonnet';

function(model) {
  weights: if model == null then s.gguf(s.huggingface({
    repo: 'HuggingFaceTB/SmolLM2-135M-Instruct',
    include: ['config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json'],
  })),
  python: s.pack({ programs: ['python3'] }),
  server: s.llamacpp({
    image: s.pack({ programs: ['llama-server'] }),
    model: if model == null then s.output('weights', 'model.gguf') else s.file(model),
    context: 1024,
    options: { threads: 1 },
  }),
  twice_max_tokens: 0,
}
