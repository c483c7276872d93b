package terminal

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// writePatience is how long a lossy sink waits for a write.
const writePatience = time.Second

// A sink is the way to the file that a screen shares with its forks.
type sink struct {
	file  io.Writer
	lossy atomic.Bool

	mu      sync.Mutex
	stuck   chan error // receives when the write that took too long has ended; nil if there is none
	dropped int        // bytes, since then
}

// Write, once the sink is lossy, drops what comes while an earlier write is stuck, and says so afterwards.
func (s *sink) Write(p []byte) (int, error) {
	if !s.lossy.Load() {
		return s.file.Write(p)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stuck != nil && len(s.stuck) == 0 {
		s.dropped += len(p)
		return len(p), nil
	}
	s.stuck = nil
	text := bytes.Clone(p) // The write may outlast this call.
	if s.dropped > 0 {
		text = fmt.Appendf(nil, "toolbus: dropped %d bytes of this log, because nothing was reading it\n%s", s.dropped, p)
		s.dropped = 0
	}
	done := make(chan error, 1)
	go func() {
		_, err := s.file.Write(text)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return 0, err
		}
	case <-time.After(writePatience):
		s.stuck = done
	}
	return len(p), nil
}
