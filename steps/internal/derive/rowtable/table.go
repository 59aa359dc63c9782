// Package rowtable finds the rows of a suite by id, in bounded memory.
package rowtable

import (
	"bufio"
	"encoding/binary"
	"hash/maphash"
	"io"
	"os"

	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/steps/suite"
)

// Weight estimates the memory that a row takes.
func Weight(row *suite.Row) int {
	n := 256 + len(row.ID) + len(row.Prompt) + len(row.Messages) + len(row.State) + len(row.Answer) + len(row.Request)
	n += 128 + len(row.Reply) + 8*len(row.Blocks)
	for _, choice := range row.Choices {
		n += 16 + len(choice)
	}
	for _, q := range row.Questions {
		n += 128 + len(q.Instructions) + 2*len(q.Criteria)
	}
	for key, value := range row.Extra {
		n += 256 + 2*(len(key)+len(value))
	}
	return n
}

// Table finds rows by id, in a fixed amount of memory: the rows that do not fit
// go to a temporary file. The zero value is empty. Every Add precedes any Get.
type Table struct {
	packed packedTable
	disk   *diskTable
	lent   suite.Row
}

// Add keeps row.
func (t *Table) Add(row *suite.Row) (err error) {
	if t.packed.add(row) {
		return nil
	}
	if t.disk == nil {
		if t.disk, err = newDiskTable(); err != nil {
			return err
		}
	}
	return t.disk.add(row)
}

// Get returns the row with the given id, or nil.
func (t *Table) Get(id string) (*suite.Row, error) {
	if row := t.packed.get(id); row != nil || t.disk == nil {
		return row, nil
	}
	return t.disk.get(id)
}

// GetAt is Get for one who knows how many rows were added before this one.
// The row is valid until the next call.
func (t *Table) GetAt(id string, place int) (*suite.Row, error) {
	if place < len(t.packed.ends) {
		return readRow(&t.lent, t.packed.encoded(place)), nil
	}
	return t.disk.get(id)
}

// Close frees the temporary files.
func (t *Table) Close() {
	if t.disk != nil {
		t.disk.file.Close()
	}
}

// entrySize is that of a hash (8 bytes), an offset (8) and a length (4).
const entrySize = 20

// diskTable is one file: each row after its entry, and then the entries again
// as a hash table with linear probing, in which a length of zero is a free slot.
type diskTable struct {
	file       *os.File
	out        *bufio.Writer
	seed       maphash.Seed
	end, count int64
	slots      uint64
	message    []byte
}

func newDiskTable() (*diskTable, error) {
	d := &diskTable{seed: maphash.MakeSeed()}
	f, err := temp.File("rows")
	if err != nil {
		return nil, err
	}
	d.file, d.out = f, bufio.NewWriterSize(f, 64<<10)
	return d, nil
}

func (d *diskTable) add(row *suite.Row) error {
	d.message = appendRow(d.message[:0], row)
	entry := binary.LittleEndian.AppendUint64(d.out.AvailableBuffer(), maphash.String(d.seed, row.ID))
	entry = binary.LittleEndian.AppendUint64(entry, uint64(d.end+entrySize))
	entry = binary.LittleEndian.AppendUint32(entry, uint32(len(d.message)))
	n, err := d.out.Write(append(entry, d.message...))
	d.end, d.count = d.end+int64(n), d.count+1
	return err
}

func (d *diskTable) index() error {
	d.slots = uint64(2*d.count + 1)
	if err := d.out.Flush(); err != nil {
		return err
	}
	if err := d.file.Truncate(d.end + int64(d.slots)*entrySize); err != nil {
		return err
	}
	in := bufio.NewReaderSize(io.NewSectionReader(d.file, 0, d.end), 64<<10)
	entry := make([]byte, entrySize)
	for range d.count {
		if _, err := io.ReadFull(in, entry); err != nil {
			return err
		}
		free, err := d.probe(binary.LittleEndian.Uint64(entry), func(int64, int) (bool, error) { return false, nil })
		if err != nil {
			return err
		}
		if _, err := d.file.WriteAt(entry, free); err != nil {
			return err
		}
		if _, err := in.Discard(int(binary.LittleEndian.Uint32(entry[16:]))); err != nil {
			return err
		}
	}
	return nil
}

// probe offers found each row with the hash. It returns the position of the
// slot at which that said yes, or else of the first free one.
func (d *diskTable) probe(hash uint64, found func(offset int64, length int) (bool, error)) (int64, error) {
	var entry [entrySize]byte
	for slot := hash % d.slots; ; slot = (slot + 1) % d.slots {
		at := d.end + int64(slot)*entrySize
		if _, err := d.file.ReadAt(entry[:], at); err != nil {
			return 0, err
		}
		length := int(binary.LittleEndian.Uint32(entry[16:]))
		if length == 0 {
			return at, nil
		}
		if binary.LittleEndian.Uint64(entry[:]) == hash {
			if ok, err := found(int64(binary.LittleEndian.Uint64(entry[8:])), length); ok || err != nil {
				return at, err
			}
		}
	}
}

func (d *diskTable) get(id string) (match *suite.Row, err error) {
	if d.slots == 0 {
		if err := d.index(); err != nil {
			return nil, err
		}
	}
	_, err = d.probe(maphash.String(d.seed, id), func(offset int64, length int) (bool, error) {
		encoded := make([]byte, length)
		if _, err := d.file.ReadAt(encoded, offset); err != nil {
			return false, err
		}
		if row := readRow(new(suite.Row), encoded); row.ID == id {
			match = row
		}
		return match != nil, nil
	})
	return match, err
}
