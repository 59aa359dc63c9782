package attest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/study-tool/study/attest"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Sign a plan into a new bundle, verify it, change the plan and verify again.
func Example() {
	ctx := context.Background()
	home := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(home)

	check(attest.GenerateKey(filepath.Join(home, "me"), nil))
	key := must(attest.LoadPublicKey(filepath.Join(home, "me.pub")))

	dir := filepath.Join(home, "bundle")
	plan := filepath.Join(dir, "plans", "1", "plan.json")
	check(os.MkdirAll(filepath.Dir(plan), 0o755))
	check(os.WriteFile(plan, []byte(`{"name": "batching"}`), 0o644))

	ledger := must(attest.OpenLedger(dir, key, func() (*attest.Signer, error) {
		return attest.LoadSigner(filepath.Join(home, "me.key"), nil)
	}))
	check(ledger.Append(ctx, &attest.Entry{
		Plan:  &attest.Plan{Number: 1, Name: "batching"},
		Files: must(attest.HashFiles(ctx, dir, "plans/1")),
	}))
	check(ledger.Seal(ctx, true))

	bundle, faults, err := attest.Verify(ctx, dir, attest.TrustKeys(key))
	check(err)
	fmt.Println(bundle.Entries[0].Plan.Name, "has", len(faults), "faults")

	check(os.WriteFile(plan, []byte(`{"name": "easier"}`), 0o644))
	_, faults, err = attest.Verify(ctx, dir, attest.TrustKeys(key))
	check(err)
	fmt.Println(faults[0].Code, faults[0].Path)
	// Output:
	// batching has 0 faults
	// file_changed plans/1/plan.json
}

// Check someone else's bundle, and hold one of its results to a policy.
func ExamplePolicy_Judge() {
	policy := must(attest.ParsePolicy([]byte(`{
		"version": 1,
		"signers": [{"key": "good.pub"}],
		"require": ["results.solo.score >= 0.8"]
	}`), "testdata"))

	bundle, faults, err := attest.Verify(context.Background(), "testdata/good", policy)
	if err != nil || len(faults) > 0 {
		log.Fatal(err, faults)
	}
	result := must(os.ReadFile(filepath.Join(bundle.Dir, "steps/solo/1/result.json")))
	for _, f := range policy.Judge(attest.Evidence{Results: map[string]json.RawMessage{"solo": result}}) {
		fmt.Println(f)
	}
	// Output: the policy requires results.solo.score >= 0.8, which is false
}
