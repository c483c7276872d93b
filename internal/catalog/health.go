package catalog

import (
	"fmt"
	"time"
)

// SlowStart is how long a server may take to start before a person is told that it does not answer.
const SlowStart = 8 * time.Second

// ErrSilent says that a server has taken more than [SlowStart].
var ErrSilent = fmt.Errorf("it has not answered within %v of its start; Toolbus keeps waiting, in case it is only slow", SlowStart)

// Health reports whether the server is in use and whether it has been listed. Err is why it cannot serve now.
// One that was stopped for lack of use counts as not started. Health does not contact the server.
func (v *View) Health() (started, listed bool, err error) {
	if attached, _ := v.watching(); attached {
		running := !v.process.IsStopped()
		return running, running, v.process.Failure()
	}
	v.starting.Lock()
	defer v.starting.Unlock()
	since := v.startedAt.Load()
	if v.lastErr == nil && since != nil && time.Since(*since) >= SlowStart {
		return true, false, ErrSilent
	}
	return v.hasStarted.Load(), false, v.lastErr
}
