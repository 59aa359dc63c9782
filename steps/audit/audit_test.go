package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/testing/mock"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/audit/derive"
	"github.com/study-tool/study/steps/internal/derive/replies"
	"github.com/study-tool/study/steps/internal/servetest"
	"github.com/study-tool/study/steps/result"
)

const greedy = `"temperature":0`

// claimed is the model that every bundle here names.
var claimed = mock.Model{Weights: 1, Noise: 0.05}

func served(t *testing.T, m mock.Model) *steps.Job {
	return servetest.Serve(t, &plan.Serve{Engine: plan.EngineEndpoint}, m)
}

// written returns a model's replies to n prompts.
func written(t *testing.T, m mock.Model, settings string, n int) (sample []derive.Reply) {
	conn := servetest.Open(t, served(t, m))
	for i := range n {
		asked := derive.Reply{Messages: replies.UserTurn(fmt.Sprint(i, "?")), Request: []byte(`{"max_tokens":24,` + settings + `}`), Key: strings.Repeat(" six ten two", 8)}
		asked.ID = fmt.Sprint(i)
		reply, err := generate(t.Context(), conn, asked, replies.Fields([]byte(`{"return_token_ids":true}`)))
		check(t, err)
		sample = append(sample, reply)
	}
	return sample
}

// jobFor returns the job that audits a sample with a model.
func jobFor(t *testing.T, m mock.Model, sample []derive.Reply) *steps.Job {
	job := served(t, m)
	job.Step = Step(&plan.Audit{Requests: len(sample), FalseAlarm: 0.001})
	job.File = filepath.Join(t.TempDir(), "sample.jsonl")

	var data strings.Builder
	for _, r := range sample {
		check(t, json.NewEncoder(&data).Encode(r))
	}
	check(t, os.WriteFile(job.File, []byte(data.String()), 0o644))
	return job
}

func finish(t *testing.T, job *steps.Job) (found result.Audit) {
	check(t, Observe(t.Context(), job))
	check(t, derive.Derive(job, steps.Directory(job.Dir)))
	data, err := os.ReadFile(filepath.Join(job.Dir, steps.ResultFile))
	check(t, err)
	check(t, json.Unmarshal(data, &found))
	return found
}

func expect(t *testing.T, found result.Audit, verdict, reason string) {
	t.Helper()
	if found.Verdict != verdict || !strings.Contains(found.Reason.String(), reason) {
		all, _ := json.Marshal(found)
		t.Errorf("got %s: %s; want %s: %s\n%s", found.Verdict, found.Reason, verdict, reason, all)
	}
}

func TestHonestRepliesNeverFail(t *testing.T) {
	for _, c := range []struct {
		name, settings string
		noIDs          bool
		defaults       mock.Sampler
		unshown        string
	}{
		{name: "greedy", settings: greedy},
		{name: "greedy, cut otherwise than the tokenizer would", settings: greedy, noIDs: true},
		{name: "sampled", settings: `"temperature":1`},
		{name: "sampled and cut off", settings: `"temperature":0.7,"top_k":8,"top_p":0.9,"min_p":0.05`, noIDs: true},
		{name: "the model's own settings", settings: `"user":"x"`, defaults: mock.Sampler{Temperature: new(0.6), TopK: 5, Repetition: 1.05}},
		{name: "penalties", settings: greedy + `,"repetition_penalty":1.1,"presence_penalty":1`},
		{name: "a penalty that nobody states", settings: greedy, defaults: mock.Sampler{Repetition: 1.1}},
		{name: "stop strings", settings: greedy + `,"stop":["ky"," we"]`},
		{name: "stop strings within a token", settings: greedy + `,"stop":["ky","og"," we"]`, noIDs: true},
		{name: "a stop string of several tokens", settings: greedy + `,"stop":[" sun dog"," we we"," cat c"]`, noIDs: true},
		{name: "a forced length", settings: greedy + `,"min_tokens":24,"ignore_eos":true`},
		{name: "one seed", settings: `"temperature":1,"seed":7`, unshown: "sampled with one seed"},
		{name: "a constraint", settings: greedy + `,"allowed_token_ids":` + strings.ReplaceAll(fmt.Sprint(mock.Tokenize(" cat dog owl")), " ", ","), unshown: "allowed_token_ids"},
	} {
		t.Run(c.name, func(t *testing.T) {
			auditor := claimed
			auditor.Defaults = c.defaults
			signer := auditor
			signer.Noise = 0.06
			signer.NoIDs = c.noIDs

			found := finish(t, jobFor(t, auditor, written(t, signer, c.settings, 40)))
			if c.unshown != "" {
				expect(t, found, result.AuditInconclusive, c.unshown)
				return
			}
			expect(t, found, result.Consistent, "")
			if c.noIDs == (found.WithIDs == 40) {
				t.Errorf("%d replies were forced by their own tokens", found.WithIDs)
			}
		})
	}
}

func TestAnotherModelFails(t *testing.T) {
	coarse := mock.Model{Weights: 1, Noise: 0.5}
	expect(t, finish(t, jobFor(t, claimed, written(t, coarse, greedy, 40))), result.Inconsistent, "than noise explains")
	expect(t, finish(t, jobFor(t, claimed, written(t, mock.Model{Weights: 2}, `"temperature":1`, 20))), result.Inconsistent, "not what this model writes")
}

func TestGreedyRepliesDoNotPassForSampled(t *testing.T) {
	sample := written(t, claimed, greedy, 40)
	for i := range sample {
		sample[i].Request = []byte(`{"max_tokens":24,"temperature":1}`)
	}
	expect(t, finish(t, jobFor(t, claimed, sample)), result.AuditInconclusive, "less random than their temperature")
}

func TestEachAlteredReplyIsNamed(t *testing.T) {
	sample := written(t, claimed, greedy, 40)
	var long []*derive.Reply
	for i := range sample {
		if len(sample[i].TokenIDs) > 8 {
			long = append(long, &sample[i])
		}
	}

	long[0].Text = long[0].Key // Its tokens are still the honest ones.
	long[1].Text = long[1].Key
	long[1].TokenIDs = mock.Tokenize(long[1].Key)
	long[2].Text += " six"
	long[2].TokenIDs = nil

	// This one ends early, at a place where the model was far from ending.
	long[3].TokenIDs = long[3].TokenIDs[:3]
	long[3].Text = mock.Detokenize(long[3].TokenIDs)
	long[3].FinishReason = "stop"

	found := finish(t, jobFor(t, claimed, sample))
	expect(t, found, result.Inconsistent, "4 of 40 replies")
	for _, r := range long[:4] {
		if !slices.ContainsFunc(found.FailedReplies, func(f result.FailedReply) bool { return f.ID == r.ID }) {
			t.Errorf("%s is not among %+v", r.ID, found.FailedReplies)
		}
	}
}

func TestWhatIsNotCoveredDoesNotPass(t *testing.T) {
	honest := written(t, claimed, greedy, 40)
	replaced := func(r *derive.Reply) {
		r.Text = " six ten two"
		r.TokenIDs = nil
		r.FinishReason = "stop"
	}

	for reason, alter := range map[string]func(*derive.Reply){
		"the setting grammar":     func(r *derive.Reply) { r.Request = []byte(`{"temperature":0,"grammar":"x"}`) },
		"its reasoning":           func(r *derive.Reply) { r.Reasoning = "Hm." },
		"cut off at a length":     func(r *derive.Reply) { r.FinishReason = "length" },
		"does not fit the server": func(r *derive.Reply) { r.Text = strings.Repeat(" six", 2048) },
	} {
		sample := slices.Clone(honest)
		replaced(&sample[39])
		alter(&sample[39])
		expect(t, finish(t, jobFor(t, claimed, sample)), result.AuditInconclusive, reason)
	}

	job := jobFor(t, claimed, honest)
	terms := job.Step.Audits()
	terms.Requests = 42
	terms.FailedRequests = 2
	expect(t, finish(t, job), result.AuditInconclusive, "2 of 42 requests are recorded as failed")
	terms.FailedRequests = 0
	terms.ToolCalls = 2
	expect(t, finish(t, job), result.AuditInconclusive, "2 of the replies could not be judged")

	expect(t, finish(t, jobFor(t, claimed, honest[:5])), result.AuditInconclusive, "too few tokens")
	expect(t, finish(t, jobFor(t, claimed, slices.Repeat(honest[:5], 8))), result.AuditInconclusive, "too few tokens")
}

func TestNoSettingOrFieldOfTheSignersExcusesMoreThanItShould(t *testing.T) {
	honest := written(t, claimed, greedy, 40)
	under := func(sample []derive.Reply, request string, alter func(*derive.Reply)) *steps.Job {
		sample = slices.Clone(sample)
		for i := range sample {
			sample[i].Request = []byte(`{"temperature":0,` + request + `}`)
			alter(&sample[i])
		}
		return jobFor(t, claimed, sample)
	}
	asItIs := func(*derive.Reply) {}

	expect(t, finish(t, under(honest, `"max_tokens":6`, asItIs)), result.AuditInconclusive, "runs past")
	expect(t, finish(t, under(honest, `"max_tokens":24,"stop":[" sun"]`, asItIs)), result.AuditInconclusive, "runs past")

	cutBeforeSun := func(r *derive.Reply) {
		if before, _, found := strings.Cut(r.Text, " sun"); found && before != "" {
			r.Text = before
			r.TokenIDs = nil
			r.FinishReason = "stop"
		}
	}
	expect(t, finish(t, under(honest, `"max_tokens":24,"stop":[" sunZZ"]`, cutBeforeSun)), result.Inconsistent, "not what this model writes")

	other := written(t, mock.Model{Weights: 2}, greedy, 20)
	filtered := func(r *derive.Reply) { r.FinishReason = "content_filter" }
	expect(t, finish(t, under(other, `"max_tokens":24`, filtered)), result.Inconsistent, "not what this model writes")

	job := under(written(t, claimed, greedy+`,"presence_penalty":2,"frequency_penalty":2`, 40), `"max_tokens":24`, asItIs)
	job.Step.Audits().Defaults = []byte(`{"presence_penalty":2,"frequency_penalty":2}`)
	expect(t, finish(t, job), result.AuditInconclusive, "presence_penalty")
}

func TestAnInterruptedAuditGoesOn(t *testing.T) {
	job := jobFor(t, claimed, written(t, claimed, greedy, 5))
	finish(t, job)
	path := filepath.Join(job.Dir, derive.File)
	whole, err := os.ReadFile(path)
	check(t, err)

	check(t, os.WriteFile(path, whole[:len(whole)/2], 0o644))
	first := 0
	job.Progress = func(done, _ int) { first = cmp.Or(first, done) }
	finish(t, job)
	if again, _ := os.ReadFile(path); string(again) != string(whole) || first != 1+strings.Count(string(whole[:len(whole)/2]), "\n") {
		t.Errorf("it went on from line %d, and wrote %d bytes in place of %d", first, len(again), len(whole))
	}
}
