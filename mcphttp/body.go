package mcphttp

import (
	"bytes"
	"errors"
	"io"

	"github.com/toolbus-mcp/toolbus/internal/budget"
)

const (
	startBytes   = 2 << 10 // kept of a body that is refused, for the id in it
	trustedBytes = 4 << 20 // Past this, memory follows the bytes and not the declared size.
)

var errTooLarge = errors.New("body too large")

// readBody reads a body of a declared size, which is negative if unknown, and charges it with meter before it does.
// The Hold must be released, also after an error. With errTooLarge or [budget.ErrFull] it returns the body's start.
func readBody(r io.Reader, size int64, limit int, meter budget.Meter) ([]byte, *budget.Hold, error) {
	if size < 0 {
		return readUnsized(r, limit, meter)
	}
	err := errTooLarge
	if size <= int64(limit) {
		err = meter.Cover(int(size))
	}
	if err != nil {
		start, _ := io.ReadAll(io.LimitReader(r, startBytes))
		return start, nil, err
	}
	if size > trustedBytes {
		body, err := io.ReadAll(io.LimitReader(r, size))
		return body, meter.Detach(), err
	}
	body := make([]byte, size)
	_, err = io.ReadFull(r, body)
	return body, meter.Detach(), err
}

// An eventReader charges for an event stream. It gives back what came before a blank
// line, or the comments that keep a quiet stream open would add up for as long as it lasts.
type eventReader struct {
	budget.Reader
	isBetweenEvents bool
}

func (r *eventReader) Read(p []byte) (int, error) {
	if r.isBetweenEvents {
		r.Release()
	}
	n, err := r.Reader.Read(p)
	r.isBetweenEvents = bytes.HasSuffix(p[:n], []byte("\n\n")) || bytes.HasSuffix(p[:n], []byte("\n\r\n"))
	return n, err
}

func readUnsized(r io.Reader, limit int, meter budget.Meter) ([]byte, *budget.Hold, error) {
	var source struct { // in one allocation
		limited io.LimitedReader
		metered budget.Reader
	}
	source.limited = io.LimitedReader{R: r, N: int64(limit) + 1}
	source.metered = budget.Reader{Source: &source.limited, Meter: meter}
	body, err := io.ReadAll(&source.metered)
	if len(body) > limit {
		err = errTooLarge
	}
	if err != nil {
		source.metered.Release()
		return append([]byte(nil), body[:min(startBytes, len(body))]...), nil, err
	}
	return body, source.metered.Detach(), nil
}
