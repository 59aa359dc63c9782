// What the maintainer demands of a submission: study verify BUNDLE --policy policy.jsonnet --key THEIRS.pub
{
  version: 1,
  // The engines, their temperatures and the disclosures are the submitter's. The exam is not.
  template: {
    file: 'study.jsonnet',
    free: ['notes', 'steps.weights', 'steps.model', 'steps.reader', 'steps.*.readout'],
  },
  // The kit's scores are signed, not recomputed. The index does not rest on them.
  allow: ['unrecomputed'],
  require: [
    condition % { engine: engine }
    for engine in ['readout', 'python']
    for condition in [
      "results.analysis.%(engine)s.complete && results.analysis.%(engine)s.clearance == 'cleared'",
      'results.analysis.%(engine)s_agreement.share >= 0.96',
    ]
  ],
  // Quantized weights may change a few top answers from one machine to the next.
  reproduce: { tolerances: { agreement: 0.96 } },
}
