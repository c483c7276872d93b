package script

import "time"

// SetWaits changes how long a script waits for a place, and how long one must have waited for an answer to lose its own.
func (r *Runner) SetWaits(start, forgotten time.Duration) {
	r.startWait = start
	r.forgottenTime = forgotten
}
