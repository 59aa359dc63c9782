package load

import (
	"hash/maphash"

	"github.com/study-tool/study/internal/suite"
)

// The most that a packedTable holds.
const (
	packedBytes = 20 << 20
	packedRows  = 200_000
)

// packedTable keeps rows encoded, in a third of the room and with no pointer
// for the collector to follow.
type packedTable struct {
	seed    maphash.Seed
	data    []byte
	spans   map[uint64][2]uint32
	message []byte
	full    bool
}

func newPackedTable() *packedTable {
	return &packedTable{seed: maphash.MakeSeed(), data: make([]byte, 0, packedBytes), spans: map[uint64][2]uint32{}}
}

// add reports whether it kept the row.
func (p *packedTable) add(row *suite.Row) bool {
	key := maphash.String(p.seed, row.ID)
	if _, taken := p.spans[key]; taken || p.full {
		return false
	}
	p.message = appendRow(p.message[:0], row)
	from := len(p.data)
	if p.full = from+len(p.message) > packedBytes || len(p.spans) == packedRows; !p.full {
		p.data = append(p.data, p.message...)
		p.spans[key] = [2]uint32{uint32(from), uint32(len(p.data))}
	}
	return !p.full
}

func (p *packedTable) get(id string) *suite.Row {
	if span, ok := p.spans[maphash.String(p.seed, id)]; ok {
		if row := readRow(p.data[span[0]:span[1]]); row.ID == id {
			return row
		}
	}
	return nil
}
