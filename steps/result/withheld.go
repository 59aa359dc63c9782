package result

import (
	"slices"
	"strconv"
	"strings"
)

// Withheld says that a measurement does not give some figures, and why. Its
// records keep their times; package figure leaves them out for every reader.
type Withheld struct {
	// Figures holds names as results spell them.
	Figures []string `json:"figures"`
	// Repetitions, if any are listed, are the only ones that it bears on.
	Repetitions []int `json:"repetitions,omitempty"`
	// Only, if set, narrows it to some of their records.
	Only Records `json:"only,omitempty"`
	// LapMark is in the id of each record of [LaterLaps], and of no other.
	LapMark string `json:"lap_mark,omitempty"`
	// Stalls are those of [Stalled].
	Stalls []Stretch `json:"stalls,omitempty"`
	Reason Reason    `json:"reason"`
}

// Records names some of the records of a repetition.
type Records string

const (
	// LaterLaps are the records of the second lap and after.
	LaterLaps Records = "later_laps"
	// Bursts are the replies of which over half came at once.
	Bursts Records = "bursts"
	// Summarized are the replies with a summary in place of their reasoning.
	Summarized Records = "summarized"
	// Hidden are the replies with reasoning that was not sent.
	Hidden Records = "hidden"
	// Stalled are the requests that were open while the client stalled. Their
	// gaps before and after a stall still count among those of all requests.
	Stalled Records = "stalled"
)

// The figures that one cause spoils together.
var (
	// FirstTokenFigures rest on the time to the first token.
	FirstTokenFigures = []string{"ttft_ms", "prompt_tok_s"}
	// WholeRequestFigures rest on the time to the end of the reply.
	WholeRequestFigures = []string{"e2e_ms", "wall_tok_s"}
	// GapFigures rest on the time of every chunk.
	GapFigures = []string{"itl_ms", "itl_p99_ms"}
	// DecodeFigures rest on the time from one chunk to a much later one.
	DecodeFigures = []string{"tpot_ms", "decode_tok_s", "window_tok_s"}
	// SteadyFigures are the rates in a repetition's steady window.
	SteadyFigures = []string{"requests_per_s", "output_tok_s", "goodput_per_s"}
	// RateFigures are those of a whole repetition.
	RateFigures = []string{"requests_per_s", "output_tok_s", "pass_requests_per_s", "pass_tok_s"}
)

// Covers reports whether it bears on a figure, for any record of a repetition.
func (w *Withheld) Covers(figure string, repetition int) bool {
	return slices.Contains(w.Figures, figure) && (len(w.Repetitions) == 0 || slices.Contains(w.Repetitions, repetition))
}

// IsWhole reports whether it bears on every record.
func (w *Withheld) IsWhole() bool { return len(w.Repetitions) == 0 && w.Only == "" }

// Where names the repetitions that it bears on, as " in repetitions 1, 3", or nothing if that is all of them.
func (w *Withheld) Where() string {
	numbers := make([]string, len(w.Repetitions))
	for i, n := range w.Repetitions {
		numbers[i] = strconv.Itoa(n)
	}

	switch len(numbers) {
	case 0:
		return ""
	case 1:
		return " in repetition " + numbers[0]
	}
	return " in repetitions " + strings.Join(numbers, ", ")
}

// Withholdings is all that a measurement withholds.
type Withholdings []Withheld

// Why joins the reasons for which any of the figures is withheld, wholly or in
// part. It is zero if none is.
func (all Withholdings) Why(figures ...string) Reason {
	var reasons []Reason
	for _, w := range all {
		if slices.ContainsFunc(figures, func(name string) bool { return slices.Contains(w.Figures, name) }) {
			reasons = append(reasons, w.Reason)
		}
	}
	return Join(reasons...)
}

// FigureWithheld is why a method cannot use a step's figure.
var FigureWithheld = Define("figure_withheld", "%q gives no %s: %s")
