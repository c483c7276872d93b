package script

import (
	"sync"
	"time"
)

// A clock counts down the time that a script has, and stands still while a person is asked.
type clock struct {
	mu     sync.Mutex
	timer  *time.Timer
	left   time.Duration // as of since
	since  time.Time
	pauses int
}

// start has expire called once the clock has run for limit. It comes before any pause.
func (c *clock) start(limit time.Duration, expire func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left = limit
	c.since = time.Now()
	c.timer = time.AfterFunc(limit, expire)
}

// pause stops the clock until resume is called. Pauses may overlap.
func (c *clock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses == 0 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	c.pauses++
	return c.resume
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses--
	if c.pauses == 0 {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}

// stop stops the clock for good.
func (c *clock) stop() { c.pause() }
