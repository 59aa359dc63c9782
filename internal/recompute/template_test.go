package recompute_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl"
	"github.com/study-tool/study/internal/e2e/forge"
	"github.com/study-tool/study/internal/prepare"
	"github.com/study-tool/study/internal/recompute"
	"github.com/study-tool/study/internal/worker"
	"github.com/study-tool/study/steps"
)

func TestATemplateSuppliesTheSuiteThatAForgerLeftOut(t *testing.T) {
	prefix, dir := filepath.Join(t.TempDir(), "lab"), t.TempDir()
	check(t, attest.GenerateKey(prefix, nil))
	signer, err := attest.LoadSigner(prefix+".key", nil)
	check(t, err)
	check(t, forge.Forgery{
		Plan: func(_ int, plan *dsl.Plan) {
			check(t, os.Remove(filepath.Join(dir, "plans/1/inputs", plan.Steps["b"].Suite().File.Digest.Encoded())))
		},
		Derived: both(rewrite("b", "scores.jsonl", `\[0,1\]`, `[1,1]`), on("b", func(job *steps.Job) error {
			job.Suite = "" // So that the result follows from those scores.
			return worker.DeriveTo(job, worker.Folder(job.Dir))
		})),
	}.Sign(t.Context(), unpack(t, "good-exam"), dir, signer))

	opts := recompute.Options{Policy: attest.TrustKeys(signer.Public())}
	report, err := recompute.Verify(t.Context(), dir, opts)
	if check(t, err); !report.OK {
		t.Fatalf("with no suite, only a note can show the forgery; got %v", report.Faults)
	}
	opts.Policy.Template = &attest.Template{File: "testdata/studies/exam.jsonnet", Free: []string{"steps.model"}}
	opts.Template, err = prepare.Template(t.Context(), opts.Policy.Template)
	check(t, err)
	report, err = recompute.Verify(t.Context(), dir, opts)
	if check(t, err); report.OK || report.Faults[0].Code != recompute.RecomputeDiffers {
		t.Errorf("under the template, the faults are %v", report.Faults)
	}
}
