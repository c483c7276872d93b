package budget

import (
	"context"
	"io"
)

// readStep is how far a [Reader] charges ahead of what it has read.
const readStep = 128 << 10

// A Meter charges for something that grows, such as a message while it is read. It is for one goroutine at a time.
type Meter struct {
	Context context.Context // names the caller, and ends a wait
	Kind    Kind
	NoWait  bool // Refuse at once.

	hold    *Hold
	covered int
}

// Cover makes sure that n bytes in all are held. If no room comes
// within a bounded time, it returns [ErrFull] and keeps what it had.
func (m *Meter) Cover(n int) error {
	if n <= m.covered || n <= smallStored || n <= Small && m.Kind != Stored {
		return nil
	}
	if m.hold == nil {
		m.hold = newHold(m.Context, m.Kind)
	}
	if err := process.grow(m.Context, m.hold, n-m.covered, !m.NoWait); err != nil {
		return err
	}
	m.covered = n
	return nil
}

// Detach returns what is held, for the caller to release. The Meter starts again from nothing.
func (m *Meter) Detach() *Hold {
	hold := m.hold
	m.hold = nil
	m.covered = 0
	return hold
}

// Release gives back what is held. The Meter starts again from nothing.
func (m *Meter) Release() { m.Detach().Release() }

// A Reader covers the bytes of a source of unknown size before it reads them. It fails with [ErrFull].
type Reader struct {
	Source io.Reader
	Meter

	count int
}

func (r *Reader) Read(p []byte) (int, error) {
	room := max(r.covered, Small) - r.count
	if room <= 0 {
		room = readStep
		if err := r.Cover(r.count + room); err != nil {
			return 0, err
		}
	}
	n, err := r.Source.Read(p[:min(len(p), room)])
	r.count += n
	return n, err
}

// Release gives back what has been read so far.
func (r *Reader) Release() {
	r.count = 0
	r.Meter.Release()
}
