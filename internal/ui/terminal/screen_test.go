package terminal

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps/analyze"
	"github.com/study-tool/study/steps/result"
)

func TestAFigureIsNeverRoundedToPerfect(t *testing.T) {
	for x, want := range map[float64]string{
		1: "1.00", 0.99993: "0.9999", -0.99999: "-0.99999", 0.9994: "0.999", 1 - 1e-16: "1.000", math.Copysign(0, -1): "0", 0.0012: "0.0012",
		99.96: "99.96", 99.94: "99.9",
	} {
		if got := Number(&x); got != want {
			t.Errorf("%v is written %s, want %s", x, got, want)
		}
	}
}

func TestASentenceSaysNoMoreAndNoLessThanItsResult(t *testing.T) {
	for _, c := range []struct{ method, result, want string }{
		{"agreement", `{"n": 2500, "identical": 2499, "share": 0.9996}`, "x and y gave the same output on 2499 of 2500 (99.96%)"},
		{"promote", `{"verdict": "candidate", "metric": "m", "candidate": 100.4, "record": 100.2}`, "candidate: m 100.4 against the record 100.2"},
		{"index", `{"index": 50, "n": 60, "complete": null}`, "index 50.0 over 60 requests, not known to be complete"},
		{"index", `{"index": 50, "n": 60, "complete": false}`, "index 50.0 over 60 requests, not complete"},
		{
			"round", `{"score": 0.5, "raw": 0.5, "deduction": 0, "eligible": 6, "warnings": ["drift is unknown"]}`,
			"score 0.500 (raw 0.500, deduction 0; 0 of 6 failed); warning: drift is unknown",
		},
		{
			"compare", `{"metric": "m", "n": 5, "a": 2, "b": 1, "difference": -1, "ratio": 0.5, "unpaired": 2, "changed_prompts": 3}`,
			"m: x 2.00, y 1.00; difference -1.00 (no interval), n = 5, ratio 0.500; left out 2 that only one side has; warning: the prompts differ under 3 of the ids",
		},
		{"calibrate", `{"a": 2, "b": 0, "n": 9}`, "a = 2.00, b = 0, from 9 rows"},
		{"calibrate", `{"reason": "no rows"}`, "no rows"},
		{"estimate", `{"reason": "no rows"}`, "no rows"},
		{
			"unknown", `{"verdict": "too_hot", "n": 12, "watts": [{"mean": 301.25}, null], "reason": "no fan", "clearance": "not_cleared"}`,
			"too hot: n = 12, watts.0.mean = 301.25, watts.1 = -; no fan [recorded, not cleared]",
		},
		{"unknown", `7`, "result = 7"},
	} {
		call := &plan.Call{Name: c.method, Params: json.RawMessage(`{"a": "x", "b": "y"}`)}
		step := &plan.Step{Body: &plan.Analyze{Methods: map[string]*plan.Call{"it": call}}}
		found, err := analyze.Kind.Methods(step, result.Analysis{Methods: map[string]json.RawMessage{"it": json.RawMessage(c.result)}})
		if err != nil {
			t.Fatal(err)
		}

		if got := sentence(found[0]); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAMatrixKeepsEachFigureUnderItsColumn(t *testing.T) {
	for stored, want := range map[string]string{
		`{"metric": "m", "columns": ["0", "4k"], "rows": [
			{"row": "deep only", "cells": [{"column": "4k", "value": 1}]},
			{"row": "reversed", "cells": [{"column": "4k", "value": 2}, {"column": "0", "step": "failed"}]},
			{"row": "twice", "cells": [{"column": "0", "value": 3}, {"column": "0", "value": 4, "clearance": "not_cleared"}]}
		]}`: "[[m 0 4k] [deep only - 1.00] [reversed no result 2.00] [twice 3.00 -] [twice 4.00 (not cleared) -]]",
		`{"metric": "m", "reason": "other hardware"}`: "[[m no matrix: other hardware]]",
	} {
		var m result.Matrix
		err := json.Unmarshal([]byte(stored), &m)
		if got := fmt.Sprint(matrixRows(&m, func(id string) bool { return id != "failed" })); got != want || err != nil {
			t.Errorf("got %s, want %s: %v", got, want, err)
		}
	}
}

func TestAFigureThatSomeRepetitionsGiveIsWithheldOnlyInTheOthers(t *testing.T) {
	for want, repetitions := range map[string][]int{
		"ttft_ms withheld: why":                     nil,
		"ttft_ms withheld in repetition 3: why":     {3},
		"ttft_ms withheld in repetitions 1, 3: why": {1, 3},
	} {
		var s screen
		s.addWithheld("step", result.Withholdings{{Figures: []string{"ttft_ms"}, Repetitions: repetitions, Reason: result.Sentence("why")}})
		if got := s.notes[0][1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
