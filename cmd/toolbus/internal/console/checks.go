package console

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A check is one fresh start of a server, to see whether it works and how it differs from its pins.
type check struct {
	began   time.Time
	ended   bool
	err     error
	reviews []keptReview // those with something to approve; an earlier check's until this one has ended

	stamp   string          // the server's [hub.Hub.ReviewStamp] when it began
	sighted map[string]bool // the digests of what gateways had seen by then
	cancel  context.CancelFunc
}

// isSilent reports whether the server has had its time to answer, though the check goes on.
func (c check) isSilent() bool {
	return !c.ended && !c.began.IsZero() && time.Since(c.began) >= catalog.SlowStart
}

// A keptReview has a digest of its content as its id. An approval names that,
// so it pins what the person saw, whatever the server offers by then.
type keptReview struct {
	id string
	*pin.Review
}

// checks has the latest check of each server. Each runs by itself, so a server that never answers holds up no other.
type checks struct {
	hub     *hub.Hub
	locked  bool // Only then does a first use wait for approval.
	life    context.Context
	running sync.WaitGroup

	mu       sync.Mutex
	byServer map[string]*check
}

// start begins a check, in place of any that is under way. It calls passed if the server works.
func (c *checks) start(s config.Server, passed func()) (over <-chan struct{}) {
	sighted, _ := c.hub.Sighted(c.life, s) // The review meets the same store, and tells of a failure.
	ctx, cancel := context.WithCancel(c.life)
	next := &check{began: time.Now(), stamp: c.hub.ReviewStamp(s), sighted: map[string]bool{}, cancel: cancel}
	for _, change := range sighted {
		next.sighted[digest(change)] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier := c.byServer[s.Name]; earlier != nil {
		earlier.cancel()
		next.reviews = slices.Clone(earlier.reviews)
		if earlier.stamp == next.stamp { // A review clears sightings, and the next listing brings them back.
			maps.Copy(next.sighted, earlier.sighted)
		}
	}
	if c.life.Err() != nil {
		return ctx.Done()
	}
	c.byServer[s.Name] = next
	c.running.Go(func() {
		defer cancel()
		reviews, err := c.hub.Review(ctx, s)
		if err == nil {
			passed()
		}
		if err != nil || s.Unpinned {
			reviews = nil
		}
		c.finish(next, reviews, err)
	})
	return ctx.Done()
}

func (c *checks) finish(done *check, reviews []*pin.Review, err error) {
	var kept []keptReview
	for _, review := range reviews {
		if !c.locked {
			review.Changes = slices.DeleteFunc(review.Changes, func(c pin.Change) bool { return c.FirstUse })
		}
		if len(review.Changes) > 0 || review.FirstSight {
			kept = append(kept, keptReview{digest(review), review})
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	done.ended = true
	done.err = err
	done.reviews = kept
}

func digest[T pin.Change | *pin.Review](v T) string {
	return names.Digest(string(rawjson.MustMarshal(v)))
}

// latest returns a copy of a server's latest check, if it has had one.
func (c *checks) latest(server string) (check, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	latest := c.byServer[server]
	if latest == nil {
		return check{}, false
	}
	return *latest, true
}

// isOutdated reports whether a check may no longer hold.
func (c *checks) isOutdated(done check, s config.Server, sighted []pin.Change) bool {
	isNews := func(change pin.Change) bool { return !done.sighted[digest(change)] }
	return done.stamp != c.hub.ReviewStamp(s) || slices.ContainsFunc(sighted, isNews)
}

// forgetFailure is for a server that was restarted, of which a failed check says nothing any more.
func (c *checks) forgetFailure(server string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if latest := c.byServer[server]; latest != nil && latest.err != nil {
		delete(c.byServer, server)
	}
}

// review returns the review with an id.
func (c *checks) review(id string) (*pin.Review, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, latest := range c.byServer {
		for _, kept := range latest.reviews {
			if kept.id == id {
				return kept.Review, nil
			}
		}
	}
	return nil, errors.New("these changes were approved already, or the server has others by now; check again")
}

// drop takes a review away once it is approved.
func (c *checks) drop(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, latest := range c.byServer {
		latest.reviews = slices.DeleteFunc(slices.Clone(latest.reviews), func(kept keptReview) bool { return kept.id == id })
	}
}

// wait returns when every check has ended, and its process with it. Life must be over.
func (c *checks) wait() {
	c.mu.Lock() // A start that saw life go on has added itself by the time that this is had.
	c.byServer = nil
	c.mu.Unlock()
	c.running.Wait()
}
