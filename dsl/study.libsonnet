// The library of `study`. It is built in: a copy beside a study serves only an
// editor. docs/language.md has every field.
//
// Each function returns a plain object, so results mix: `server { slots: 2 }`.
// Any step also takes after, when, labels, notes and may_fail. A field that is
// null counts as absent, so `gpus: if big then 1` works.
//
// Nothing is checked here: `study` checks the whole result, and so can name the
// path of every fault at once.

local type = std.type;

local step(name, fields) =
  if type(fields) == 'object' then fields { '$step': name }
  else { '$step': name, '$given': type(fields) };

local tagged(name, fields) =
  if type(fields) == 'object' then fields { '$type': name }
  else { '$type': name, '$given': type(fields) };

// An argument that is not an object is short for one field.
local short(field, argument) = if type(argument) == 'object' then argument else { [field]: argument };

local value(name, field, argument) =
  if type(argument) == 'object' then argument { '$type': name }
  else { '$type': name, [field]: argument };

{
  // A study: {name, steps: {ID: step}, notes, blind}.
  study(fields):: fields,

  // A local file: a path relative to the study file, or {path, sha256, private}.
  file(path):: value('file', 'path', path),
  // A local folder: a path, or {path, sha256, private}.
  dir(path):: value('dir', 'path', path),
  // A download: an address, or {url, sha256, private}.
  url(url):: value('url', 'url', url),
  // A file or a repository: 'ORG/NAME', or {repo, file, revision, include, sha256, private}.
  huggingface(fields):: value('huggingface', 'repo', fields),
  // What the step `id` left at `path` under /out, or all that it left.
  output(id, path=null):: if type(id) == 'object' && 'step' in id then tagged('output', id) else { '$type': 'output', step: id, path: path },
  // A variable of your environment, for env or api_key. Only its name is stored.
  secret(name):: value('secret', 'name', name),

  // A local image: the path of an OCI layout or archive.
  oci(path):: value('oci', 'path', path),
  // An image of local programs and their libraries: {programs, paths, venv}.
  pack(fields):: value('pack', 'programs', fields),

  // Rows to send: a path, a source, or {file | url | source, sha256, private, format, fields, tags}.
  suite(fields):: if type(fields) == 'object' && !('$type' in fields) then fields else { file: fields },
  // Generated rows: {count, input_tokens, output_tokens, depth, seed, approximate}.
  synthetic(fields={}):: tagged('synthetic', fields),

  // A llama.cpp server: {model, image, context, slots, gpus, options, files, env, source}.
  llamacpp(fields={}):: step('llamacpp', fields),
  // A vLLM server, with the fields of s.llamacpp.
  vllm(fields={}):: step('vllm', fields),
  // An SGLang server, with the fields of s.llamacpp.
  sglang(fields={}):: step('sglang', fields),
  // Any program that serves the OpenAI API: {image, command, port, model, ready}.
  serve(fields={}):: step('serve', fields),
  // A Python class that answers questions: {image, class: 'module:Class', files, options}.
  python(fields={}):: step('python', fields),
  // A server that is already running: an address that ends in /v1, or {url, model, api_key}.
  endpoint(fields={}):: step('endpoint', short('url', fields)),

  // A few requests that predict the time of a pass: the fields of s.measure, and prompts.
  probe(fields={}):: step('probe', fields),
  // A choice of rows: {probe, budget, size, seed}, or {suite, size, stratify, seed}.
  subset(fields={}):: step('subset', fields),
  // A measurement: {server, suite, subset, concurrency | rate, duration, repetitions, warmup, request, score, api}.
  measure(fields={}):: step('measure', fields),
  // Checks on measurements: {of: [ids], checks: [s.check.NAME()]}.
  selfcheck(fields={}):: step('selfcheck', fields),
  // Figures: {KEY: s.method.NAME({…})}. Its result has these keys, and `runs`.
  analyze(fields={}):: step('analyze', fields),
  // A gate: a CEL condition on `results`, or {that}.
  expect(fields={}):: step('expect', short('that', fields)),
  // Your own step: {image, command, inputs, env, gpus}. It reads /in/NAME and writes /out.
  run(fields={}):: step('run', fields),
  // Converts {weights: source}, a safetensors folder, to s.output(ID, 'model.gguf').
  gguf(fields={}):: step('gguf', if type(fields) == 'object' && '$type' in fields then { weights: fields } else fields),
  // Records that were made elsewhere: a path, or {file, suite, score}.
  records(fields={}):: step('records', short('file', fields)),
  // A step's records with scores that were computed elsewhere: {of, file}.
  scores(fields={}):: step('scores', fields),
  // A server or a measurement of another bundle: {bundle, step, key}.
  from(fields={}):: step('from', fields),

  // The checks of s.selfcheck; see docs/checks.md.
  check:: {
    // Every planned request has a good record.
    complete(fields={}):: tagged('complete', fields),
    // The server ran with the planned settings. Every selfcheck has this one.
    settings(fields={}):: tagged('settings', fields),
    // The client kept up, so that the times are the server's.
    client(fields={}):: tagged('client', fields),
    // The measured server still reads its prompt, and gives no stale answer.
    guard(fields={}):: tagged('guard', fields),
    // The repetitions agree.
    scatter(fields={}):: tagged('scatter', fields),
    // No prompt was served from a cache.
    cold(fields={}):: tagged('cold', fields),
    // The measured server passes a few exactly checkable tasks.
    canary(fields={}):: tagged('canary', fields),
    // The replies do not loop.
    repetition(fields={}):: tagged('repetition', fields),
    // Another server finds the replies likely.
    logprobs(fields={}):: tagged('logprobs', fields),
    // Another server's tokenizer recounts the replies.
    tokens(fields={}):: tagged('tokens', fields),
  },

  // The methods of s.analyze; see docs/methods.md.
  method:: {
    // Scores, latency and throughput: {of}.
    summary(fields={}):: tagged('summary', fields),
    // A paired comparison with its interval: {a, b, metric}.
    compare(fields={}):: tagged('compare', fields),
    // The share of identical outputs: {a, b}.
    agreement(fields={}):: tagged('agreement', fields),
    // Speed against the ceiling that memory bandwidth sets.
    bandwidth(fields={}):: tagged('bandwidth', fields),
    // Whether a speed record falls: {record, candidate, repeats, control}.
    promote(fields={}):: tagged('promote', fields),
    // The score of an engine speed round: {baseline, candidate, closing}.
    round(fields={}):: tagged('round', fields),
    // A chance-corrected index over benchmarks.
    index(fields={}):: tagged('index', fields),
    // The readout's temperatures, fitted on one half and reported on the other.
    calibrate(fields={}):: tagged('calibrate', fields),
    // A whole suite's figures, estimated from a stratified sample.
    estimate(fields={}):: tagged('estimate', fields),
  },

  // The scorers of a measurement; see docs/suites.md. score: 'exact' is short for s.score.exact().
  score:: {
    // The reply is the answer.
    exact(fields={}):: tagged('exact', fields),
    // The reply holds the answer.
    contains(fields={}):: tagged('contains', fields),
    // The reply matches a regular expression.
    regex(fields={}):: tagged('regex', fields),
    // The reply's number is the answer.
    number(fields={}):: tagged('number', fields),
    // The chosen option is the answer.
    choice(fields={}):: tagged('choice', fields),
    // The reply follows IFEval's instructions.
    ifeval(fields={}):: tagged('ifeval', fields),
  },
}
