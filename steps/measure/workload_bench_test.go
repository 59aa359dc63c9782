package measure

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/testing/mock/mocktest"
	"github.com/study-tool/study/internal/testing/testenv"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/measure/derive"
	"github.com/study-tool/study/steps/result"
)

// observeAndAudit does all that a worker does, and fails unless every request had its exact lengths.
func observeAndAudit(b *testing.B, job *steps.Job) (measured result.Measurement) {
	if err := Observe(b.Context(), job); err != nil {
		b.Fatal(err)
	}
	if err := derive.Audit(b.Context(), job, folder(job.Dir)); err != nil {
		b.Fatal(err)
	}

	data, err := os.ReadFile(filepath.Join(job.Dir, steps.ResultFile))
	if err == nil {
		err = json.Unmarshal(data, &measured)
	}
	if err != nil || measured.Failed+measured.Missing+result.OrZero(measured.Inexact) > 0 {
		b.Fatalf("%v: %s", err, data)
	}
	return measured
}

// BenchmarkTraceLateness replays the first 1,168 requests of Mooncake's conversations at ten times
// their speed. Up to 17 are due at once, with 388,000 tokens between them. The mock yields its
// cores to the client, as a server on another machine would.
func BenchmarkTraceLateness(b *testing.B) {
	for b.Loop() {
		url := mocktest.StartYielding(b, "-context", "131072", "-remember")
		job := jobOfFile(b, url, "", plan.Suite{Trace: &plan.Trace{Speed: 10}}, plan.Measure{})
		job.Suite = testenv.Data(b, "traces/mooncake_conversation.jsonl")

		measured := observeAndAudit(b, job)
		b.ReportMetric(*measured.Client.LateP99MS, "late-p99-ms")
		b.ReportMetric(*measured.Client.LateMaxMS, "late-max-ms")
		b.ReportMetric(100**measured.CachedShare, "cached-%")
	}
}

// BenchmarkOpenSessions has 10,000 sessions of three turns open at once.
func BenchmarkOpenSessions(b *testing.B) {
	const sessions = 10_000
	url := mocktest.Start(b)
	for b.Loop() {
		s := chats(sessions, 3, 0, "")
		s.Synthetic.InputTokens = plan.Fixed(200)
		s.Synthetic.Think = plan.Delay{Min: plan.Duration(5 * time.Second), Max: plan.Duration(10 * time.Second)}

		measured := observeAndAudit(b, newJob(b, url, "", plan.Measure{Suite: s, Concurrency: sessions}))
		b.ReportMetric(float64(measured.Occupancy.PeakSessions), "open-sessions")
		b.ReportMetric(*measured.Client.CPUSeconds, "cpu-s")
	}
	reportPeak(b)
}
