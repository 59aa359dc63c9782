// Package spill holds more bytes than should stay in memory.
package spill

import (
	"bytes"
	"io"
	"os"

	"github.com/study-tool/study/internal/base/temp"
)

// inMemory is how much a Buffer gathers before it writes to its file.
const inMemory = 256 << 10

// Buffer is written to its end and then read, by any number of goroutines. A
// small one never touches the disk. The zero value is empty, and must be closed.
type Buffer struct {
	file    *os.File
	written int64
	tail    []byte
}

// Write appends p.
func (b *Buffer) Write(p []byte) (int, error) {
	b.tail = append(b.tail, p...)
	if len(b.tail) < inMemory {
		return len(p), nil
	}

	if b.file == nil {
		f, err := temp.File("spill")
		if err != nil {
			return 0, err
		}
		b.file = f
	}
	if _, err := b.file.Write(b.tail); err != nil {
		return 0, err
	}
	b.written += int64(len(b.tail))
	b.tail = b.tail[:0]
	return len(p), nil
}

// ReadAt implements [io.ReaderAt].
func (b *Buffer) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < b.written {
		n, err = b.file.ReadAt(p[:min(int64(len(p)), b.written-offset)], offset)
		if err != nil || n == len(p) {
			return n, err
		}
	}

	more, err := bytes.NewReader(b.tail).ReadAt(p[n:], offset+int64(n)-b.written)
	return n + more, err
}

// Reader reads all that was written.
func (b *Buffer) Reader() io.Reader {
	return io.NewSectionReader(b, 0, b.written+int64(len(b.tail)))
}

// Close frees the file, if there is one.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close() // It holds nothing that is still wanted.
	}
}
