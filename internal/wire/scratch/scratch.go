// Package scratch lends buffers in which to put messages together. A buffer that has
// been used before needs no growing and no clearing, and is likely to be in the processor's cache.
package scratch

import (
	"bytes"
	"sync"
)

const (
	maxBytes   = 4 << 20  // the largest buffer that is kept for reuse
	smallBytes = 32 << 10 // the largest that is used for a message of any size
)

// A Pool holds buffers for one purpose, whose messages tend to be of like size. The zero value is ready for use.
type Pool struct{ idle sync.Pool }

// A Buffer is its borrower's until Release.
type Buffer struct {
	pool *Pool
	data []byte
}

// Get lends an empty Buffer.
func (p *Pool) Get() *Buffer {
	if b, ok := p.idle.Get().(*Buffer); ok {
		return b
	}
	return &Buffer{pool: p}
}

// Bytes returns what the Buffer holds. Append to it, and give the result to [Buffer.Set].
func (b *Buffer) Bytes() []byte { return b.data }

// Set makes the Buffer hold data, which is a whole message, or a copy. It gives up memory that is over twice
// as large, or a message for a client that does not read would hold far more than it is charged for.
func (b *Buffer) Set(data []byte) {
	if cap(data) > max(smallBytes, 2*len(data)) {
		data = bytes.Clone(data)
	}
	b.data = data
}

// Release gives the Buffer back. Nothing may refer to its bytes afterwards.
func (b *Buffer) Release() {
	if cap(b.data) <= maxBytes {
		b.data = b.data[:0]
		b.pool.idle.Put(b)
	}
}

// A Writer appends to dst, which is empty.
type Writer func(dst []byte) ([]byte, error)

var values Pool

// fill returns a Buffer that holds what write appends.
func fill(write Writer) (*Buffer, error) {
	b := values.Get()
	data, err := write(b.data)
	if err != nil {
		b.Release()
		return nil, err
	}
	b.Set(data)
	return b, nil
}

// Build returns what write appends, in memory that is the caller's to keep.
func Build(write Writer) ([]byte, error) {
	b, err := fill(write)
	if err != nil {
		return nil, err
	}
	if cap(b.data) > maxBytes { // It would not be used again.
		return b.data, nil
	}
	defer b.Release()
	return bytes.Clone(b.data), nil
}
