// Do a submitter's engines score as well on rows that they have never seen?
// See docs/submission.md.
local s = import 'study.libsonnet';
local rules = import 'rules.libsonnet';

// bundle is the submission, and key the public key that signed it.
function(bundle, key=null, suite='held-back.jsonl')
  local theirs(step) = s.from({ bundle: bundle, step: step, key: key });
  local index(e) = s.method.index(rules.index { of: e, versus: e + '-claimed' });

  s.study({
    name: 'maintainer',
    steps: {
      // Their engines run in the sandbox, with no network, so the rows cannot be sent anywhere.
      model: theirs('model'),
      reader: theirs('reader'),
      'readout-claimed': theirs('readout'),
      'python-claimed': theirs('python'),

      readout: s.measure(rules.pass(suite) { server: 'model', api: 'readout' }),
      python: s.measure(rules.pass(suite) { server: 'reader', api: 'python' }),
      checks: s.selfcheck({ of: ['readout', 'python'] }),
      analysis: s.analyze({ readout: index('readout'), python: index('python') }),
    },
  })
