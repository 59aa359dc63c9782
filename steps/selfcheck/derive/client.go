package derive

import (
	"cmp"

	"github.com/study-tool/study/dsl/plan/params"
	"github.com/study-tool/study/steps/internal/derive/input"
	"github.com/study-tool/study/steps/result"
)

// Client confirms that the load client was not what limited or bent a run.
type Client params.Client

// Judge gives the check's finding on one measurement.
func (c *Client) Judge(s *Subject) (result.Judged, error) {
	measured, err := input.Result[result.Measurement](s.Input)
	if err != nil {
		return nil, err
	}

	health := measured.Client
	f := &result.ClientFinding{
		CPUShare:        health.CPUShare,
		LateP99Ms:       health.LateP99MS,
		StallMaxMs:      health.StallMaxMS,
		StallTotalMs:    health.StallTotalMS,
		SharedReadShare: health.SharedReadShare,
		Backlog:         health.Backlog,
	}
	seconds := *cmp.Or(measured.Seconds, new(0.0))

	var faults []result.Reason
	over := func(figure *float64, limit float64) bool { return figure != nil && *figure > limit }
	if over(f.CPUShare, c.MaxCPUShare) {
		faults = append(faults, result.ClientCPU.With(*f.CPUShare, c.MaxCPUShare))
	}
	if over(f.LateP99Ms, c.MaxLateMS) {
		faults = append(faults, lateness(measured.Occupancy, *f.LateP99Ms, c.MaxLateMS))
	}
	if f.Backlog > 0 {
		faults = append(faults, result.ClientBacklog.With(f.Backlog))
	}
	if over(f.StallMaxMs, c.MaxStallMS) {
		faults = append(faults, result.ClientStalled.With(*f.StallMaxMs, c.MaxStallMS))
	} else if over(f.StallTotalMs, max(c.MaxStallMS, c.MaxStallShare*seconds*1000)) {
		faults = append(faults, result.ClientStalledInAll.With(*f.StallTotalMs, seconds, c.MaxStallShare))
	}
	if limit := c.MaxSharedReadShare; limit != nil && over(f.SharedReadShare, *limit) {
		faults = append(faults, result.ClientSharedReads.With(*f.SharedReadShare, *limit))
	}

	switch {
	case len(faults) > 0:
		f.Fail(result.ClientFaulty.With(result.Listed(faults...)))
	case f.CPUShare == nil || f.StallMaxMs == nil:
		f.Inconclusive(result.ClientNotRecorded.With())
	default:
		f.Pass(result.ClientHealthy.With(*f.CPUShare, *f.StallMaxMs))
	}
	return f, nil
}

// lateness names the cap on concurrency if that was reached, since requests then wait for it and not for the client's CPU.
func lateness(o result.Occupancy, ms, limit float64) result.Reason {
	if most := result.OrZero(o.EffectiveCap); most > 0 && max(result.OrZero(o.Peak), o.PeakSessions) >= most {
		return result.ClientLateAtCap.With(most, ms, limit)
	}
	return result.ClientLate.With(ms, limit)
}
