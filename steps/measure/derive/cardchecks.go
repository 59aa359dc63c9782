package derive

import (
	"maps"
	"slices"
	"strings"

	"github.com/study-tool/study/steps/result"
	"github.com/study-tool/study/steps/telemetry"
)

const (
	// memoryNoiseMiB is how much the memory of a card that nobody computes on may move.
	memoryNoiseMiB = 16
	// idleReadings under load are enough for a card that works to be seen busy.
	idleReadings = 2
	// idlePercent is less than any model keeps a card busy while it answers.
	idlePercent = 0.5
	// busyPercent is more than a desktop keeps a card busy.
	busyPercent = 20

	// A card must be slowed in this share of its readings, and this many, to fail: a
	// driver also reports a slowdown for a moment when it changes the clock.
	slowedReadingsShare = 0.1
	slowedReadings      = 3
)

// loadedShare returns the least share of the time in which a request was open.
func loadedShare(o result.Occupancy) float64 {
	return min(1, result.OrZero(o.Mean)/float64(max(1, result.OrZero(o.Peak))))
}

// checkUse confirms that the server computed on a card, and alone. A card whose idle memory is unknown
// is taken to have been empty, which can only help it pass. loaded is the [loadedShare].
func (c cards) checkUse(gpus int, starts []result.GPUStart, loaded float64) result.CheckVerdict {
	var rise, busy, everBusy, integratedBusy gauge
	idle := map[string]float64{}
	for _, s := range starts {
		before := result.OrZero(s.IdleMiB)
		if least, seen := idle[s.Device]; !seen || before < least {
			idle[s.Device] = before
		}
		if s.ReadyMiB != nil {
			rise.add(new(*s.ReadyMiB - before))
		}
	}

	others := 0
	underLoad := 0.0
	for _, device := range c.devices() {
		card := c[device]
		if card.memory.max != nil {
			rise.add(new(*card.memory.max - idle[device]))
		}
		busy.add(card.settled.mean())
		everBusy.add(card.utilization.max)
		underLoad = max(underLoad, card.settled.n*loaded)
		others = max(others, card.others)

		// An integrated GPU computes in the machine's memory, which its driver does not count.
		if card.memory.max == nil || !strings.HasPrefix(device, "nvidia.com/") {
			integratedBusy.add(card.utilization.mean())
		}
	}

	v := result.CheckVerdict{Check: result.GPUCheck}
	taken := result.OrZero(rise.max)
	holds := taken > memoryNoiseMiB
	switch {
	case holds && underLoad >= idleReadings && result.OrZero(busy.max) < idlePercent*loaded:
		v.Fail(result.GPUIdle.With(gpus, taken))
	case holds && others > 0:
		v.Fail(result.GPUShared.With(others))
	case holds && everBusy.max != nil && *everBusy.max == 0:
		v.Inconclusive(result.GPUBrief.With(taken))
	case holds:
		v.Pass(result.GPUUsed.With(taken))
	case result.OrZero(integratedBusy.max) >= busyPercent:
		v.Pass(result.GPUBusy.With(*integratedBusy.max))
	case rise.max == nil:
		v.Inconclusive(result.GPUUnproven.With(gpus))
	default:
		v.Fail(result.GPUUnused.With(gpus))
	}
	return v
}

// checkClocks fails if heat or the power supply slowed a card. It gives no status where
// no driver told of its throttles.
func (c cards) checkClocks() result.CheckVerdict {
	var faults []result.Reason
	var clock, temperature, capped gauge
	for _, device := range c.devices() {
		card := c[device]
		if card.told == 0 {
			continue
		}
		clock.add(card.clock.mean())
		temperature.add(card.temperature.max)
		capped.add(new(float64(card.throttled[telemetry.PowerCap]) / float64(card.told)))

		if share := float64(card.slowed) / float64(card.told); card.slowed >= slowedReadings && share >= slowedReadingsShare {
			causes := slices.DeleteFunc(slices.Sorted(maps.Keys(card.throttled)), func(cause string) bool { return !isFault(cause) })
			faults = append(faults, result.ClocksSlowed.With(device, share, causes, card.clock.min, card.temperature.max))
		}
	}

	v := result.CheckVerdict{Check: result.ClocksCheck}
	if len(faults) > 0 {
		v.Fail(result.Join(faults...))
	} else if capped.max != nil {
		v.Pass(result.ClocksHeld.With(clock.min, temperature.max, *capped.max))
	}
	return v
}
