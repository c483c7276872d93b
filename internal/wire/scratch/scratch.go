// Package scratch lends buffers in which to put messages together. A buffer that has
// been used before needs no growing and no clearing, and is likely to be in the processor's cache.
package scratch

import (
	"bytes"
	"sync"
)

// MaxBytes is the largest buffer that is kept for reuse.
const MaxBytes = 4 << 20

// A Buffer is on loan until its Release.
type Buffer struct {
	Bytes []byte // empty at first; the borrower appends to it
}

var pool = sync.Pool{New: func() any { return new(Buffer) }}

// Get lends a Buffer.
func Get() *Buffer { return pool.Get().(*Buffer) }

// Release ends the loan. Nothing may refer to Bytes afterwards.
func (b *Buffer) Release() {
	if cap(b.Bytes) <= MaxBytes {
		b.Bytes = b.Bytes[:0]
		pool.Put(b)
	}
}

// Build returns what write appends to an empty slice, in memory that is the caller's to keep.
func Build(write func(dst []byte) ([]byte, error)) ([]byte, error) {
	b := Get()
	defer b.Release()
	data, err := write(b.Bytes)
	if err != nil {
		return nil, err
	}
	if cap(data) > MaxBytes { // It would not be kept anyway.
		return data, nil
	}
	b.Bytes = data
	return bytes.Clone(data), nil
}
