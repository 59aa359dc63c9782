package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/bundle/archive"
	"github.com/study-tool/study/steps/result"
)

// checkReceipts verifies each receipt, and holds what they found to the policy. With
// no demand of a policy's, each must find all that it was to cover consistent.
func (v *verifier) checkReceipts(ctx context.Context) error {
	for _, name := range v.opts.Receipts {
		if err := v.addReceipt(ctx, name); err != nil {
			return fmt.Errorf("--receipt %s: %w", name, err)
		}
	}

	demand := v.opts.Policy.Audit
	for _, r := range v.Receipts {
		for _, s := range r.Steps {
			if s.Verdict == result.Inconsistent || s.Verdict != result.Consistent && demand == nil && !v.opts.MayBeInconclusive {
				v.fault(AuditFailed, "steps/"+s.Step, "its audit is %s: %s", s.Verdict, s.Reason)
			}
		}
	}
	if demand == nil {
		return nil
	}

	wanted := demand.Steps
	if wanted == nil {
		wanted = WithReplies(v.View)
	}
	if len(v.Receipts) == 0 || len(wanted) == 0 {
		v.fault(AuditFailed, "", "the policy demands an audit, and there is no receipt from one of its auditors")
		v.Faults[len(v.Faults)-1].Hint = "`study audit` writes one, and --receipt names it"
		return nil
	}
	for _, id := range wanted {
		if why := v.unmet(demand, id); why != "" {
			v.fault(AuditFailed, "steps/"+id, "no receipt meets the policy: %s", why)
		}
	}
	return nil
}

func (v *verifier) addReceipt(ctx context.Context, name string) error {
	dir, remove, err := archive.Open(ctx, name)
	if refusal, refused := errors.AsType[*archive.Refusal](err); refused {
		v.fault(ReceiptInvalid, name, "%s", refusal.Fault)
		return nil
	} else if err != nil {
		return err
	}
	defer remove()

	trusted := attest.TrustKeys(v.opts.Auditors...)
	trusted.TrustedRoot = v.opts.Policy.TrustedRoot
	if demand := v.opts.Policy.Audit; demand != nil {
		trusted.Signers = demand.Auditors
	}
	audit, err := Verify(ctx, dir, Options{Policy: trusted})
	if err != nil {
		return err
	}
	defer audit.Close()

	switch {
	case !audit.Authentic():
		v.fault(ReceiptInvalid, name, "it does not verify: %s", audit.Faults[0])
		if audit.hasFault(attest.SignerUntrusted) {
			v.Faults[len(v.Faults)-1].Hint = "name the auditor's public key with --auditor, or under audit.auditors in a policy"
		}
	case !slices.ContainsFunc(audit.View.Order, func(id string) bool { return result.OrZero(audit.View.Plan.Steps[id].Audits()).Seal == v.Seal }):
		if !v.opts.Offered {
			v.fault(ReceiptInvalid, name, "it is no audit of the bundle that is sealed %s", v.Seal)
		}
	default:
		r, err := ReadReceipt(v.Report, audit.View, audit.Seal, audit.Signer)
		if err != nil {
			return err
		}
		r.Name = name
		r.Unrecomputed = slices.ContainsFunc(audit.Conditions, func(c attest.Condition) bool { return c.Name == attest.Unrecomputed })
		v.Receipts = append(v.Receipts, r)
	}
	return nil
}

// unmet says why no receipt bears a step out as the policy demands, or returns "".
func (v *verifier) unmet(demand *attest.AuditDemand, id string) string {
	why := "none covers this step"
	for _, r := range v.Receipts {
		for _, s := range r.Steps {
			if s.Step != id {
				continue
			}
			why = shortOf(demand, r, s)
			if why == "" {
				return ""
			}
		}
	}
	return why
}

func shortOf(demand *attest.AuditDemand, r *Receipt, s Audited) string {
	switch {
	case r.BySigner:
		return "the bundle's own signer made the audit"
	case s.Verdict != result.Consistent:
		return fmt.Sprintf("its audit is %s: %s", s.Verdict, s.Reason)
	case s.SeedGiven:
		return "the sample was drawn with a --seed that the signer may have known"
	case demand.Model != "" && s.Weights != demand.Model:
		return fmt.Sprintf("it was not audited with the weights %s", demand.Model)
	case demand.Model == "" && s.OtherWeights:
		return fmt.Sprintf("it was audited with the weights %s, which neither the bundle nor audit.model names", s.Weights)
	case demand.Model == "" && s.Weights == "":
		return "it was audited with a server that pins no weights; name them in audit.model, and audit with --model"
	case demand.OwnEngine && !s.OwnEngine:
		return "the audit ran the signer's image"
	case s.Power.Chance < demand.Power:
		return fmt.Sprintf("its power is %.3f, and %g is demanded; a larger --sample has more", s.Power.Chance, demand.Power)
	}
	return ""
}
