package bench

import (
	"fmt"
	"slices"
	"strings"

	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/internal/bundle/caveat"
	"github.com/study-tool/study/steps/result"
)

// Warning is a reason to doubt the figures, or something that could not be ruled out.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Concurrency lists the levels that it is about, unless they are those of Rate or Speed.
	Concurrency []int     `json:"concurrency"`
	Rate        []float64 `json:"rate,omitempty"`
	Speed       []float64 `json:"speed,omitempty"`
}

func (w *Warning) add(at At) {
	switch {
	case at.Speed > 0:
		w.Speed = append(w.Speed, at.Speed)
	case at.Rate > 0:
		w.Rate = append(w.Rate, at.Rate)
	default:
		w.Concurrency = append(w.Concurrency, at.Concurrency)
	}
}

// levels words them, such as "concurrency 1, 8".
func (w *Warning) levels() string {
	switch {
	case w.Speed != nil:
		return "speed " + list(w.Speed)
	case w.Rate != nil:
		return "rate " + list(w.Rate)
	}
	return "concurrency " + list(w.Concurrency)
}

// checks each say what is wrong with a level, or nothing.
var checks = []struct {
	code string
	of   func(*Row) string
}{
	{"failed_requests", failedRequests},
	{"retried", retried},
	{"not_cleared", notCleared},
	{"withheld", withheld},
	{"other_traffic", func(r *Row) string { return r.level.OtherTraffic() }},
	{"cache_hits", ofSynthetic((*caveat.Level).CacheHits)},
	{"approximate_lengths", func(r *Row) string { return r.level.ApproximateLengths() }},
	{"rows_changed", rowsChanged},
	{"few_requests", fewRequests},
	{"traffic_unknown", func(r *Row) string { return r.level.TrafficUnknown() }},
	{"cache_unknown", cacheUnknown},
}

// warnings says each thing once, for all the levels that it is true of.
func (s *Study) warnings(rows []*Row) []Warning {
	found := []Warning{}
	for _, check := range checks {
		for _, row := range rows {
			message := check.of(row)
			if message == "" {
				continue
			}

			i := slices.IndexFunc(found, func(w Warning) bool { return w.Message == message })
			if i < 0 {
				i = len(found)
				found = append(found, Warning{Code: check.code, Message: message, Concurrency: []int{}})
			}
			found[i].add(row.At)
		}
	}
	if len(s.Dropped) > 0 {
		found = append(found, Warning{
			Code: "left_out", Concurrency: s.Dropped,
			Message: "not measured, as this server would take too long; raise --duration, or insist with --concurrency",
		})
	}
	return found
}

// ofSynthetic spares a file's rows a check. What they share with each other is part of their load.
func ofSynthetic(check func(*caveat.Level) string) func(*Row) string {
	return func(r *Row) string {
		if r.fromFile {
			return ""
		}
		return check(r.level)
	}
}

func cacheUnknown(r *Row) string {
	unknown := r.level.CacheUnknown()
	if unknown != "" && r.level.CacheMeans == result.CacheUnguarded {
		return "cache hits cannot be ruled out: the server reports no cached tokens, and may have seen these prompts before"
	}
	return ofSynthetic((*caveat.Level).CacheUnknown)(r)
}

func rowsChanged(r *Row) string {
	t := result.OrZero(r.level.Trace)
	if t.Cut+t.Skipped+t.Unusable == 0 {
		return ""
	}
	return fmt.Sprintf("of all the trace's rows, sent or not, %d are cut to the server's context and %d left out", t.Cut, t.Skipped+t.Unusable)
}

func failedRequests(r *Row) string {
	if r.Failed == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d requests failed, the first with: %s", r.Failed, r.Requests, text.Excerpt(r.level.FirstError(), 200))
}

func retried(r *Row) string {
	if r.level.Retried == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d requests were refused or cut off, and sent again; the figures include the waits", r.level.Retried, r.Requests)
}

func notCleared(r *Row) string {
	if r.Clearance != result.NotCleared || r.Failed > 0 {
		return ""
	}
	return "recorded, not cleared: " + r.uncleared
}

func withheld(r *Row) string {
	return r.withheld.Why("ttft_ms", "tpot_ms", "e2e_ms", "pass_tok_s").String()
}

func fewRequests(r *Row) string {
	if r.Requests == r.Failed || r.E2E.Low != nil && r.RequestsPerS.Low != nil {
		return ""
	}
	if r.once {
		return "one pass gives no interval; for those, write the study with --save and raise its repetitions"
	}
	return "too few requests for every figure to have an interval; raise --duration"
}

func list[T int | float64](numbers []T) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = decimal(float64(n))
	}
	return strings.Join(words, ", ")
}
