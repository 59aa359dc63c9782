package record

import (
	"maps"
	"slices"
	"strings"
	"unsafe"
)

// heldBlock is how many tries are allocated together.
const heldBlock = 256

// Held keeps a small set's records in memory, less their chunks, so that several readers
// cost one pass. The first pass fills it, and it serves the later ones that skip the chunks.
//
// It only saves time. If there is no room for the records, or the first pass fails, the later
// ones read the segments. It is not safe for concurrent use.
type Held struct {
	of     Set
	room   *Room
	size   int
	blocks [][]heldTry
	// claimed is set by the pass that fills it, and complete once that has kept every try.
	claimed, complete bool
}

type heldTry struct {
	record  Record
	counted bool
}

// Room is about how many more bytes of records may be held, by all that share it.
type Room int

// Hold returns an empty [Held] for the records of s. It takes its room when it is filled.
func (room *Room) Hold(s Set) *Held { return &Held{of: s, room: room} }

func (h *Held) isOf(s Set) bool {
	return h != nil && h.of.Whole == s.Whole && slices.Equal(h.of.Folders, s.Folders) &&
		(h.of.Only == nil) == (s.Only == nil) && slices.Equal(h.of.Only, s.Only)
}

func (s Set) isHeld() bool { return s.SkipChunks && s.Held.isOf(s) && s.Held.complete }

// fill reads the text, whether or not this pass wants it.
func (h *Held) fill(s Set, fn func(*Record, bool) error) error {
	h.claimed = true
	s.SkipText = false
	s.LendText = false
	err := s.read(func(r *Record, counted bool) error {
		h.add(r, counted)
		return fn(r, counted)
	})

	h.complete = err == nil && h.size <= int(*h.room)
	if h.complete {
		*h.room -= Room(h.size)
	} else {
		h.blocks = nil
	}
	return err
}

func (h *Held) add(r *Record, counted bool) {
	if h.size > int(*h.room) {
		h.blocks = nil
		return
	}

	h.size += int(unsafe.Sizeof(heldTry{})) + len(r.ID) + len(r.PromptSHA256) + len(r.RequestID) + len(r.Error) + len(r.RetryLog)
	h.size += len(r.Request) + len(r.Text) + len(r.Reasoning) + 8*len(r.TokenIDs) + 64*r.members()
	if r.ToolCalls != nil {
		h.size += len(r.Text)
	}

	if len(h.blocks) == 0 || len(h.blocks[len(h.blocks)-1]) == heldBlock {
		h.blocks = append(h.blocks, make([]heldTry, 0, heldBlock))
	}
	block := &h.blocks[len(h.blocks)-1]
	*block = append(*block, heldTry{*r, counted})

	kept := &(*block)[len(*block)-1].record
	kept.Chunks = nil
	kept.ChunkTokens = nil
	kept.TokenIDs = slices.Clone(r.TokenIDs)
}

// replay hands out copies, since a pass joins scores to them.
func (h *Held) replay(fn func(*Record, bool) error) error {
	var r Record
	for _, block := range h.blocks {
		for i := range block {
			r = block[i].record
			if err := fn(&r, block[i].counted); err != nil {
				return err
			}
		}
	}
	return nil
}

// Keep returns a copy of a record that outlasts a pass over s, without its chunks and token
// ids. It keeps no other record's memory alive, unless that is held anyway.
func (s Set) Keep(r *Record) *Record {
	kept := *r
	kept.Scores = maps.Clone(r.Scores)
	kept.Chunks = nil
	kept.ChunkTokens = nil
	kept.TokenIDs = nil
	if s.isHeld() {
		return &kept
	}

	kept.ID = strings.Clone(r.ID)
	kept.PromptSHA256 = strings.Clone(r.PromptSHA256)
	kept.RequestID = strings.Clone(r.RequestID)
	kept.Text = strings.Clone(r.Text)
	kept.Reasoning = strings.Clone(r.Reasoning)
	kept.ToolCalls = slices.Clone(r.ToolCalls)
	return &kept
}
