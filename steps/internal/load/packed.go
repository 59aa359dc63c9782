package load

import (
	"bytes"
	"encoding/gob"
	"hash/maphash"

	"github.com/study-tool/study/internal/suite"
)

// The most that a packedTable holds.
const (
	packedBytes = 20 << 20
	packedRows  = 200_000
)

// codec turns rows into messages and back. A gob stream describes its types
// once, after which its values can be decoded in any order.
type codec struct {
	message bytes.Buffer
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func (c *codec) prime() error {
	c.encoder, c.decoder = gob.NewEncoder(&c.message), gob.NewDecoder(&c.message)
	if err := c.encoder.Encode(new(suite.Row)); err != nil {
		return err
	}
	return c.decoder.Decode(new(suite.Row))
}

// packedTable keeps rows encoded, in a third of the room and with no pointer
// for the collector to follow.
type packedTable struct {
	codec
	seed  maphash.Seed
	data  []byte
	spans map[uint64][2]uint32
	full  bool
}

func newPackedTable() (*packedTable, error) {
	p := &packedTable{seed: maphash.MakeSeed(), data: make([]byte, 0, packedBytes), spans: map[uint64][2]uint32{}}
	return p, p.prime()
}

// add reports whether it kept the row.
func (p *packedTable) add(row *suite.Row) (bool, error) {
	key := maphash.String(p.seed, row.ID)
	if _, taken := p.spans[key]; taken || p.full {
		return false, nil
	}
	p.message.Reset()
	if err := p.encoder.Encode(row); err != nil {
		return false, err
	}
	from := len(p.data)
	if p.full = from+p.message.Len() > packedBytes || len(p.spans) == packedRows; !p.full {
		p.data = append(p.data, p.message.Bytes()...)
		p.spans[key] = [2]uint32{uint32(from), uint32(len(p.data))}
	}
	return !p.full, nil
}

func (p *packedTable) get(id string) (*suite.Row, error) {
	span, ok := p.spans[maphash.String(p.seed, id)]
	if !ok {
		return nil, nil
	}
	p.message.Reset()
	p.message.Write(p.data[span[0]:span[1]])
	row := new(suite.Row)
	if err := p.decoder.Decode(row); err != nil || row.ID != id {
		return nil, err
	}
	return row, nil
}
