package derive

import (
	"errors"
	"fmt"
	"slices"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/analyze/derive/analysis"
	"github.com/study-tool/study/steps/figure"
	measurement "github.com/study-tool/study/steps/measure/derive"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

// judged is a trial that is over, with all that its verdict rests on.
type judged struct {
	*Trial
	*sent
	measured *result.Measurement
	slo      *result.SLO
}

// judge gives a trial that is over its verdict. With audit it also holds the
// records to the trial's plan, as those of any measurement are.
func judge(t *Trial, s *sent, audit bool) (result.SearchTrial, error) {
	out := result.SearchTrial{Trial: t.Number(), Load: t.Load, Requests: s.requests, Abandoned: s.abandoned, Limits: []result.Limit{}}
	if !s.complete {
		out.Verdict = result.TrialFailed
		out.Reason = result.First(s.doomed(), result.TrialLost.With(len(s.losses)))
		return out, nil
	}

	j := judged{Trial: t, sent: s}
	job := upTo(t.Job, s.attempt, s.owed(t))
	var err error
	if j.measured, err = measurement.Of(job, audit); err == nil {
		j.slo, out.DecodeTokS, err = holdToObjective(job, j.measured)
	}
	if err != nil {
		return out, fmt.Errorf("trial %d: %w", t.Number(), err)
	}

	out.Verdict, out.Reason = j.verdict()
	if shared := j.sharedGPU(); out.Verdict == result.TrialFailed && !shared.IsZero() {
		out.Verdict = result.TrialUnjudged
		out.Reason = result.Join(out.Reason, shared)
	}
	out.EndedEarly = !s.hopeless.IsZero() && s.lastSend < t.duration()*9/10
	out.Seconds = j.measured.Seconds
	out.RequestsPerS = j.measured.RequestsPerS
	out.OutputTokS = j.measured.OutputTokS
	out.Limits = j.slo.Limits
	if s.hopeless.IsZero() {
		out.OfferedPerS = j.measured.OfferedPerS
	}
	return out, nil
}

// holdToObjective judges a trial as a summary would, and gives the median speed of its requests.
func holdToObjective(job *steps.Job, measured *result.Measurement) (_ *result.SLO, decode *float64, _ error) {
	inputs := analysis.Open(job)
	rows := inputs.NewTableBuilder(measured.Withheld)
	set := job.Set()
	set.SkipText = true
	err := set.Counted(func(r *record.Record) error {
		if r.ErrorKind != record.Abandoned {
			rows.Add(r.ID, r)
		}
		return nil
	})
	if err != nil {
		return nil, nil, errors.Join(err, inputs.Close())
	}

	table, err := rows.Finish()
	if err != nil {
		return nil, nil, errors.Join(err, inputs.Close())
	}
	decode = result.OrZero(table.Describe(analysis.Metric{Name: "decode_tok_s"})).Median
	return table.SLO(job.Step.Searches().SLO, *measured), decode, inputs.Close()
}

// verdict fails a trial only for what is surely the server's doing, and passes one
// only if nothing may have flattered it.
func (j judged) verdict() (result.TrialVerdict, result.Reason) {
	client := j.withheld(func(w result.Withheld) bool { return w.Reason.Has(result.ClientMoved) })
	switch {
	case slices.ContainsFunc(j.slo.Limits, result.Limit.Broken):
		return result.TrialFailed, j.whyFailed()
	case !client.IsZero():
		return result.TrialClient, client
	case j.measured.Overloaded || !j.hopeless.IsZero():
		return result.TrialFailed, j.whyFailed()
	}

	if short := j.shortfall(j.Trial); !short.IsZero() {
		return result.TrialClient, short
	}
	if helped := j.helpOfCache(); !helped.IsZero() {
		return result.TrialUnjudged, helped
	}

	why := result.First(j.slo.Reason, j.unfilled())
	switch {
	case why.IsZero():
		return result.TrialHeld, why
	case j.climbs && j.lacksOnlyRequests():
		return result.TrialShort, why
	}
	return result.TrialUnjudged, why
}

// sharedGPU says that another process may have slowed the server. A trial that held all the same stands.
func (j judged) sharedGPU() result.Reason {
	for _, check := range j.measured.Checks {
		if check.Detail.Has(result.GPUShared) {
			return check.Detail
		}
	}
	return result.Reason{}
}

// whyFailed names the limits that were broken and, if requests failed, their commonest error.
func (j judged) whyFailed() result.Reason {
	why := result.First(j.slo.Reason.Only(result.LimitBroken, result.LimitPassed, result.SLOOverloaded), j.hopeless)
	if failures := j.slo.Limits[len(j.slo.Limits)-1]; failures.Broken() && j.abandoned == 0 {
		return result.Join(why, j.measured.Checks[0].Detail)
	}
	return why
}

// withheld gives the reasons that are wanted for which a limited figure or the rates are withheld.
func (j judged) withheld(wanted func(result.Withheld) bool) result.Reason {
	figures := slices.Clone(result.RateFigures)
	for _, limit := range j.Trial.slo().Limits() {
		figures = append(figures, limit.Figure)
	}

	unwanted := func(w result.Withheld) bool { return !wanted(w) }
	return slices.DeleteFunc(slices.Clone(j.measured.Withheld), unwanted).Why(figures...)
}

// helpOfCache says why the load may have been lighter than its prompts make it look. That
// flatters every figure, even those of the requests that were not helped themselves.
func (j judged) helpOfCache() result.Reason {
	use := j.measured.CacheUse
	if use.Cache != plan.CacheWarm && use.CacheMeans == result.CacheUnguarded && use.CachedShare == nil {
		return result.TrialMayBeWarm.With()
	}

	return j.withheld(func(w result.Withheld) bool {
		return slices.ContainsFunc([]result.Code{result.CacheHelped, result.CacheUnseen, result.CacheHeld}, w.Reason.Has)
	})
}

// unfilled says why the trial was too short for its load to settle, or is zero.
func (j judged) unfilled() result.Reason {
	sending := figure.Seconds(j.sendingFor(j.Trial))
	wave := figure.Seconds(j.wave())
	if 2*sending < j.waves()*wave {
		return result.TrialUnfilled.With(sending, wave)
	}
	return result.Reason{}
}

// lacksOnlyRequests reports whether each limit held, or has too few requests to tell.
func (j judged) lacksOnlyRequests() bool {
	return !slices.ContainsFunc(j.slo.Limits, func(l result.Limit) bool { return !l.Held && !l.Reason.Has(result.LimitTooFew) })
}
