package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/steps/result"
)

func (b *builder) sampler(ms measurements) page.Section {
	s := page.Section{Title: "The server"}
	sampled := slices.DeleteFunc(slices.Clone(ms), func(m *measurement) bool { return m.Sampler == nil || m.plan == nil })

	tables := slices.DeleteFunc([]*page.Table{serverTable(sampled), engineTable(sampled), cardTable(sampled)}, func(t *page.Table) bool { return len(t.Head) == 1 })
	if len(tables) == 0 {
		return s
	}

	for _, t := range tables {
		s.Blocks = append(s.Blocks, t)
	}
	return s
}

// eachSource calls fn with the figures of each address that a step's metrics were read at.
func eachSource(ms measurements, fn func(head, address page.Cell, f result.ServerFigures)) {
	for _, m := range ms {
		if len(m.Sampler.Sources) == 0 {
			fn(m.head(), page.Cell{}, m.Sampler.ServerFigures)
		}
		for _, name := range slices.Sorted(maps.Keys(m.Sampler.Sources)) {
			fn(m.head(), plain(name), m.Sampler.Sources[name])
		}
	}
}

func serverTable(ms measurements) *page.Table {
	t := &page.Table{Head: []string{"Step", "Address", "Readings", "Their mean batch", "Their largest batch", "Their longest queue", "Preemptions"}}
	eachSource(ms, func(head, address page.Cell, f result.ServerFigures) {
		readings := numeral(none)
		if f.BatchMean != nil || f.QueueMax != nil {
			readings = numeral(count(f.Samples))
		}
		t.Add(head, address, readings, figure(f.BatchMean), tally(f.BatchMax), tally(f.QueueMax), tally(f.Preemptions))
	})
	return trimmed(t)
}

func engineTable(ms measurements) *page.Table {
	t := &page.Table{Title: "The engine's own account", Head: []string{
		"Step", "Address", "Most KV use", "Cache hits", "Queue ms", "Prefill ms", "Decode ms", "Prefill tok/s", "Decode tok/s", "Drafts accepted", "Tokens a draft",
	}}
	eachSource(ms, func(head, address page.Cell, f result.ServerFigures) {
		if e := f.Engine; e != nil {
			t.Add(head, address, numeral(percent(e.KVUseMax)), numeral(percent(e.CacheHitShare)), figure(e.QueueMS), figure(e.PrefillMS), figure(e.DecodeMS),
				figure(e.PrefillTokS), figure(e.DecodeTokS), numeral(percent(e.AcceptanceRate)), figure(e.AcceptanceLength))
		}
	})
	return trimmed(t)
}

func cardTable(ms measurements) *page.Table {
	t := &page.Table{Title: "GPUs", Head: []string{
		"Step", "GPU", "Most memory MiB", "Mean power W", "Mean clock MHz", "Hottest °C", "Throttled", "J a token, all cards",
	}}
	for _, m := range ms {
		for _, gpu := range m.Sampler.GPU {
			var throttled []string
			for _, cause := range slices.Sorted(maps.Keys(gpu.Throttled)) {
				throttled = append(throttled, words(cause)+" "+percent(new(gpu.Throttled[cause])))
			}
			t.Add(m.head(), plain(gpu.Device), figure(gpu.MemoryMaxMiB), figure(gpu.PowerMeanW), figure(gpu.ClockMeanMHz), figure(gpu.TemperatureMaxC),
				plain(strings.Join(throttled, ", ")), figure(m.GPUJoulesPerToken))
		}
	}
	return trimmed(t)
}

// tally is the cell of a count that is stored as a fraction.
func tally(x *float64) page.Cell {
	if x == nil {
		return numeral(none)
	}
	return numeral(count(int(*x)))
}
