package result

// The reasons of the checks that every measurement gets.
var (
	FailuresNone   = Define("failures_none", "none of %d requests failed")
	FailuresRemain = Define("failures_remain", "%d of %d requests failed (%d with: %s)")

	PromptsCut   = Define("prompts_cut", "the server truncated %d of %d prompts without saying so, to at most %d tokens; raise its context")
	ModelChanged = Define("model_changed", "the endpoint's model changed while it was measured")
	OptionOther  = Define("option_other", "the server reports %s as %s, and the plan has %s")

	GPUUsed     = Define("gpu_used", "the server took %.0f MiB of GPU memory")
	GPUBusy     = Define("gpu_busy", "the GPU was %.0f%% busy")
	GPUUnused   = Define("gpu_unused", "gpus is %d, but the memory of its cards never rose")
	GPUIdle     = Define("gpu_idle", "gpus is %d, but the server only held %.0f MiB of its cards, and left them idle")
	GPUUnproven = Define("gpu_unproven", "gpus is %d, but its cards could not be read, so nothing shows that the server used them")
	GPUShared   = Define("gpu_shared", "%d other process(es) computed on the server's GPU, and may have slowed it")
	GPUBrief    = Define("gpu_brief", "the server took %.0f MiB of GPU memory, but was under load too briefly to be seen computing there")

	ClocksHeld   = Define("clocks_held", "the GPU averaged %.0f MHz, reached %.0f °C, and was at its power cap in %P of the readings")
	ClocksSlowed = Define("clocks_slowed", "%s was throttled in %P of the readings (%s), to as low as %.0f MHz, and reached %.0f °C; "+
		"check its cooling and its power supply")

	CacheHelped = Define("cache_helped", "an earlier pass helped: %P of the prompt tokens came from the server's cache, "+
		"beyond what the workload shares with itself (cache: 'warm' asks for that)")
	CacheUnseen = Define("cache_unseen", "an earlier pass may have helped: prompts that were sent again took %.3g ms, against %.3g "+
		"at first, and the server counts no cached tokens (cache: 'warm' asks for that)")
	CacheHeld = Define("cache_held", "an earlier step or run left these prompts in the server's cache: the first took %.3g ms, against "+
		"%.3g when made new (use s.synthetic, or restart the server; cache: 'warm' asks for the help)")
	AgreementSalted = Define("agreement_salted", "the synthetic prompts of %q are its own, so that no cache could help it; "+
		"give both steps cache: 'warm', or a suite from a file")
	CacheNoCount = Define("cache_no_count", "the server does not say how much of the depth it had cached")
)
