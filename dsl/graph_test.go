package dsl

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestEdges(t *testing.T) {
	plan := compileEvery(t)
	all := plan.AllEdges()
	// Every step here follows "convert", and asks whether it has a result.
	shared := func(e Edge) bool {
		return e == Edge{"convert", "after[0]", Follows} || e == Edge{"convert", "when", Reads}
	}
	for id, want := range map[string][]Edge{
		"llama":    {{"convert", "model", Needs}},
		"few":      {{"probe", "probe", Needs}},
		"tiers":    {{"few", "subset", Needs}, {"llama", "server", Serves}},
		"kit":      {{"tiers", "inputs.records", Needs}},
		"scored":   {{"kit", "file", Needs}, {"tiers", "of", Needs}},
		"checks":   {{"llama", "checks[0].server", Serves}, {"tiers", "of[0]", Reads}},
		"gate":     {{"analysis", "that", Needs}},
		"analysis": {{"checks", "methods.figures.of[0]", Reads}, {"record", "methods.figures.of[1]", Reads}, {"scored", "methods.figures.of[0]", Reads}},
	} {
		edges := plan.Edges(id)
		equal(t, id+" among all", all[id], edges)
		equal(t, id+"'s count", len(edges), len(want)+2)
		equal(t, id, slices.DeleteFunc(edges, shared), want)
	}
}

// In random graphs, Check refuses just those in which a naive search gets
// stuck, and Order always takes the lowest id that is ready.
func TestOrderAndCycles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cyclic := 0
	const rounds = 500
	for range rounds {
		plan := &Plan{Steps: map[string]*Step{}}
		ids := strings.Split("abcdefgh", "")
		for _, id := range ids {
			plan.Steps[id] = &Step{Kind: KindRun, Run: &Run{}}
		}
		for range 6 {
			step := plan.Steps[ids[random.IntN(len(ids))]]
			step.After = append(step.After, ids[random.IntN(len(ids))])
		}
		var want []string
		for range ids {
			if i := slices.IndexFunc(ids, func(id string) bool {
				return !slices.Contains(want, id) && !slices.ContainsFunc(plan.Steps[id].After, func(other string) bool { return !slices.Contains(want, other) })
			}); i >= 0 {
				want = append(want, ids[i])
			}
		}
		err := plan.Check()
		if (err == nil) != (len(want) == len(ids)) {
			t.Fatalf("Check gave %v, and a search ordered %v of %s", err, want, mustMarshal(t, plan))
		}
		if err != nil {
			cyclic++
			continue
		}
		equal(t, "order", plan.Order(), want)
	}
	if cyclic == 0 || cyclic == rounds {
		t.Fatalf("%d of %d graphs had a cycle, so one side went untested", cyclic, rounds)
	}
}

func TestLongestChain(t *testing.T) {
	plan := &Plan{Steps: map[string]*Step{"s0": {Kind: KindRun, Run: &Run{}}}}
	for i := 1; i < maxSteps; i++ {
		plan.Steps[fmt.Sprint("s", i)] = &Step{Kind: KindRun, Run: &Run{}, After: []string{fmt.Sprint("s", i-1)}}
	}
	if ids := plan.Order(); len(ids) != maxSteps || ids[maxSteps-1] != "s19999" {
		t.Errorf("ordered %d steps", len(ids))
	}
	plan.Steps["s0"].After = []string{"s19999"}
	if err := plan.Check(); err == nil || len(err.Error()) > 300 {
		t.Errorf("want one short fault, got %.400v", err)
	}
}

// Resolving turns an s.from step into the server that it names.
func TestCheckAfterResolving(t *testing.T) {
	plan := mustCompile(t, `{ theirs: s.from({ bundle: 'b', step: 'engine' }), a: s.measure(pass { server: 'theirs' }) }`)
	plan.Steps["theirs"] = &Step{Kind: KindServe, Serve: &Serve{Engine: EngineVLLM}}
	if err := plan.Check(); err != nil {
		t.Error(err)
	}
	plan.Steps["theirs"].Serve.Engine = EnginePython
	if err := plan.Check(); err == nil || !strings.Contains(err.Error(), "steps.a.api") {
		t.Errorf("chat on a Python engine: got %v", err)
	}
}

func TestGraph(t *testing.T) {
	plan := mustCompile(t, `{ end: s.measure(pass { after: ['model', 'a-1'] }), 'a-1': s.expect('true') }`)
	for format, want := range map[string]string{
		"mermaid": "flowchart LR\n  n0[\"a-1<br>expect\"]\n  n1[\"model<br>llamacpp\"]\n  n2[\"end<br>measure\"]\n  n0 -.-> n2\n  n1 --> n2\n",
		"dot": "digraph study {\n  rankdir=LR;\n  node [shape=box];\n  n0 [label=\"a-1\\nexpect\"];\n  n1 [label=\"model\\nllamacpp\"];\n" +
			"  n2 [label=\"end\\nmeasure\"];\n  n0 -> n2 [style=dotted];\n  n1 -> n2;\n}\n",
		"svg": "",
	} {
		if got, err := plan.Graph(format); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", format, got, err)
		}
	}
}
