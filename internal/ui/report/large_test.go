package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/steps/result"
)

// sweep returns the end of a run of n measurements and their summary, the first with
// records and readings. Nothing is signed, which a run's own page does not check.
func sweep(t testing.TB, n int) *Sealed {
	t.Helper()
	h := history.New(t.TempDir(), []*attest.Entry{{Plan: &attest.Plan{Number: 1}}})
	p := &plan.Plan{Name: "sweep", Steps: map[string]*plan.Step{}}
	add := func(id string, step *plan.Step, files map[string]string) {
		p.Steps[id] = step
		attempt := attest.Attempt{Step: id, Attempt: 1}
		end := &attest.Entry{Outcome: &attest.Outcome{Attempt: attempt, Status: attest.Finished}}
		for name, content := range files {
			rel := "steps/" + id + "/1/" + name
			if err := os.MkdirAll(filepath.Dir(h.Abs(rel)), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(h.Abs(rel), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
			end.Files = append(end.Files, attest.File{Path: rel, Digest: digest.FromString(content)})
		}
		h.Apply(&attest.Entry{Start: &attest.Start{Attempt: attempt, Kind: string(step.Kind), Parts: map[string]string{"id": id}}})
		h.Apply(end)
	}
	add("model", &plan.Step{Kind: plan.KindServe, Body: &plan.Serve{}}, map[string]string{"result.json": "{}"})
	summary := `{"requests": 140000, "output_tok_s": 1234, "sampler": {"gpu": [{"device": "gpu0"}, {"device": "gpu1"}]}, "repetitions": null`
	for _, f := range figures {
		summary += fmt.Sprintf(`, %q: {"n": 140000, "min": 1, "p10": 2, "median": 3, "mean": 4, "p90": 5, "p95": 6, "p99": 7, "max": 800}`, f.name)
	}
	var ids, summaries []string
	for i := range n {
		id, files := fmt.Sprintf("%s-%d", strings.Repeat("m", 50), i), map[string]string{"result.json": "{}"}
		if i == 0 {
			files = hoursOnTwoCards(t)
		}
		add(id, &plan.Step{
			Kind: plan.KindMeasure, Notes: plan.Notes{"note": id + strings.Repeat("<", 2000)},
			Body: &plan.Measure{Server: "model", Suite: &plan.Suite{}, Concurrency: i + 1},
		}, files)
		ids, summaries = append(ids, `"`+id+`"`), append(summaries, `"`+id+`": `+summary+"}")
	}
	call := &plan.Call{Name: "summary", Params: json.RawMessage(`{"of": [` + strings.Join(ids, ",") + `]}`)}
	add("analysis", &plan.Step{Kind: plan.KindAnalyze, Body: &plan.Analyze{Methods: map[string]*plan.Call{"figures": call}}},
		map[string]string{"result.json": `{"runs": [], "figures": {` + strings.Join(summaries, ",") + `}}`})
	return &Sealed{View: h.With(p), Complete: true}
}

// hoursOnTwoCards returns the files of an attempt with one long request. Its cards overheat for a while.
func hoursOnTwoCards(t testing.TB) map[string]string {
	t.Helper()
	var readings strings.Builder
	for i := range 10_000 {
		throttles := `["power_cap"]`
		if i/1000 == 5 {
			throttles = `["thermal"]`
		}
		fmt.Fprintf(&readings, `{"t_ms":%d,"device":"gpu%d","power_w":%d,"clock_mhz":1900,"throttles":%s}`+"\n", i/2*1000, i%2, 200+i%90, throttles)
	}

	zipper, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"result.json":            `{"seconds": 5000}`,
		"gpu.jsonl":              readings.String(),
		"observed.json":          fmt.Sprintf(`{"spans": [{"repetition": 1, "gpu_bytes": [0, %d]}]}`, readings.Len()),
		"records-0001.jsonl.zst": string(zipper.EncodeAll([]byte(`{"id":"1","repetition":1,"attempt":1,"status":"ok","start_us":0,"e2e_us":5000000000}`+"\n"), nil)),
	}
}

func TestAThousandSteps(t *testing.T) {
	p, err := OfRun(sweep(t, 1000)).Page()
	must(t, err)
	html := p.HTML()
	if markdown := p.Markdown(); len(html) > page.MaxBytes+page.MaxSampleBytes || len(markdown) > page.MaxBytes {
		t.Errorf("the page has %d bytes, and the card %d", len(html), len(markdown))
	}
	d := parse(t, string(html))
	d.section("Steps").says("1,000 steps measure · unchecked")
	d.section("Measurements").says("more rows are left out", "The first 24 of 1000", "Logarithmic axis")
	d.section("Over time").says("GPU power", "GPU clock", "gpu0", "gpu1", "the mean of 34 readings", "slowed for heat", "a page draws up to 16 steps and 300,000 records")
}

func TestAResultThatChangedGivesNoPage(t *testing.T) {
	run := sweep(t, 1)
	run.Seal = digest.FromString("first")
	must(t, Refresh(run))
	run.Seal = digest.FromString("second")
	must(t, os.WriteFile(run.View.Abs("steps/analysis/1/result.json"), []byte("{}"), 0o644))
	if err := Refresh(run); err == nil || !strings.Contains(err.Error(), "changed since it was signed") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(run.View.Abs(File)); err == nil {
		t.Error("the page of the earlier seal is still there")
	}
}

func TestProvenanceReadsAsItWasWritten(t *testing.T) {
	run, image := sweep(t, 1), digest.FromString("engine")
	run.View.Plan.Notes = plan.Notes{"why": "one\n<b>two\x1b\n"}
	run.View.Plan.Steps["model"].Serve().Image = &plan.Image{Ref: "lab/engine", Digest: image}
	for _, a := range run.View.Attempts[:2] { // The server, and its measurement.
		a.Outcome.Images = map[string]digest.Digest{"step": image}
	}
	p, err := OfRun(run).Page()
	must(t, err)
	for _, d := range []doc{parse(t, string(p.HTML())).holdsOnly(htmlTags), parseMarkdown(t, string(p.Markdown()))} {
		d.says(`why one <b>two\x1b`, "lab/engine "+image.String()+" model, mmm").lacks(`\n`)
	}
}

func TestIFEvalsHeadlineIsItsStrictestScore(t *testing.T) {
	m := measurement{StepSummary: &result.StepSummary{}}
	m.Scores = map[string]*float64{"instruction_loose": new(0.9), "prompt_strict": new(0.7)}
	if tiles := (measurements{&m}).tiles(0); tiles[0].Unit != "prompt_strict" {
		t.Errorf("got %+v", tiles)
	}
}

func TestReproductionVerdicts(t *testing.T) {
	run := sweep(t, 1)
	run.View.Apply(&attest.Entry{Reproduction: &attest.Reproduction{Sample: 20, Seed: 7, Steps: []attest.StepReproduced{
		{Step: "solo", Answers: "reproduced", Speed: "differs", Rows: 20, Agreement: new(1.0), SpeedRatio: new(0.5)},
		{Step: "kit", Answers: "not_reproduced", Speed: "not_reproduced", Reason: evil},
	}}})
	p, err := OfRun(run).Page()
	must(t, err)
	d := parse(t, string(p.HTML())).holdsOnly(htmlTags).says("The study Failed", "run again Differs Of 2 steps, 1 reproduced in answers and 0 in speed")
	d.section("Reproduction").says("20 rows", "seed 7", "solo 20 reproduced 100% differs 0.500", "kit 0 not reproduced – not reproduced – "+evilShown)
}

func TestFiguresAreNeverRoundedToAllOrNothing(t *testing.T) {
	for want, got := range map[string]string{
		"–––": percent(nil) + number(nil) + precise(nil), "0%": percent(new(0.0)), "100%": percent(new(1.0)), "99.999%": percent(new(0.99999)),
		"0.001%": percent(new(0.00001)), "-12,346": number(new(-12345.6)), "-123,456": count(-123456), "1e-9": number(new(1e-9)),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkPage(b *testing.B) {
	for _, n := range []int{0, 2, 1000} {
		b.Run(fmt.Sprint("measurements=", n), func(b *testing.B) {
			run := sweep(b, n)
			b.ReportAllocs()
			for b.Loop() {
				p, err := OfRun(run).Page()
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(len(p.HTML())), "page-bytes")
			}
		})
	}
}
