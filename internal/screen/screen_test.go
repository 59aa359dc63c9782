package screen

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/study-tool/study/dsl"
)

func TestAFigureIsNeverRoundedToPerfect(t *testing.T) {
	for x, want := range map[float64]string{
		1: "1.00", 0.99993: "0.9999", -0.99999: "-0.99999", 0.9994: "0.999", 1 - 1e-16: "1.000", math.Copysign(0, -1): "0", 0.0012: "0.0012",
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
		{"calibrate", `{"a": 2, "b": 0, "n": 9}`, "a = 2.00, b = 0, from 9 rows"},
		{"calibrate", `{"reason": "no rows"}`, "no rows"},
		{"estimate", `{"reason": "no rows"}`, "no rows"},
	} {
		got, err := Sentence(&dsl.Call{Name: c.method, Params: json.RawMessage(`{"a": "x", "b": "y"}`)}, json.RawMessage(c.result))
		if got != c.want || err != nil {
			t.Errorf("got %q, want %q: %v", got, c.want, err)
		}
	}
}
