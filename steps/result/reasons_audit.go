package result

// Why a reply cannot be forced through a model.
var (
	ForceNoPrompt = Define("force_no_prompt", "the prompt cannot be had: its suite is absent, or it is not plain text or messages")
	ForceNotText  = Define("force_not_text", "it is a call of a tool or a set of probabilities, whose tokens are not recorded")
	ForceTooLong  = Define("force_too_long", "it does not fit the server's context")
	ForceOverruns = Define("force_overruns", "a reply runs past its max_tokens or a stop string")
	ForceRefused  = Define("force_refused", "the server did not score it: %s")
)

// Why a reply that looks wrong may be honest.
var (
	DoubtSetting   = Define("doubt_setting", "the setting %s may have changed its tokens")
	DoubtReasoning = Define("doubt_reasoning", "its reasoning cannot be put back token for token")
	DoubtBytes     = Define("doubt_bytes", "its text is not all that the model wrote")
	DoubtCutOff    = Define("doubt_cut_off", "it was cut off at a length that its request does not state")
)

// The reasons of an audit's verdict.
var (
	AuditRows       = Define("audit_rows", "%d of %d replies are not what this model writes")
	AuditMean       = Define("audit_mean", "the tokens lie further from this model's choices than noise explains")
	AuditOwnFail    = Define("audit_own_fail", "the replies look wrong, but so do those that the auditor's own server wrote")
	AuditDoubtful   = Define("audit_doubtful", "the replies look wrong, but %s")
	AuditNotJudged  = Define("audit_not_judged", "%d of the replies could not be judged: %s")
	AuditFailures   = Define("audit_failures", "%d of %d requests are recorded as failed, and have no reply to audit")
	AuditFewTokens  = Define("audit_few_tokens", "too few tokens: %d count, and %d are needed")
	AuditSharedSeed = Define("audit_shared_seed", "replies that were sampled with one seed count as one")
	AuditFewChoices = Define("audit_few_choices", "too few tokens at which the model had a choice: %d, and %d are needed")
	AuditNoisy      = Define("audit_noisy", "the server's own greedy replies are too few, or too far from its choices, to set a limit")
	AuditCold       = Define("audit_cold", "the replies look less random than their temperature: at close calls %P of their tokens are not the likeliest, against %P of the auditor's own")
	AuditWeak       = Define("audit_weak", "only %d of %d replies that were replaced on purpose were caught")
)

// Why a fidelity has no figures, or lacks some.
var (
	FidelityNoTokens  = Define("fidelity_no_tokens", "no token was scored by both servers")
	FidelityTokenizer = Define("fidelity_tokenizer", "the two servers cut the text into different tokens")
	FidelityLeftOut   = Define("fidelity_left_out", "%d of %d texts were not scored by both: %s")
)
