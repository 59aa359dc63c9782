package attest

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// longRun has steps of a usual size: 16 parts to an identity, and four files.
func longRun(b *testing.B, steps int) *run {
	r := newRun(b, memorySigner(b))
	r.add(r.planEntry(1))
	for i := range steps {
		start := startEntry(fmt.Sprint("step-", i), 1, 1)
		for part := range 16 {
			start.Start.Parts[fmt.Sprint("model.options.part_", part)] = testIdentity.String()
		}
		folder := attemptFolder(r.add(start).Start.Attempt)
		for _, name := range []string{"log", "environment.json", "result.json", "records-0000.jsonl.zst"} {
			r.write(folder+"/"+name, name)
		}
		r.add(outcomeEntry(start.Start.Step, 1, r.hash(folder)))
	}
	return r.finish()
}

// cpuTime is of all threads, and means something even on a busy machine.
func cpuTime(b *testing.B) int64 {
	var used syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return used.Utime.Nano() + used.Stime.Nano()
}

func BenchmarkLedger(b *testing.B) {
	for _, steps := range []int{100, 1000} {
		b.Run(fmt.Sprint("steps=", steps), func(b *testing.B) { benchmarkLedger(b, longRun(b, steps)) })
	}
}

func benchmarkLedger(b *testing.B, r *run) {
	b.Run("open", func(b *testing.B) {
		b.ReportAllocs()
		before := cpuTime(b)
		for b.Loop() {
			r.reopen()
		}
		b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
	})
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			r.expect()
		}
	})
	b.Run("append", func(b *testing.B) {
		next := func() { r.add(startEntry("again", r.grammar.attempts["again"]+1, 1)) }
		next() // The first measures the folder.
		for b.Loop() {
			next()
		}
	})
}

func BenchmarkVerifyFiles(b *testing.B) {
	const files, size = 16, 16 << 20
	r := newRun(b, memorySigner(b))
	r.add(r.planEntry(1))
	var contents []string
	for i := range files {
		contents = append(contents, fmt.Sprint("out/", i), strings.Repeat("x", size))
	}
	r.step("large", contents...)
	r.finish()
	b.SetBytes(files * size)
	for b.Loop() {
		r.expect()
	}
}
