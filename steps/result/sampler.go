package result

// Sampler sums up what the server and its GPUs reported once a second.
type Sampler struct {
	// With several Sources it has only what can be summed over them: the means and the totals.
	ServerFigures
	// Sources holds the figures of each address that an endpoint names for its metrics.
	Sources map[string]ServerFigures `json:"sources,omitempty"`
	GPU     []GPU                    `json:"gpu"`
}

// ServerFigures sums up a server's metrics.
type ServerFigures struct {
	Samples   int      `json:"samples"`
	BatchMean *float64 `json:"batch_mean"`
	BatchMax  *float64 `json:"batch_max"`
	QueueMean *float64 `json:"queue_mean"`
	QueueMax  *float64 `json:"queue_max"`
	// Preemptions and Tokens are the growth of the server's running totals.
	Preemptions *float64       `json:"preemptions"`
	Tokens      *float64       `json:"tokens"`
	Engine      *EngineFigures `json:"engine,omitempty"`
}

// EngineFigures are an engine's own account of whole passes. One that it does not report is absent.
type EngineFigures struct {
	// KVUse is the share of the KV cache that requests held.
	KVUseMean *float64 `json:"kv_use_mean,omitempty"`
	KVUseMax  *float64 `json:"kv_use_max,omitempty"`
	// CacheHitShare is the share of the prompt tokens that were in its prefix cache.
	CacheHitShare *float64 `json:"cache_hit_share,omitempty"`
	// These three are the means of a request.
	QueueMS   *float64 `json:"queue_ms,omitempty"`
	PrefillMS *float64 `json:"prefill_ms,omitempty"`
	DecodeMS  *float64 `json:"decode_ms,omitempty"`
	// These two are a request's speeds: its uncached prompt tokens, and its tokens after the first.
	PrefillTokS *float64 `json:"prefill_tok_s,omitempty"`
	DecodeTokS  *float64 `json:"decode_tok_s,omitempty"`
	// AcceptanceRate is the share of the DraftTokens of speculative decoding that were accepted.
	// AcceptanceLength is the tokens that a draft gave, with the model's own that follows it.
	DraftTokens      *float64 `json:"draft_tokens,omitempty"`
	AcceptedTokens   *float64 `json:"accepted_tokens,omitempty"`
	AcceptanceRate   *float64 `json:"acceptance_rate,omitempty"`
	AcceptanceLength *float64 `json:"acceptance_length,omitempty"`
}

// GPU sums up the readings of one device.
type GPU struct {
	Device          string   `json:"device"`
	MemoryMaxMiB    *float64 `json:"memory_max_mib"`
	PowerMeanW      *float64 `json:"power_mean_w"`
	PowerMaxW       *float64 `json:"power_max_w"`
	UtilizationMean *float64 `json:"utilization_mean"`

	ClockMeanMHz       *float64 `json:"clock_mean_mhz,omitempty"`
	ClockMinMHz        *float64 `json:"clock_min_mhz,omitempty"`
	MemoryClockMeanMHz *float64 `json:"memory_clock_mean_mhz,omitempty"`
	TemperatureMaxC    *float64 `json:"temperature_max_c,omitempty"`
	// Throttled holds the share of the readings in which each cause held the clock down.
	Throttled map[string]float64 `json:"throttled,omitempty"`
	// OtherProcesses is the most that computed on the card beside the server.
	OtherProcesses int `json:"other_processes,omitempty"`
}

// Energy is what a server's GPUs spent in the steady windows, on prompts and on waiting too.
type Energy struct {
	// GPUJoulesPerToken is over the output tokens that arrived in them.
	GPUJoulesPerToken *float64 `json:"gpu_joules_per_token"`
	// GPUWatts is the mean power of all the cards together.
	GPUWatts      *float64     `json:"gpu_watts,omitempty"`
	GPUEnergyFrom EnergySource `json:"gpu_energy_from,omitempty"`
}

// EnergySource says how energy was measured.
type EnergySource string

const (
	// EnergyCounter is the cards' own running total.
	EnergyCounter EnergySource = "counter"
	// EnergyPower is their power, read once a second, where that total cannot be read.
	EnergyPower EnergySource = "power"
)

// EnergyFigures are withheld together.
var EnergyFigures = []string{"gpu_joules_per_token"}

// Why a measurement on GPUs gives no energy.
var (
	EnergyBrief        = Define("energy_brief", "a steady window of %.3g s is too short to measure energy, which takes %d s; send more requests")
	EnergyShared       = Define("energy_shared", "%d other process(es) computed on the server's GPU, and their energy cannot be told from its own")
	EnergyOtherClients = Define("energy_other_clients", "the server also worked for other clients, and their energy cannot be told from this load's")
	EnergyUnread       = Define("energy_unread", "the GPUs' energy was not read through the steady window")
	EnergyNoTokens     = Define("energy_no_tokens", "the server counted no output tokens in the steady window")
)
