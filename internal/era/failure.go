package era

import (
	"context"
	"errors"

	"github.com/toolbus-mcp/toolbus/mcp"
)

var errEnded = errors.New("it has ended by itself; the next request starts it again")

// noteOutcome records whether a slot's upstream answered a request. The caller holds c.mu.
func (s *slot) noteOutcome(ctx context.Context, req *mcp.Request, err error) {
	if err == nil {
		s.failure = nil
		return
	}
	if ctx.Err() != nil || req.Method == mcp.MethodListen { // A stream may be cut while its server is well.
		return
	}
	if _, refused := errors.AsType[*mcp.Error](err); refused {
		err = nil
	}
	s.failure = err
}

// trouble returns why a slot cannot serve, or nil. The caller holds c.mu.
func (s *slot) trouble() error {
	switch {
	case s.wasStopped():
		return nil
	case s.failure == nil && !s.isLive():
		return errEnded
	}
	return s.failure
}

// failure returns why none of a caller's upstreams serves, or nil if one does or none is wanted.
func (c *Conn) failure(caller string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var latest *slot
	for key, s := range c.slots {
		if key.caller != caller || s.wasStopped() {
			continue
		}
		if s.trouble() == nil {
			return nil
		}
		if latest == nil || s.born.After(latest.born) {
			latest = s
		}
	}
	if latest == nil {
		return nil
	}
	return latest.trouble()
}
