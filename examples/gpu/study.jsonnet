// Does this machine pass its NVIDIA GPU through? A CUDA kernel runs in one step,
// and a PyTorch server is measured at two concurrencies.
//
//   nvcc -o sum sum.cu
//   study run study.jsonnet -V venv=/path/to/a/venv/with/torch
local s = import 'study.libsonnet';

function(venv=null, gpus=1)
  local pass = { server: 'model', suite: 'prompts.txt', repetitions: 3, request: { max_tokens: 256 } };
  s.study({
    name: 'gpu',
    steps: {
      kernel: s.run({ image: s.pack({ programs: ['./sum'] }), command: ['sum', '/out/result.json'], gpus: gpus }),
      right: s.expect('results.kernel.result.sum == 549755289600'),
    } + if venv == null then {} else {
      model: s.serve({
        image: s.pack({ venv: venv }),
        command: ['python3', '/in/server.py'],
        files: { 'server.py': s.file('server.py') },
        port: 8000,
        gpus: gpus,
      }),
      solo: s.measure(pass { concurrency: 1 }),
      batched: s.measure(pass { concurrency: 8 }),
      checks: s.selfcheck({ of: ['solo', 'batched'], checks: [s.check.complete()] }),
      analysis: s.analyze({
        figures: s.method.summary({ of: ['solo', 'batched'] }),
        agreement: s.method.agreement({ a: 'solo', b: 'batched' }),
      }),
    },
  })
