package derive

import (
	"time"

	"github.com/study-tool/study/steps/figure"
)

// window is the part of a span in which the load was steady, with what arrived in it.
type window struct {
	from, to        time.Duration
	replies, tokens float64
	// idle sums the seconds for which stalls kept slots empty.
	idle float64
}

func (w *window) seconds() float64 { return figure.Seconds(w.to - w.from) }

// steady returns a span's window, or nil if it has none. With firstLap it ends
// where the second lap begins.
func (s *span) steady(l load, overloaded, firstLap bool) *window {
	if s.untimed || s.tries == 0 {
		return nil
	}

	line := &s.timeline
	last := line.nth(sentIn, s.tries)
	counted := s.counts
	to := s.to
	if firstLap && s.laterLaps != never {
		last = line.index(s.laterLaps)
		counted = s.firstLap
		to = s.laterLaps
	}

	// The requests that an interruption cut off have no record, so the work is not all
	// known from when the first of them may have been sent.
	if s.resumed {
		last = min(last, line.index(max(s.to-s.longest, s.from)))
	}

	var after int
	switch {
	// One slot is full from the first send to the last end. A trace is never steady, and any part of it
	// that was chosen by how the server answered would hold other bursts for each server.
	case !l.atRate && l.slots == 1, l.traced:
		if l.sessions { // The last may have been cut off, and its turns do not count.
			to = min(to, s.lastCounted)
		}
		if to <= s.from {
			return nil
		}
		idle := line.sum(-1, line.index(to)).idle
		return &window{from: s.from, to: to, replies: float64(counted.answered), tokens: float64(counted.tokens), idle: idle}
	case l.grouped: // Each group drains before the next.
		return nil
	case overloaded: // The queue keeps the server busy well past the last send.
		after = line.nth(endedIn, 1)
		if to == s.to {
			last = max(last, line.nth(endedIn, (s.tries+1)/2))
		}
	case l.atRate:
		after = s.filledAtRate(last)
	default:
		after = s.filledInWaves(l.slots, last)
	}
	if after >= last {
		return nil
	}

	w := &window{from: line.end(after), to: line.end(last), idle: line.sum(after, last).idle}
	w.tokens = max(0, line.total(tokensOf, last)-line.total(tokensOf, after))
	w.replies = max(0, line.total(repliesOf, last)-line.total(repliesOf, after))

	// The replies that end early in a pass are the short ones, so they are counted
	// by their tokens, as replies of the mean length.
	if !l.atRate && !counted.uncounted && counted.tokens > 0 {
		w.replies = w.tokens * float64(counted.answered) / float64(counted.tokens)
	}
	return w
}

// filledInWaves returns the tick after which a closed loop is steady, or last if it
// never is. That is a send, once the first wave is under way, and a whole number of
// waves before the last: slots that move in step are then in the same phase at both
// edges, and the window holds as much reading of prompts as of writing.
func (s *span) filledInWaves(slots, last int) int {
	line := &s.timeline
	sent := int(line.sum(-1, last).sent)
	if slots < 1 || sent <= 2*slots {
		return last
	}

	earliest := slots + 1 + (sent-slots-1)%slots
	underWay := line.index(line.sum(-1, line.nth(sentIn, slots)).underWay)
	seen := 0
	for i, next := 0, earliest; i < last && next < sent; i++ {
		seen += int(line.ticks[i].sent)
		if seen >= next && i >= underWay {
			return i
		}
		for next <= seen {
			next += slots
		}
	}

	// A long reply that comes whole is under way long before it shows.
	return line.nth(sentIn, earliest)
}

// filledAtRate returns the tick after which as many requests are open as the rate
// keeps open, or last if that leaves under a quarter of the sending. It is that of a
// send, as last is, so that the window holds as many replies as gaps between sends.
func (s *span) filledAtRate(last int) int {
	line := &s.timeline
	sendFrom := func(at time.Duration) int {
		return line.nth(sentIn, 1+int(line.sum(-1, line.index(at)-1).sent))
	}
	if filled := sendFrom(min(s.from+s.longest, s.to)); 2*filled <= last {
		return filled
	}

	// One reply was too long to wait for, so only those that were sent before any had ended are.
	filled := sendFrom(line.sum(-1, line.nth(endedIn, 1)).done)
	if 4*filled > 3*last {
		return last
	}
	return filled
}
