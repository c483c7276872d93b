package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/redis"
)

const (
	// callersPollTime is how often a gateway looks for approvals of its perCaller servers, to tell its clients.
	callersPollTime = time.Second

	// reviewTime is how long one server has to start and be listed.
	reviewTime = 2 * time.Minute
)

// openPins opens the lock file, and makes its pins those of the replicas if there are any. While Redis is down, the file's hold.
func (h *Hub) openPins() (*pin.Lock, error) {
	if err := h.openRedis(); err != nil {
		return nil, err
	}
	pins, err := pin.Open(h.opened.LockPath())
	if err != nil {
		return nil, &SetupError{err}
	}
	pins.Frozen = h.options.Locked
	pins.Patient = h.options.Mode == Inspect
	pins.Command = h.ApproveCommand()
	pins.Logger = h.options.Logger
	pins.AddFormerSecrets(h.opened.FormerCredentials...)
	state := localState()
	if h.redis != nil {
		state = h.redis.Store()
	}
	pins.Sightings = state
	pins.Callers = state
	if h.redis == nil {
		return pins, nil
	}
	if err := pins.Share(h.redis.Ledger()); err != nil && !errors.Is(err, redis.ErrDown) {
		return nil, &SetupError{err}
	}
	return pins, nil
}

// followPins refreshes each server whose pins another process alters, until h is closed.
// The lock file may be large, so it is read only when it looks different.
func (h *Hub) followPins() {
	tick := time.NewTicker(pollTime)
	defer tick.Stop()
	callersTick := time.NewTicker(callersPollTime)
	defer callersTick.Stop()
	notices := make(chan struct{}, 1)
	if h.redis != nil {
		notices <- struct{}{} // for what changed before the watch
		defer h.redis.Ledger().Watch(pin.LedgerKey, func() {
			select {
			case notices <- struct{}{}:
			default:
			}
		})()
	}
	for seen := os.FileInfo(nil); ; {
		select {
		case <-tick.C:
			now, _ := os.Stat(h.opened.LockPath()) // A missing file is a state like any other.
			if looksUnchanged(now, seen) {
				continue
			}
			seen = now
		case <-callersTick.C:
			for _, name := range h.guards.pins.PollCallers(h.life) {
				h.refresh(name)
			}
			continue
		case <-notices:
		case <-h.life.Done():
			return
		}
		servers, err := h.guards.pins.Reload()
		if err != nil && !errors.Is(err, redis.ErrDown) { // The client tells of an outage, and a notice follows it.
			h.report("the pins were not reloaded, and the old ones stay: %v", err)
		}
		for _, name := range servers {
			h.refresh(name)
		}
	}
}

// looksUnchanged takes nil for a file that is not there.
func looksUnchanged(now, before os.FileInfo) bool {
	if now == nil || before == nil {
		return now == nil && before == nil
	}
	return os.SameFile(now, before) && now.Size() == before.Size() && now.ModTime().Equal(before.ModTime())
}

// Review starts s afresh, and returns how it differs from its pins or, for a perCaller server, from those
// of each caller. [pin.Lock.Approve] on the Pins of [Hub.Parts] pins what a person agrees to.
func (h *Hub) Review(ctx context.Context, s config.Server) ([]*pin.Review, error) {
	if h.guards == nil {
		return nil, errNoGateway
	}
	h.guards.AddSecrets(s.Credentials.Values()...) // The entry may be newer than the last reload.
	lock := h.guards.pins
	if !isPerCaller(s) {
		return h.reviewAfresh(ctx, s, func(ctx context.Context, conn mcp.Handler) ([]*pin.Review, error) {
			review, err := lock.Review(ctx, s.Name, conn)
			return []*pin.Review{review}, err
		})
	}
	if !h.actsPerCaller(s) { // The operator is one more caller, if they have a login.
		reviews, err := h.reviewAfresh(ctx, s, func(ctx context.Context, conn mcp.Handler) ([]*pin.Review, error) {
			return lock.ReviewCallers(ctx, s.Name, conn)
		})
		if err == nil || ctx.Err() != nil {
			return reviews, err
		}
		if !errors.Is(err, auth.ErrLoginRequired) {
			h.report("warning: %s was not listed with your own login: %v", safetext.Line(s.Name), err)
		}
	}
	return lock.ReviewCallers(ctx, s.Name, nil)
}

type reviewFunc func(context.Context, mcp.Handler) ([]*pin.Review, error)

// reviewAfresh gives review a new connection to s. It sees the server as serve does, with its roots, or their pins would differ.
func (h *Hub) reviewAfresh(ctx context.Context, s config.Server, review reviewFunc) ([]*pin.Review, error) {
	conn, err := h.Dial(s)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, reviewTime, fmt.Errorf("it was not listed within %v", reviewTime))
	defer cancel()
	given, _ := configuredRoots(s) // Dialling has checked them.
	return review(ctx, access.ReplaceRoots(conn, given))
}

// Approvals returns a Guard that knows the calls that wait for approval, and the flow state, of every toolbus
// of this user or on this config's Redis. It fails if that Redis does not answer.
func (h *Hub) Approvals(ctx context.Context) (*guard.Guard, error) {
	if err := h.openRedis(); err != nil {
		return nil, err
	}
	if h.guards != nil {
		return h.guards.Guard, h.pingRedis(ctx)
	}
	if h.redis != nil {
		h.redis.Logger = slog.New(slog.DiscardHandler) // The error tells of an outage.
	}
	return h.newGuard(nil, nil), h.pingRedis(ctx)
}

// ApproveCommand returns the command with which a person approves this Hub's calls and changes.
func (h *Hub) ApproveCommand() string { return h.command("approve") }
