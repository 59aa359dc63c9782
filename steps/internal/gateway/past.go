package gateway

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/klauspost/compress/snappy"

	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/internal/derive/calls"
	"github.com/study-tool/study/steps/record"
)

// past holds the calls that are answered without a server. Their text waits in a
// temporary file, since it can be far larger than memory.
type past struct {
	file *os.File
	size int64
	// order has each id once, as the calls were stored.
	order []string
	byID  map[string]*pastCall
	// measured counts those that have a record.
	measured int

	// mu guards asked, here and in each call.
	mu    sync.Mutex
	asked int
}

type pastCall struct {
	route          string
	status         int
	failed, asked  bool
	request, reply extent
}

// extent is a compressed block of the file.
type extent struct{ at, size int64 }

// readAnswered gathers what earlier attempts need not send again: the calls that were
// answered, and whose records reached the disk too.
func readAnswered(ctx context.Context, folders []record.Folder) (*past, error) {
	p := &past{byID: map[string]*pastCall{}}
	for _, folder := range folders {
		recorded := map[string]bool{}
		set := folder.Set()
		set.SkipChunks = true
		set.SkipText = true
		err := set.Counted(func(r *record.Record) error {
			recorded[r.ID] = true
			return nil
		})
		if err != nil {
			return nil, err
		}

		err = calls.Each(filepath.Join(folder.Dir, steps.CallsDir), func(c *calls.Call) error {
			if c.Failed || calls.Measured(c.Route) && !recorded[c.ID] {
				return ctx.Err()
			}
			return p.add(c)
		})
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// readReplay gathers every call under dir, which has a folder for each attempt, from 1 on.
func readReplay(ctx context.Context, dir string) (*past, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}

	var attempts []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			attempts = append(attempts, n)
		}
	}
	slices.Sort(attempts)

	p := &past{byID: map[string]*pastCall{}}
	for i := 0; i < len(attempts) && err == nil && ctx.Err() == nil; i++ {
		err = calls.Each(filepath.Join(dir, strconv.Itoa(attempts[i])), p.add)
	}
	return p, err
}

// add takes a call, in place of any earlier try at it.
func (p *past) add(c *calls.Call) (err error) {
	if p.byID[c.ID] == nil {
		p.order = append(p.order, c.ID)
		if calls.Measured(c.Route) {
			p.measured++
		}
	}

	known := &pastCall{route: c.Route, status: c.Status, failed: c.Failed}
	p.byID[c.ID] = known
	known.request, err = p.write(c.Body)
	if err == nil {
		known.reply, err = p.write([]byte(c.Reply))
	}
	return err
}

func (p *past) write(data []byte) (_ extent, err error) {
	if p.file == nil {
		p.file, err = temp.File("calls")
		if err != nil {
			return extent{}, err
		}
	}

	n, err := p.file.Write(snappy.Encode(nil, data))
	at := extent{p.size, int64(n)}
	p.size += int64(n)
	return at, err
}

func (p *past) read(e extent) ([]byte, error) {
	block := make([]byte, e.size)
	if _, err := p.file.ReadAt(block, e.at); err != nil {
		return nil, err
	}
	return snappy.Decode(nil, block)
}

func (p *past) has(id string) bool { return p.byID[id] != nil }

// take returns a call less its request, or nil, and notes that it was asked for.
func (p *past) take(id string) (*calls.Call, error) {
	known := p.byID[id]
	p.mu.Lock()
	p.asked++
	if known != nil {
		known.asked = true
	}
	p.mu.Unlock()
	if known == nil {
		return nil, nil
	}

	reply, err := p.read(known.reply)
	return &calls.Call{ID: id, Status: known.status, Reply: string(reply), Failed: known.failed}, err
}

// unasked lists, in order, the calls that the program has not made, and counts those that it has.
func (p *past) unasked() (ids []string, asked int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.order), func(id string) bool { return p.byID[id].asked }), p.asked
}

func (p *past) close() {
	if p.file != nil {
		p.file.Close()
	}
}
