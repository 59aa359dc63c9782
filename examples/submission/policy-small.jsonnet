// The policy, for a submission that was run with -V small=true.
(import 'policy.jsonnet') + { template+: { vars: { small: true } } }
