package record

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"sync"
)

func (e *encoder) appendChunks(b []byte, r *Record) ([]byte, error) {
	if len(r.Chunks) == 0 {
		return b, nil
	}
	e.gaps = slices.Grow(e.gaps[:0], len(r.Chunks))
	gaps := e.gaps[:len(r.Chunks)]
	clear(gaps)

	var previous, last, remainders, latest uint64
	for i, at := range r.Chunks {
		if uint64(at) == previous { // It came in one read with the one before.
			continue
		}
		previous = uint64(at)
		micros := previous / 1000
		gaps[i] = int64(micros - last)
		last = micros
		remainders |= previous - micros*1000
		latest = max(latest, previous)
	}
	if latest > uint64(maxTime) {
		return b, errors.New("a chunk's time is negative or out of range")
	}
	key := `,"gaps_us":`
	if remainders != 0 {
		key, last = `,"gaps_ns":`, 0
		for i, at := range r.Chunks {
			gaps[i], last = int64(at)-int64(last), uint64(at)
		}
	}
	if b = appendIntegers(append(b, key...), gaps); len(r.ChunkTokens) == 0 {
		return b, nil
	}
	if slices.ContainsFunc(r.ChunkTokens, func(n int) bool { return uint(n) > maxCount }) {
		return b, errors.New("a chunk's token count is negative or out of range")
	}
	return appendIntegers(append(b, `,"chunk_tokens":`...), r.ChunkTokens), nil
}

// fourDigits holds the digits of each number, one a byte, the first lowest.
var fourDigits = sync.OnceValue(func() *[10000]uint32 {
	var table [10000]uint32
	for n := range uint32(len(table)) {
		table[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
	return &table
})

// appendIntegers adds an array that is not empty. Unlike strconv it has no
// branch on a number's length, which changes from gap to gap.
func appendIntegers[T int | int64](b []byte, numbers []T) []byte {
	const longest = len("-9223372036854775808,")
	b = slices.Grow(append(b, '['), len(numbers)*longest)
	digits, end := fourDigits(), len(b)
	b = b[:cap(b)]
	for _, n := range numbers {
		switch u := uint64(n); {
		case u < 10:
			binary.LittleEndian.PutUint16(b[end:], uint16(u)|'0'|','<<8)
			end += 2
		case u < 1e7:
			w := uint64(digits[uint32(u)/1e4])>>8 | uint64(digits[uint32(u)%1e4])<<24
			zeros := uint(bits.TrailingZeros64(w)) & 56
			binary.LittleEndian.PutUint64(b[end:], (w|0x2c30303030303030)>>zeros) // Seven digits and a comma.
			end += 8 - int(zeros/8)
		default:
			end = len(append(strconv.AppendInt(b[:end], int64(n), 10), ','))
		}
	}
	b[end-1] = ']'
	return b[:end]
}
