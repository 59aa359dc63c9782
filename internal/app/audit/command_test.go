package audit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/study-tool/study/internal/app/audit"
	"github.com/study-tool/study/internal/app/gguf"
	"github.com/study-tool/study/internal/testing/e2e"
	"github.com/study-tool/study/internal/testing/mock"
	"github.com/study-tool/study/internal/testing/testenv"
)

const study = `local s = import 'study.libsonnet';
function(url=null, private=false, more=false)
  local pass = {
    server: 'model', suite: { file: 'rows.jsonl', private: private },
    request: { temperature: 0, max_tokens: 24 }, warmup: 0,
  };
  s.study({ name: 'toy', steps: {
    model: if url != null then s.endpoint({ url: url }) else s.serve({
      image: s.pack('mockserver'), model: s.file('weights.json'), port: 8000,
      command: ['mockserver', '-port', '8000', '-weights', '/in/model'],
    }),
    answers: s.measure(pass),
    likely: if more then s.measure({ server: 'model', suite: 'texts.txt', api: 'loglikelihood', warmup: 0 }),
  } })`

func signer(t *testing.T) *e2e.User {
	u := e2e.NewUser(t)
	u.Write("study.jsonnet", study)
	u.Write("weights.json", `{"Weights": 1, "Noise": 0.05}`)

	u.Write("texts.txt", "the cat ran\n")

	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, `{"id": "r%d", "prompt": "%[1]d hush?", "answer": "six ten", "of": %q}`+"\n", i, u.Dir)
	}
	u.Write("rows.jsonl", rows.String())
	return u
}

func TestAReceiptMeetsAPolicy(t *testing.T) {
	u := signer(t)
	u.Env = append(u.Env, "STUDY_CONFIG_DIR="+u.Path("lab"), "STUDY_PASSWORD=")
	head := e2e.JSON[struct{ Head string }](u.Study(0, "run", "study.jsonnet", "--preregister", "--json")).Head
	u.Study(3, "run", "study.jsonnet", "-V", "more=true").Says("not the one that was preregistered")
	u.Study(0, "run", "study.jsonnet")
	u.Study(3, "run", "study.jsonnet", "--preregister").Says("too late")
	u.Study(0, "run", "study.jsonnet", "--dir", "later", "-V", "more=true")
	u.Study(0, "audit", "runs/toy", "--dir", "own").Says("the bundle's own signer", "CONSISTENT")

	u.Env = append(u.Env, "STUDY_CONFIG_DIR="+u.Path("auditor"))
	policy := func(more string) {
		u.Write("policy.jsonnet", `{version: 1, signers: [{key: 'lab/study.pub'}], preregistered: true,
			audit: {auditors: [{key: 'auditor/study.pub'}, {key: 'lab/study.pub'}], `+more+`}}`)
	}
	verify := func(status int, flags ...string) e2e.Output {
		t.Helper()
		return u.Study(status, append([]string{"verify", "runs/toy", "--policy", "policy.jsonnet", "--head", head}, flags...)...)
	}

	got := e2e.JSON[audit.Outcome](u.Study(0, "audit", "runs/toy", "--key", "lab/study.pub", "--dir", "receipt", "--json"))
	if s := got.Steps[0]; !got.OK || s.Sample.Replies != 40 || s.WithIDs != 40 || s.Power.Chance < 0.99 || s.Weights == "" {
		t.Errorf("got %+v", s)
	}

	policy("")
	verify(0, "--receipt", "receipt").Says("had 5% of the replies been replaced", "nothing about timings")
	verify(1).Says("the policy demands an audit")
	verify(1, "--receipt", "own").Says("own signer made the audit")
	u.Study(1, "verify", "runs/toy", "--policy", "policy.jsonnet", "--receipt", "receipt").Says("nothing shows that the plan was preregistered")
	u.Study(1, "verify", "runs/toy", "--key", "lab/study.pub", "--receipt", "own").Says("which is not trusted", "--auditor")
	u.Study(1, "verify", "later", "--key", "lab/study.pub", "--receipt", "receipt").Says("no audit of the bundle")

	u.Study(0, "audit", "runs/toy", "--policy", "policy.jsonnet", "--head", head, "--dir", "seeded", "--seed", "1")
	verify(1, "--receipt", "seeded").Says("a --seed that the signer may have known")
	u.Study(3, "audit", "runs/toy", "--key", "lab/study.pub", "--dir", "seeded").Says("is finished")
	u.Study(1, "verify", "runs/toy", "runs/toy", "--key", "lab/study.pub", "--receipt", "receipt", "--receipt", "later").Says("no audit of any of these")

	for demand, refusal := range map[string]string{
		"own_engine: true": "ran the signer's image", "power: 1": "its power is",
		"model: '" + strings.Repeat("0", 64) + "'": "not audited with the weights", "steps: ['other']": "none covers this step",
	} {
		policy(demand)
		verify(1, "--receipt", "receipt").Says(refusal)
	}

	u.Study(4, "audit", "later", "--key", "lab/study.pub").Says("likely", "no written reply", "INCONCLUSIVE")
}

func TestAPreregisteredHeadCoversNoLaterPlan(t *testing.T) {
	u := signer(t)
	preregister := func(flags ...string) string {
		return e2e.JSON[struct{ Head string }](u.Study(0, append([]string{"run", "study.jsonnet", "--preregister", "--json"}, flags...)...)).Head
	}
	first := preregister("-V", "more=true")
	second := preregister()
	u.Study(0, "run", "study.jsonnet")

	u.Study(0, "verify", "runs/toy", "--head", second)
	u.Study(1, "verify", "runs/toy", "--head", first).Says("not the entry of plan 2")
}

func TestEachKindOfPromptIsMadeAgain(t *testing.T) {
	server := httptest.NewServer(mock.Model{Noise: 0.05})
	defer server.Close()
	url := server.URL + "/v1"

	u := signer(t)
	u.Write("study.jsonnet", `local s = import 'study.libsonnet';
		local pass = { server: 'model', warmup: 0, request: { temperature: 0 } };
		local lengths = { input_tokens: 32, output_tokens: 16 };
		s.study({ name: 'toy', steps: {
			model: s.endpoint('`+url+`'),
			sessions: s.measure(pass { suite: s.synthetic(lengths { count: 3, turns: 3 }) }),
			laps: s.measure(pass { suite: s.synthetic(lengths { count: 1 }), duration: '100ms', api: 'completions' }),
			drawn: s.measure(pass { suite: 'rows.jsonl', temperatures: [0, 0.5], request: { max_tokens: 16 } }),
			judge: s.judge(pass { of: 'drawn', rubric: 'Is it right?', request: { max_tokens: 16 } }),
		} })`)
	u.Try("run", "study.jsonnet")

	got := e2e.JSON[audit.Outcome](u.Study(4, "audit", "runs/toy", "--allow-endpoint", url, "--sample", "9", "--json"))
	for _, s := range got.Steps {
		if s.NotJudged+s.Failed+s.OtherPrompts > 0 || s.Sample.Replies == 0 || *s.Sample.Margin > 0.2 || !strings.Contains(s.Reason.String(), "too few tokens") {
			t.Errorf("%s: %s: %+v", s.Step, s.Reason, s)
		}
	}
	if len(got.Steps) != 4 {
		t.Errorf("%d steps were audited", len(got.Steps))
	}
}

func TestAnEndpointThatServedAnotherModel(t *testing.T) {
	var weights atomic.Uint64
	var locked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if locked.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mock.Model{Weights: weights.Load(), Noise: 0.05}.ServeHTTP(w, r)
	}))
	defer server.Close()
	url := server.URL + "/v1"

	u := signer(t)
	u.Study(0, "run", "study.jsonnet", "-V", "url="+url, "-V", "private=true")
	weights.Store(2)

	u.Study(4, "audit", "runs/toy").Says("rows.jsonl", "--input PATH")
	u.Study(4, "audit", "runs/toy", "--input", "rows.jsonl").Says("--model PATH")

	// An audit that could not finish goes on with the sample that it drew.
	command := []string{"audit", "runs/toy", "--input", "rows.jsonl", "--allow-endpoint", url, "--dir", "receipt", "--sample", "10"}
	locked.Store(true)
	u.Study(4, command...)
	locked.Store(false)
	u.Study(3, append(command, "--seed", "2")...).Says("began with other")
	u.Study(1, command...).Says("INCONSISTENT", `failed: "r`)

	u.Study(0, "export", "receipt", "receipt.tar")
	if strings.Contains(u.Read("receipt.tar"), "hush") || strings.Contains(u.Read("receipt.tar"), "forced.jsonl\x00") {
		t.Error("the receipt's export holds a private prompt, or what was made of it")
	}
	u.Study(1, "verify", "runs/toy", "--receipt", "receipt.tar").Says("its audit is inconsistent", "not derived again")

	t.Run("against weights that the auditor names", func(t *testing.T) {
		testenv.Program(t, "llama-server")
		if err := gguf.Random(u.Path("random.gguf")); err != nil {
			t.Fatal(err)
		}
		out := u.Try(strings.Fields("audit runs/toy --input rows.jsonl --model random.gguf --option threads=1 --option min_p=0.0 --sample 4 --dir named --json")...)
		if s := e2e.JSON[audit.Outcome](out).Steps[0]; out.Status == 0 || !s.OtherWeights || !s.OwnEngine || s.Sample.Replies != 4 || s.Baseline.Tokens == 0 {
			t.Errorf("exit status %d with %+v", out.Status, s)
		}
		if plan, _ := os.ReadFile(filepath.Join(u.Path("named"), "plans/1/plan.json")); strings.Contains(string(plan), u.Dir) {
			t.Errorf("the plan names the auditor's folder:\n%s", plan)
		}
	})
}
