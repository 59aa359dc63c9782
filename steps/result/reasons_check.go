package result

// Why a measurement is not cleared, and the details that several checks share.
var (
	CheckFailed       = Define("check_failed", "%s: %s")
	CheckUndecided    = Define("check_undecided", "%s is inconclusive: %s")
	CheckNoneApplies  = Define("check_none_applies", "no check applies to it")
	CheckNoResult     = Define("check_no_result", "it has no result")
	CheckNotObserved  = Define("check_not_observed", "it was not put to the server that was measured; it must be in the plan, with these parameters, when the measurement runs")
	CheckNoReply      = Define("check_no_reply", "%s got no answer: %s")
	CheckCutOff       = Define("check_cut_off", "%s (cut off at max_tokens)")
	CheckNoneAnswered = Define("check_none_answered", "no request was answered")
	CheckNoBaseline   = Define("check_no_baseline", "the baseline %s cannot be used: %s")
	CheckNoServer     = Define("check_no_server", "nothing was recorded about the server")
)

// The details of s.check.canary.
var (
	CanaryWrong   = Define("canary_wrong", "%s wrong %d of %d times")
	CanaryNoTasks = Define("canary_no_tasks", "it has no tasks")
	CanaryRight   = Define("canary_right", "all %d answers right")
)

// The details of s.check.client.
var (
	ClientCPU          = Define("client_cpu", "used %P of its CPU (limit %P)")
	ClientLate         = Define("client_late", "sent requests %.1f ms late at p99 (limit %g)")
	ClientLateAtCap    = Define("client_late_at_cap", "reached its cap of %d on concurrency, and sent requests %.1f ms late at p99 (limit %g)")
	ClientBacklog      = Define("client_backlog", "held back %d due requests at its cap on concurrency")
	ClientStalled      = Define("client_stalled", "stalled for %.0f ms (limit %g)")
	ClientStalledInAll = Define("client_stalled_in_all", "stalled for %.0f ms in all, of %.1f s (limit %P)")
	ClientSharedReads  = Define("client_shared_reads", "read %P of the chunks together with another (limit %P)")
	ClientFaulty       = Define("client_faulty", "the client %s")
	ClientNotRecorded  = Define("client_not_recorded", "the client's health was not recorded")
	ClientHealthy      = Define("client_healthy", "CPU %P, longest stall %.0f ms")
)

// The details of s.check.cold.
var (
	ColdSwitchOff   = Define("cold_switch_off", "%s (set %s: false in request)")
	ColdRepeated    = Define("cold_repeated", "%d requests repeated a prompt that the server had seen")
	ColdWarm        = Define("cold_warm", "%d of %d requests had cached tokens, %d in all")
	ColdDistinctIDs = Define("cold_distinct_ids", "%d distinct ids, none with cached tokens; %d records have no prompt_sha256")
	ColdDistinct    = Define("cold_distinct", "%d distinct prompts, none with cached tokens")
	ColdUntested    = Define("cold_untested", "%d of %d requests have no count of cached tokens, and no prompt was repeated to test the server")
	ColdNoHitShown  = Define("cold_no_hit_shown", "%d of %d requests have no count of cached tokens, and a prompt repeated on purpose showed no hit")
	ColdNoHit       = Define("cold_no_hit", "%d distinct prompts and no hit, on a server that does report hits")
)

// The details of s.check.complete.
var (
	CompleteMissing     = Define("complete_missing", "%d of %d planned requests have no record")
	CompleteFailed      = Define("complete_failed", "%d of %d requests failed (first %s: %s)")
	CompleteUnsupported = Define("complete_unsupported", "%d of %d requests were unsupported, and max_unsupported is %d")
	CompleteCutOff      = Define("complete_cut_off", "%d of %d replies were cut off, over %P")
	CompleteAnswered    = Define("complete_answered", "%d of %d requests answered, %d cut off")
)

// The details of s.check.guard.
var (
	GuardWrong                  = Define("guard_wrong", "%s wrong")
	GuardStale                  = Define("guard_stale", "%s stale")
	GuardDiagnosed              = Define("guard_diagnosed", "%s (%s)")
	GuardRight                  = Define("guard_right", "%d of %d right")
	GuardPartial                = Define("guard_partial", "%d partial")
	GuardDepth                  = Define("guard_depth", "needles in %d tokens")
	GuardCauseModel             = Define("guard_cause_model", "a fresh server gets it wrong too, so earlier requests are not the cause")
	GuardCauseIntermittent      = Define("guard_cause_intermittent", "it did not happen again when asked again")
	GuardCausePromptCache       = Define("guard_cause_prompt_cache", "the prompt cache is at fault: with it off the answer is right")
	GuardCauseStateDespiteCache = Define("guard_cause_state_despite_cache", "a fresh server is right, and this one is wrong even with the prompt cache off")
	GuardCauseState             = Define("guard_cause_state", "a fresh server is right, so earlier requests leave something behind")
	GuardCauseUnknown           = Define("guard_cause_unknown", "no fresh server answered, so the cause is not known")
)

// The details of s.check.logprobs.
var (
	LogprobsNotAsked      = Define("logprobs_not_asked", "a reply was not put to it")
	LogprobsThin          = Define("logprobs_thin", "%s scored %P of the text")
	LogprobsThinBecause   = Define("logprobs_thin_because", "%s scored %P of the text (%s)")
	LogprobsLowMean       = Define("logprobs_low_mean", "the mean log-probability is %.3f (limit %g)")
	LogprobsLowQuantile   = Define("logprobs_low_quantile", "the %g-quantile of the log-probabilities is %.3f (limit %g)")
	LogprobsBelowBaseline = Define("logprobs_below_baseline", "the mean log-probability is %.3f, over %g below the baseline's %.3f")
	LogprobsLikely        = Define("logprobs_likely", "mean log-probability %.3f over %d positions, coverage %P")
)

// The details of s.check.repetition.
var (
	RepetitionLoops   = Define("repetition_loops", "the reply to %s loops: %.4f of its windows are distinct (limit %g)")
	RepetitionFlagged = Define("repetition_flagged", "the replies to %d prompts repeat themselves (limit %d): %s")
	RepetitionCopies  = Define("repetition_copies", "%d prompts got the reply to another, word for word (limit %d): %s")
	RepetitionNoReply = Define("repetition_no_reply", "there is no reply to judge")
	RepetitionNoText  = Define("repetition_no_text", "none of the %d replies has any text")
	RepetitionVaried  = Define("repetition_varied", "%d replies judged, %d too short, %d prompts flagged")
)

// The details of s.check.scatter.
var (
	ScatterTooFew   = Define("scatter_too_few", "it needs 2 or more repetitions, and the measurement has %d")
	ScatterWide     = Define("scatter_wide", "%s varies by %P over %d repetitions (limit %P)")
	ScatterNoFigure = Define("scatter_no_figure", "%d of %d repetitions have no %s")
	ScatterZero     = Define("scatter_zero", "%s is zero")
	ScatterNarrow   = Define("scatter_narrow", "%s varies by %P over %d repetitions")
)

// The details of s.check.settings.
var (
	SettingsUnlisted    = Define("settings_unlisted", "the model is planned as %q, but the server offers %s")
	SettingsCutShort    = Define("settings_cut_short", "the context of %d cut %d replies short of max_tokens")
	SettingsNoContext   = Define("settings_no_context", "context is planned as %d, but the server does not report it")
	SettingsSlotsObeyed = Define("settings_slots_obeyed", "context %s; slots set to %d, which %s does not report")
	SettingsNoSlots     = Define("settings_no_slots", "slots is planned as %d, but the server does not report it")
	SettingsAsPlanned   = Define("settings_as_planned", "context %s, slots %s")
	SettingsContext     = Define("settings_context", "context is %d, planned %d")
	SettingsSlots       = Define("settings_slots", "slots is %d, planned %d")
	SettingsQueue       = Define("settings_queue", "concurrency is %d, but the server runs %d at once")
	SettingsNotReported = Define("settings_not_reported", "not reported")
	SettingsReported    = Define("settings_reported", "%d")
)

// The details of s.check.tokens.
var (
	TokensCompared     = Define("tokens_compared", "the server claimed %d tokens, and %s counts %d")
	TokensNotRecounted = Define("tokens_not_recounted", "%s did not recount %d of %d replies; it needs a tokenizer")
	TokensNoClaims     = Define("tokens_no_claims", "%d replies recounted; the server claimed no counts")
)

var listed = Define("listed", "%s, %s")

// Listed returns the reasons as one sentence, with commas between them.
func Listed(reasons ...Reason) Reason {
	if len(reasons) < 2 {
		return Join(reasons...)
	}
	// Halving keeps a long list shallow.
	half := len(reasons) / 2
	return listed.With(Listed(reasons[:half]...), Listed(reasons[half:]...))
}
