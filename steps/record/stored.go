package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The limits of the stored form. A Writer keeps to those that a reader enforces.
const (
	// MaxRecords bounds the records of a step, over all its attempts.
	MaxRecords = 20_000_000
	// MaxRepetitions bounds a record's Repetition.
	MaxRepetitions = 1000

	maxSegment = 48 << 20 // bytes on disk, exclusive
	maxLine    = 40 << 20 // a reply of 32 MiB, its escapes and its times
	maxWindow  = 8 << 20  // the most that zstd uses without --ultra or --long
	maxID      = 4096     // bytes
	maxChunks  = 1 << 22
	maxMembers = 1 << 20 // tags, answers and options of one record
	maxCount   = 1<<31 - 1
	maxTime    = 10 * 365 * 24 * time.Hour
)

// Clone returns a copy that stays valid after a Set has moved on. It shares
// Request, Answers, ToolCalls and Tags, which a Set never overwrites.
func (r *Record) Clone() Record {
	c := *r
	c.Chunks = slices.Clone(r.Chunks)
	c.ChunkTokens = slices.Clone(r.ChunkTokens)
	c.TokenIDs = slices.Clone(r.TokenIDs)
	c.Scores = maps.Clone(r.Scores)
	return c
}

// checkIdentity holds the rules for the fields that say which request this is
// and how it ended.
func (r *Record) checkIdentity() error {
	switch {
	case r.ID == "" || len(r.ID) > maxID:
		return fmt.Errorf("id has %d bytes; expected 1 to %d", len(r.ID), maxID)
	case r.Repetition < 1 || r.Repetition > MaxRepetitions:
		return fmt.Errorf("repetition is %d; expected 1 to %d", r.Repetition, MaxRepetitions)
	case r.Attempt < 1 || r.Attempt > maxCount:
		return fmt.Errorf("attempt is %d; expected 1 or more", r.Attempt)
	case r.Status != OK && r.Status != Error && r.Status != Unsupported:
		return fmt.Errorf("status is %.40q; expected ok, error or unsupported", r.Status)
	}
	return nil
}

func (r *Record) checkChunks() error {
	if len(r.ChunkTokens) != 0 && len(r.ChunkTokens) != len(r.Chunks) {
		return fmt.Errorf("chunk_tokens has %d counts for %d chunks; expected one for each, or none", len(r.ChunkTokens), len(r.Chunks))
	}
	return nil
}

func (r *Record) members() int {
	n := len(r.Tags) + len(r.Answers) + 3*len(r.ToolCalls)
	for _, a := range r.Answers {
		n += len(a.Probabilities) + len(a.Logprobs)
	}
	return n
}

// compactObject returns raw on one line, or an error unless it is an object.
func compactObject(raw []byte) ([]byte, error) {
	var out bytes.Buffer
	if err := json.Compact(&out, bytes.ToValidUTF8(raw, []byte("\ufffd"))); err != nil || out.Bytes()[0] != '{' {
		return nil, errors.New("request is not a JSON object")
	}
	return out.Bytes(), nil
}
