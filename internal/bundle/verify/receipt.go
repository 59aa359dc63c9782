package verify

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
)

// The keys of the notes in which a receipt's plan says what it does not cover.
const (
	// NoteOnly lists, with spaces between, the steps to which the auditor narrowed it.
	NoteOnly = "only"
	// NoteLeftOut, followed by a step's id, says why that could not be audited.
	NoteLeftOut = "left_out."
)

// Receipt is what an audit found of a bundle.
type Receipt struct {
	// Verdict is the worst of the steps that the audit was to cover.
	Verdict string `json:"verdict"`
	// Original is the seal of the bundle that was audited, and Seal the receipt's own.
	Original digest.Digest `json:"original"`
	Seal     digest.Digest `json:"seal"`
	Auditor  string        `json:"auditor"`
	// BySigner says that the bundle's own signer made it.
	BySigner bool      `json:"by_signer"`
	Steps    []Audited `json:"steps"`
	// NotAsked lists the steps with replies that the auditor chose to leave out.
	NotAsked []string `json:"not_asked"`
	// Unrecomputed says that the receipt was checked, and withholds what its verdicts are derived from.
	Unrecomputed bool `json:"unrecomputed"`
	// Name is the one of [Options.Receipts] that it was read from, if any.
	Name string `json:"-"`
}

// Audited is the audit of one step. One that could not be audited has only a verdict and a reason.
type Audited struct {
	Step string `json:"step"`
	result.Audit

	// Weights is the digest of those that the replies were forced through; an endpoint has none.
	Weights digest.Digest `json:"weights,omitempty"`
	// These are as in the audit's step.
	OtherWeights bool  `json:"other_weights"`
	OwnEngine    bool  `json:"own_engine"`
	Seed         int64 `json:"seed"`
	SeedGiven    bool  `json:"seed_given"`
}

// WithReplies returns the steps whose records a bundle's figures rest on, and which an audit is to cover.
func WithReplies(view *history.View) []string {
	return slices.DeleteFunc(slices.Clone(view.Order), func(id string) bool {
		step := view.Plan.Steps[id]
		return !step.HasRecords() || step.Rescores() != "" || steps.KindOf(step).Predicts || view.Counted(id) == nil
	})
}

// ReadReceipt returns what the bundle that an audit wrote says of the original. It checks no signature.
func ReadReceipt(original *Report, audit *history.View, seal digest.Digest, auditor string) (*Receipt, error) {
	r := &Receipt{
		Verdict: result.Consistent, Original: original.Seal, Seal: seal,
		Auditor: auditor, BySigner: auditor == original.Signer, NotAsked: []string{},
	}

	only := strings.Fields(audit.Plan.Notes[NoteOnly])
	for _, id := range WithReplies(original.View) {
		if len(only) > 0 && !slices.Contains(only, id) {
			r.NotAsked = append(r.NotAsked, id)
			continue
		}
		found, err := audited(audit, original.Seal, id)
		if err != nil {
			return nil, err
		}

		r.Steps = append(r.Steps, found)
		if found.Verdict != result.Consistent && r.Verdict != result.Inconsistent {
			r.Verdict = found.Verdict
		}
	}

	if len(r.Steps) == 0 {
		r.Verdict = result.AuditInconclusive
	}
	return r, nil
}

// audited reads the receipt's step of the same id.
func audited(audit *history.View, seal digest.Digest, id string) (Audited, error) {
	found := Audited{Step: id, Audit: result.Audit{Verdict: result.AuditInconclusive, FailedReplies: []result.FailedReply{}}}
	sentence := func(why string) { found.Reason = result.Sentence("it was not audited: " + why) }

	step := audit.Plan.Steps[id]
	if step == nil || step.Audits() == nil || step.Audits().Seal != seal || step.Audits().Step != id {
		sentence(cmp.Or(audit.Plan.Notes[NoteLeftOut+id], "the receipt has no such step"))
		return found, nil
	}

	terms := step.Audits()
	found.OtherWeights = terms.OtherWeights
	found.OwnEngine = terms.OwnEngine
	found.Seed = terms.Seed
	found.SeedGiven = terms.SeedGiven
	for _, server := range audit.Plan.Servers(id) {
		model := result.OrZero(audit.Plan.Steps[server].Launches()).Model
		found.Weights = cmp.Or(found.Weights, result.OrZero(model.Source).Digest)
	}

	worded, err := audit.Result(id)
	if worded == nil {
		sentence(audit.Missing(id).String())
		return found, err
	}
	return found, json.Unmarshal(worded, &found.Audit)
}
