package result

// Forcing is the result of having a server score some texts.
type Forcing struct {
	Texts  int `json:"texts"`
	Tokens int `json:"tokens"`
}

// Fidelity is the result of s.fidelity. Its intervals are over texts.
type Fidelity struct {
	Reason Reason `json:"reason,omitzero"`
	Forcing

	// Agreement is the share of places in which both held the same token likeliest.
	Agreement Estimated `json:"agreement"`
	// KL is the mean divergence of the candidate from the reference, in nats, over the
	// reference's Top likeliest tokens, of which those that the candidate lists too hold the share Mass of its probability.
	KL   Estimated `json:"kl"`
	Top  int       `json:"top"`
	Mass *float64  `json:"mass"`

	ReferencePerplexity *float64 `json:"reference_perplexity"`
	CandidatePerplexity *float64 `json:"candidate_perplexity"`
	// PerplexityChange is the candidate's over the reference's, less 1.
	PerplexityChange Estimated `json:"perplexity_change"`

	// Answers has each score, by its name.
	Answers map[string]Flips `json:"answers"`
}

// Estimated is a figure with its interval.
type Estimated struct {
	Value *float64 `json:"value"`
	Interval
}

// Flips counts the answers, of N, that only the reference got right and that only the candidate did.
type Flips struct {
	N      int `json:"n"`
	Lost   int `json:"lost"`
	Gained int `json:"gained"`
	// Flipped is the share of both, and Difference is the candidate's score less the reference's.
	Flipped    Estimated `json:"flipped"`
	Difference Estimated `json:"difference"`
	// P is McNemar's.
	P float64 `json:"p"`
}
