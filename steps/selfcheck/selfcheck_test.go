package selfcheck

import (
	"io/fs"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/testing/mock"
	"github.com/study-tool/study/internal/testing/testenv"
	"github.com/study-tool/study/schemas"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/internal/servetest"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

func TestEachSchemaHasItsCheck(t *testing.T) {
	files, err := fs.Glob(schemas.FS(), "check/*.json")
	ok(t, err)
	for _, file := range files {
		_, err := bind(&plan.Call{Name: strings.TrimSuffix(strings.TrimPrefix(file, "check/"), ".json")})
		ok(t, err)
	}
	if len(files) != len(checks) {
		t.Errorf("%d schemas for %d checks", len(files), len(checks))
	}
}

func TestNothingToGoOnIsNeverAPass(t *testing.T) {
	for name := range checks {
		d := deriveTwice(t, only(t, imported(t, `{}`), &plan.Call{Name: name}))
		if d.Pass || d.Of["run"].Cleared || d.Of["run"].Reason == "" {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}

func TestMissingMeasurementIsNotClearedAndFailsNothing(t *testing.T) {
	inputs := map[string]*steps.Input{"run": imported(t, `{}`, record.New("1")), "gone": {Missing: result.Quoted.With("its server refused to start")}}
	d := deriveTwice(t, checking(t, inputs, []string{"run", "gone"}, call(t, "complete", `{}`)))
	if !d.Pass || !d.Of["run"].Cleared || d.Of["gone"].Cleared || d.Of["gone"].Reason != "its server refused to start" {
		t.Errorf("got %+v", d)
	}
}

func TestComplete(t *testing.T) {
	honest := measured(t, mocked(t, mock.Options{}), `{"request":{"max_tokens":4}}`).in
	flaky := measured(t, mocked(t, mock.Options{FailEvery: 3}), `{"retry":"never"}`).in
	refused := record.New("2")
	refused.Status = record.Unsupported
	limited := imported(t, `{}`, record.New("1"), refused)
	for _, tt := range []struct {
		in     *steps.Input
		params string
		want   result.CheckStatus
		detail string
	}{
		{honest, `{}`, pass, "6 of 6 requests answered, 6 cut off"},
		{honest, `{"max_cut_off_share":0.5}`, fail, "6 of 6 replies were cut off"},
		{flaky, `{}`, fail, "2 of 6 requests failed (first comets: HTTP 500"},
		{flaky, `{"max_failed":1,"max_failed_share":0.33}`, fail, "failed"},
		{flaky, `{"max_failed":2}`, pass, "4 of 6"},
		{flaky, `{"max_failed_share":0.34}`, pass, "4 of 6"},
		{limited, `{}`, fail, "unsupported"},
		{limited, `{"max_unsupported":1}`, pass, "1 of 2"},
		{imported(t, `{"missing":3}`, record.New("1")), `{"max_failed":9}`, fail, "3 of 4 planned"},
	} {
		expect(t, only(t, tt.in, call(t, "complete", tt.params)), tt.want, tt.detail)
	}
}

func TestSettings(t *testing.T) {
	for _, tt := range []struct {
		plan           plan.Serve
		server         mock.Options
		fields, params string
		want           result.CheckStatus
		detail         string
	}{
		{plan.Serve{Context: 1000, Slots: 2}, mock.Options{Context: 1024, Slots: 2}, `{"concurrency":4}`, `{}`, pass, "context 1024, slots 2"},
		{plan.Serve{Context: 4096}, mock.Options{Context: 512}, `{}`, `{}`, fail, "context is 512, planned 4096"},
		{plan.Serve{Context: 512}, mock.Options{Context: 4096}, `{}`, `{}`, fail, "context is 4096, planned 512"},
		{plan.Serve{Slots: 8}, mock.Options{Slots: 1}, `{}`, `{}`, fail, "slots is 1, planned 8"},
		{plan.Serve{Slots: 8}, mock.Options{}, `{}`, `{}`, inconclusive, "does not report"},
		{plan.Serve{}, mock.Options{Slots: 2}, `{"concurrency":4}`, `{"allow_queue":false}`, fail, "runs 2 at once"},
		{plan.Serve{Model: servetest.Literal("big")}, mock.Options{Model: "small"}, `{}`, `{"allow_unlisted_model":false}`, fail, `"big", but the server offers small`},
		{plan.Serve{Model: servetest.Literal("big")}, mock.Options{Model: "small"}, `{}`, `{}`, pass, "offers small"},
		{plan.Serve{}, mock.Options{Context: 40, Chunks: 100}, `{"request":{"max_tokens":64}}`, `{}`, fail, "cut 6 replies short"},
	} {
		tt.plan.Engine = plan.EngineCommand
		in := measured(t, servetest.Serve(t, &tt.plan, mock.New(tt.server)), tt.fields).in
		expect(t, only(t, in, call(t, "settings", tt.params)), tt.want, tt.detail)
	}
}

func TestSettingsStandsAsideWithNothingToCompare(t *testing.T) {
	silent := measured(t, served(t, reticent(mock.New(mock.Options{}))), `{}`).in
	for _, in := range []*steps.Input{imported(t, `{}`, record.New("1")), silent} {
		d := deriveTwice(t, checking(t, map[string]*steps.Input{"run": in}, []string{"run"}, call(t, "complete", `{}`), call(t, "settings", `{}`)))
		if !d.Pass || len(d.Of["run"].Checks) != 1 {
			t.Errorf("got %+v", d)
		}
	}
}

func TestSettingsOnRealLlamaCpp(t *testing.T) {
	server := servetest.Launch(t, servetest.LlamaCpp(servetest.RandomModel(t), 200, 2), nil).Ready(t)
	c := call(t, "settings", `{}`)
	expect(t, only(t, measured(t, server, `{"request":{"max_tokens":8}}`).in, c), pass, "context 256, slots 2")
	expect(t, only(t, measured(t, server, `{"request":{"max_tokens":300}}`).in, c), fail, "cut 6 replies short")
}

func TestClient(t *testing.T) {
	const calm = `"cpu_share":0.1,"stall_max_ms":2`
	for _, tt := range []struct {
		health, params string
		want           result.CheckStatus
		detail         string
	}{
		{calm + `,"shared_read_share":0.9`, `{}`, pass, "CPU 10.0%"},
		{calm + `,"shared_read_share":0.9`, `{"max_shared_read_share":0.1}`, fail, "90.0% of the chunks"},
		{calm + `,"late_p99_ms":80`, `{}`, fail, "80.0 ms late"},
		{calm + `,"backlog":7`, `{}`, fail, "held back 7"},
		{`"cpu_share":0.97,"stall_max_ms":2`, `{}`, fail, "97.0% of its CPU"},
		{`"cpu_share":0.1,"stall_max_ms":900`, `{}`, fail, "stalled for 900 ms"},
		{`"cpu_share":0.1,"stall_max_ms":90,"stall_total_ms":600`, `{}`, fail, "600 ms in all"},
		{`"cpu_share":null`, `{}`, inconclusive, "not recorded"},
	} {
		expect(t, only(t, imported(t, `{"seconds":10,"client":{`+tt.health+`}}`), call(t, "client", tt.params)), tt.want, tt.detail)
	}
	capped := imported(t, `{"occupancy":{"effective_cap":2,"peak":2},"client":{`+calm+`,"late_p99_ms":80}}`)
	expect(t, only(t, capped, call(t, "client", `{}`)), fail, "its cap of 2")

	// The names above must be those that a real measurement writes.
	in := measured(t, mocked(t, mock.Options{Gap: time.Millisecond}), `{}`).in
	expect(t, only(t, in, call(t, "client", `{"max_cpu_share":1,"max_stall_ms":1e6}`)), pass, "CPU")
	expect(t, only(t, in, call(t, "client", `{"max_cpu_share":0}`)), fail, "of its CPU")
}

func TestClientThatWasPaused(t *testing.T) {
	pause := exec.Command(testenv.Program(t, "sh"), "-c", "kill -STOP $PPID; sleep 0.6; kill -CONT $PPID")
	server := mocked(t, mock.Options{Gap: time.Millisecond, Reply: func(prompt string) string {
		if strings.Contains(prompt, "comets") {
			if err := pause.Run(); err != nil {
				t.Error(err)
			}
		}
		return "a few words"
	}})
	expect(t, only(t, measured(t, server, `{}`).in, call(t, "client", `{}`)), fail, "stalled for")
}

func TestScatter(t *testing.T) {
	timed := func(ms ...time.Duration) *steps.Input {
		var records []record.Record
		for i, d := range ms {
			r := record.New("1")
			r.Repetition, r.CompletionTokens, r.E2E = i+1, 100, d*time.Millisecond
			if d == 0 {
				r.Status = record.Error
			}
			records = append(records, r)
		}
		return imported(t, `{}`, records...)
	}
	c := call(t, "scatter", `{"metric":"e2e_ms"}`)
	expect(t, only(t, timed(971, 1000, 1029), c), pass, "varies by 2.9%")
	expect(t, only(t, timed(969, 1000, 1031), c), fail, "varies by 3.1%")
	expect(t, only(t, timed(2910, 3000, 3090), c), pass, "varies by 3.0%")
	expect(t, only(t, timed(1000), c), inconclusive, "2 or more")
	expect(t, only(t, timed(1000, 0, 1000), c), inconclusive, "1 of 3")

	answered := 0
	slowing := mocked(t, mock.Options{Reply: func(string) string {
		time.Sleep(time.Duration(answered/6) * 30 * time.Millisecond)
		answered++
		return "a few words"
	}})
	in := measured(t, slowing, `{"repetitions":3}`).in
	expect(t, only(t, in, call(t, "scatter", `{}`)), fail, "wall_tok_s varies")
	expect(t, only(t, in, call(t, "scatter", `{"metric":"output_tok_s"}`)), fail, "output_tok_s varies")
}
