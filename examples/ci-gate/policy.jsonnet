// What a submission must be. The signer is named with --key.
{
  version: 1,
  // The server is the submitter's own; the suite, requests and checks are ours.
  template: { file: 'study.jsonnet', free: ['steps.model'] },
  // No endpoint, imported record or amendment, and nothing left unrecomputed.
  allow: [],
  require: ['results.analysis.figures.answers.scores.contains >= 0.5'],
  reproduce: { tolerances: { agreement: 0.96, speed: 0.2 } },
}
