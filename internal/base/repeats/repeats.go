// Package repeats finds repeated ids in a stream, in constant memory.
package repeats

import (
	"encoding/binary"
	"hash/maphash"
	"os"

	"github.com/study-tool/study/internal/base/temp"
)

const (
	keyBuckets = 256
	keySize    = 16       // 12 bytes of hash, 4 of position
	bucketSize = 16 << 10 // all buckets together hold 262,144 keys
)

// Log finds the keys, each an id and a repetition, that recur, in 4 MiB however
// many there are. Keys are hashed into buckets, and a bucket that fills goes to
// a temporary file; at the end each bucket is searched on its own.
//
// The hash has 96 bits under seeds that no author of a bundle knows, so the
// chance of any false match among 20 million keys is about 1 in 10^14.
type Log struct {
	seeds   [2]maphash.Seed
	buckets [keyBuckets][]byte
	spilled [keyBuckets][]int64
	file    *os.File
	size    int64
}

// New returns an empty Log, which must be closed.
func New() *Log {
	return &Log{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

// Add notes a key at a position, which is under 2^32 and not under those before.
func (k *Log) Add(id string, repetition, position int) error {
	const odd = 0x9e3779b97f4a7c15
	high := maphash.String(k.seeds[0], id) + uint64(repetition)*odd
	n := high >> 56
	b := binary.LittleEndian.AppendUint64(k.buckets[n], high)
	b = binary.LittleEndian.AppendUint32(b, uint32(maphash.String(k.seeds[1], id)))
	b = binary.LittleEndian.AppendUint32(b, uint32(position))
	k.buckets[n] = b
	if len(b) < bucketSize {
		return nil
	}
	if k.file == nil {
		f, err := temp.File("keys")
		if err != nil {
			return err
		}
		k.file = f
	}
	k.buckets[n] = b[:0]
	k.spilled[n] = append(k.spilled[n], k.size)
	k.size += bucketSize
	_, err := k.file.Write(b)
	return err
}

// Each calls fn, in no set order, for each key that occurs again, with the
// position of its last occurrence before.
func (k *Log) Each(fn func(earlier, later int)) error {
	last := map[[12]byte]uint32{}
	search := func(b []byte) {
		for ; len(b) > 0; b = b[keySize:] {
			key := [12]byte(b)
			position := binary.LittleEndian.Uint32(b[12:])
			if earlier, ok := last[key]; ok {
				fn(int(earlier), int(position))
			}
			last[key] = position
		}
	}
	block := make([]byte, bucketSize)
	for n := range k.buckets {
		clear(last)
		for _, offset := range k.spilled[n] {
			if _, err := k.file.ReadAt(block, offset); err != nil {
				return err
			}
			search(block)
		}
		search(k.buckets[n])
	}
	return nil
}

// First returns the lowest position whose key occurred before, and where
// that was; later is -1 if all keys differ.
func (k *Log) First() (earlier, later int, err error) {
	later = -1
	err = k.Each(func(a, b int) {
		if later < 0 || b < later {
			earlier = a
			later = b
		}
	})
	return earlier, later, err
}

// Close releases the temporary file, if there is one.
func (k *Log) Close() {
	if k.file != nil {
		_ = k.file.Close() // It holds nothing that is still wanted.
	}
}
