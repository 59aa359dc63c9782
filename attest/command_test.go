package attest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/study-tool/study/internal/testing/e2e"
)

// These tests drive the real program. They stand here for the services and cosign.

func importingUser(t *testing.T) *e2e.User {
	u := e2e.NewUser(t)
	u.Write("records.jsonl", `{"id": "1"}`)
	u.Write("study.jsonnet", `local s = import 'study.libsonnet'; s.study({ steps: { r: s.records({ file: 'records.jsonl' }) } })`)
	return u
}

func TestCommandSignsKeyless(t *testing.T) {
	s, u := newServices(t), importingUser(t)
	run := []string{"run", "study.jsonnet", "--dir", "b", "--keyless", "--fulcio-url", s.url, "--rekor-url", s.url, "--trusted-root", s.rootPath}
	u.Study(2, run...).Says("identity token")
	jwt, err := token(ci)(t.Context())
	check(t, err)
	u.Write("token", jwt+"\n")
	u.Study(0, append(run, "--identity-token", "token", "--timestamp", s.timestampURL)...)

	verify := []string{"verify", "b", "--issuer", testIssuer, "--trusted-root", s.rootPath, "--identity"}
	u.Study(0, append(verify, ci)...).Says(ci)
	u.Study(1, append(verify, "other@example.com", "--json")...).Says(SignerUntrusted)
	u.Study(2, "verify", "b", "--identity", ci).Says("go together")
}

func TestCommandTimestampsThePlan(t *testing.T) {
	s, u := newServices(t), importingUser(t)
	u.Study(0, "run", "study.jsonnet", "--dir", "b", "--timestamp", s.timestampURL)
	u.Study(0, "verify", "b").Says("plan 1 has a timestamp that was not checked")
	u.Study(0, "verify", "b", "--trusted-root", s.rootPath).Says("plan 1 existed by 2")
	u.Study(1, "verify", "b", "--trusted-root", newServices(t).rootPath, "--json").Says(TimestampInvalid)
}

func TestCommandPreregistersByATimestamp(t *testing.T) {
	s, u := newServices(t), importingUser(t)
	u.Study(0, "keygen", "lab")
	run := func(dir string, flags ...string) e2e.Output {
		return u.Study(0, append([]string{"run", "study.jsonnet", "--sign-key", "lab.key", "--dir", dir}, flags...)...)
	}
	run("stamped", "--preregister").Says("The plan is signed in")
	run("stamped", "--preregister", "--timestamp", s.timestampURL).Says("signed and timestamped")
	run("stamped")
	run("plain")

	verify := func(status int, dir string, deadline time.Duration) e2e.Output {
		u.Write("policy.json", fmt.Sprintf(`{"version": 1, "signers": [{"key": "lab.pub"}], "allow": ["imported"], "trusted_root": %q, "planned_before": %q}`,
			s.rootPath, time.Now().Add(deadline).Format(time.RFC3339)))
		return u.Study(status, "verify", dir, "--policy", "policy.json")
	}
	verify(0, "stamped", time.Hour)
	verify(1, "stamped", -time.Hour).Says("the policy wants it before")
	verify(1, "plain", time.Hour).Says("no timestamp that could be checked")
}

func TestCosignVerifiesEveryAttestationOfARealRun(t *testing.T) {
	u := e2e.NewUser(t)
	u.Write("rows.jsonl", `{"prompt": "one"}`)
	u.Write("study.jsonnet", `local s = import 'study.libsonnet';
function(tokens=4) s.study({ steps: {
  model: s.serve({ image: s.pack(['mockserver']), command: ['mockserver', '-port', '8000'] }),
  solo: s.measure({ server: 'model', suite: 'rows.jsonl', request: { max_tokens: tokens } }),
} })`)
	u.Study(0, "keygen", "lab")
	u.Study(0, "run", "study.jsonnet", "--dir", "run", "--sign-key", "lab.key")
	u.Study(0, "run", "study.jsonnet", "--dir", "run", "--sign-key", "lab.key", "-V", "tokens=8", "--amend", "longer")
	u.Study(0, "reproduce", "run", "--dir", "again", "--sign-key", "lab.key", "--key", "lab.pub")

	root, kinds := newServices(t).rootPath, map[string]bool{}
	files, err := filepath.Glob(u.Path("*/ledger/*.sigstore.json"))
	check(t, err)
	for _, file := range append(files, u.Path("run/"+sealName), u.Path("again/"+sealName)) {
		var stored struct{ DSSEEnvelope struct{ Payload []byte } }
		var statement struct {
			PredicateType string
			Subject       []struct{ Name string }
		}
		data, err := os.ReadFile(file)
		check(t, err)
		check(t, json.Unmarshal(data, &stored))
		check(t, json.Unmarshal(stored.DSSEEnvelope.Payload, &statement))
		dir := filepath.Dir(file)
		if filepath.Base(dir) == ledgerDir {
			dir = filepath.Dir(dir)
		}
		mustCosign(t, dir, "verify-blob-attestation", "--key", u.Path("lab.pub"), "--insecure-ignore-tlog", "--trusted-root", root,
			"--bundle", file, "--type", statement.PredicateType, statement.Subject[0].Name)
		kinds[statement.PredicateType] = true
	}
	if len(kinds) != 6 {
		t.Errorf("cosign saw only %v", kinds)
	}
}
