package workload

import (
	"encoding/binary"
	"math/bits"

	"github.com/study-tool/study/internal/base/spill"
)

// listed is what a [roster] knows of a row.
type listed struct {
	key [2]uint64
	// place counts the rows before it, and session the sessions before its own.
	place, session uint32
	prompt, tags   uint32
	// hasOwn says that the row has a tag named as the one that its task would add.
	hasOwn bool
}

const (
	listedSize = 32
	// Records come in nearly the order of their rows, so a few pages serve nearly all.
	pageRows    = 128
	cachedPages = 256
)

// listing keeps entries in a temporary file, and finds them by their keys. It takes a fixed amount
// of memory while it is told where to look, and else 6 bytes an entry. The zero value is empty, and
// must be closed. Every add precedes any find.
type listing struct {
	entries spill.Buffer
	count   int
	pages   [cachedPages]page
	// last is the place that was found last.
	last int
	// slots is a hash table with linear probing, made when it is first needed. The bits of a slot
	// under placeMask hold a place plus one, and the others are from that entry's key.
	slots     []uint32
	placeMask uint32
}

// page holds the entries from a place that is a multiple of pageRows.
type page struct {
	first int
	data  []byte
}

// add takes the entry of the next place.
func (l *listing) add(e listed) error {
	var b [listedSize]byte
	binary.LittleEndian.PutUint64(b[0:], e.key[0])
	binary.LittleEndian.PutUint64(b[8:], e.key[1])
	binary.LittleEndian.PutUint32(b[16:], e.session)
	binary.LittleEndian.PutUint32(b[20:], e.prompt)
	binary.LittleEndian.PutUint32(b[24:], e.tags)
	if e.hasOwn {
		b[28] = 1
	}

	l.count++
	_, err := l.entries.Write(b[:])
	return err
}

func (l *listing) at(place int) (listed, error) {
	p := &l.pages[place/pageRows%cachedPages]
	if first := place - place%pageRows; len(p.data) == 0 || p.first != first {
		if p.data == nil {
			p.data = make([]byte, pageRows*listedSize)
		}
		p.first = first
		p.data = p.data[:min(pageRows, l.count-first)*listedSize]
		if _, err := l.entries.ReadAt(p.data, int64(first)*listedSize); err != nil {
			p.data = nil
			return listed{}, err
		}
	}

	b := p.data[place%pageRows*listedSize:][:listedSize]
	return listed{
		key:     [2]uint64{binary.LittleEndian.Uint64(b[0:]), binary.LittleEndian.Uint64(b[8:])},
		place:   uint32(place),
		session: binary.LittleEndian.Uint32(b[16:]),
		prompt:  binary.LittleEndian.Uint32(b[20:]),
		tags:    binary.LittleEndian.Uint32(b[24:]),
		hasOwn:  b[28] == 1,
	}, nil
}

// find looks first at the guess, which may be any number, and at the place found last and the next.
func (l *listing) find(key [2]uint64, guess int) (e listed, found bool, err error) {
	isAt := func(place int) bool {
		if place < 0 || place >= l.count {
			return false
		}
		e, err = l.at(place)
		if found = err == nil && e.key == key; found {
			l.last = place
		}
		return found || err != nil
	}
	if isAt(guess) || isAt(l.last) || isAt(l.last+1) {
		return e, found, err
	}

	if l.slots == nil {
		if err := l.index(); err != nil {
			return e, false, err
		}
	}
	slot, mark := l.home(key)
	for ; l.slots[slot] != 0; slot = l.after(slot) {
		if held := l.slots[slot]; held&^l.placeMask == mark && isAt(int(held&l.placeMask)-1) {
			break
		}
	}
	return e, found, err
}

func (l *listing) index() error {
	l.slots = make([]uint32, l.count+l.count/2+1)
	l.placeMask = uint32(uint64(1)<<bits.Len(uint(l.count)) - 1)
	for place := range l.count {
		e, err := l.at(place)
		if err != nil {
			l.slots = nil
			return err
		}

		slot, mark := l.home(e.key)
		for l.slots[slot] != 0 {
			slot = l.after(slot)
		}
		l.slots[slot] = mark | uint32(place+1)
	}
	return nil
}

// home returns the first slot to try for a key, and the bits by which one that may hold it is known.
func (l *listing) home(key [2]uint64) (slot int, mark uint32) {
	return int(key[0] % uint64(len(l.slots))), uint32(key[1]) &^ l.placeMask
}

func (l *listing) after(slot int) int {
	if slot+1 == len(l.slots) {
		return 0
	}
	return slot + 1
}

func (l *listing) close() {
	if l != nil {
		l.entries.Close()
	}
}
