package engine

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Sample is one reading of a server's /metrics. A nil figure is not reported.
// Preemptions and Tokens are running totals.
type Sample struct {
	Batch       *float64 `json:"batch"`
	Queue       *float64 `json:"queue"`
	Preemptions *float64 `json:"preemptions"`
	Tokens      *float64 `json:"tokens"`
}

// field returns where a metric belongs, or nil. The names carry their engine,
// so a server needs no recognising for its metrics to be read.
func (s *Sample) field(name string) **float64 {
	switch name {
	case "llamacpp:requests_processing", "vllm:num_requests_running", "sglang:num_running_reqs":
		return &s.Batch
	case "llamacpp:requests_deferred", "vllm:num_requests_waiting", "sglang:num_queue_reqs":
		return &s.Queue
	case "vllm:num_preemptions_total", "sglang:num_retracted_requests_total":
		return &s.Preemptions
	case "llamacpp:tokens_predicted_total", "vllm:generation_tokens_total", "sglang:generation_tokens_total":
		return &s.Tokens
	}
	return nil
}

// Metrics reads the server's /metrics. Series of one name, such as those of
// data-parallel replicas, are summed.
func (e *Engine) Metrics(ctx context.Context) (Sample, error) {
	var page []byte
	err := e.get(ctx, "/metrics", &page)
	if status := StatusOf(err); status == 401 || status == 403 {
		err = fmt.Errorf("%w (%w)", ErrUnsupported, err)
	}
	if err != nil {
		return Sample{}, err
	}
	sample := parseMetrics(string(page))
	// SGLang shows no gauges before its first batch.
	if sample == (Sample{}) && e.info.Dialect == Generic {
		return sample, fmt.Errorf("/metrics holds no figure that is known: %w", ErrUnsupported)
	}
	return sample, nil
}

// parseMetrics picks four figures out of a page of hundreds. It runs beside
// the client that is being timed, so it leaves the other lines unparsed.
func parseMetrics(page string) Sample {
	var sample Sample
	for line := range strings.Lines(page) {
		end := strings.IndexAny(line, "{ \t")
		if end < 0 {
			continue
		}
		field := sample.field(line[:end])
		if field == nil {
			continue
		}
		end = max(end, strings.LastIndexByte(line, '}')+1)
		labels, words := line[:end], strings.Fields(line[end:])
		// SGLang breaks its total down by priority, beside the total itself.
		if len(words) == 0 || strings.Contains(labels, `priority="`) && !strings.Contains(labels, `priority=""`) && (field == &sample.Batch || field == &sample.Queue) {
			continue
		}
		value, err := strconv.ParseFloat(words[0], 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			continue
		}
		if *field == nil {
			*field = new(float64)
		}
		**field += value
	}
	return sample
}
