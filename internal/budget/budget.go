// Package budget bounds the bytes that the whole process holds for its callers, and shares them fairly.
//
// Whoever is about to keep many bytes for a caller gets a [Hold] on them first, with [Take]
// or a [Meter], and releases it with the bytes. The caller is that of the context.
//
// A caller may hold a multiple of what it leaves free, so one who takes all that it can
// still leaves room, and each further one leaves some of that.
package budget

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Kind says what bytes are held for.
type Kind int

const (
	Request  Kind = iota // from a caller, until it is answered
	Upstream             // from a server, while it is being read
	Result               // until its caller has read it
	Notice               // notifications that wait for their reader
	Stored               // kept between requests, until it expires
	kinds
)

// shareOfFree is how much a caller may hold in all, as a multiple of what stays free, when it asks
// for more of a kind. A result gets most, because to refuse it wastes work that has been done.
var shareOfFree = [kinds]float64{Request: 1, Upstream: 1, Result: 4, Notice: 1, Stored: 0.5}

const (
	// Small is the size up to which a message is not counted. The limit on calls bounds those.
	Small = 16 << 10

	// smallStored is the same for what is stored, of which there can be many more.
	smallStored = 1 << 10

	// A caller is modest in a kind while it holds no more than this part of the budget in it.
	modestPart = 16

	// waitingResultBytes is the largest result that may wait for room.
	waitingResultBytes = 2 << 20

	// patience is how long a [Meter] waits for room.
	patience = 20 * time.Second
)

// LimitName is what a log calls the budget.
const LimitName = "memory for messages"

// ErrFull is why bytes were refused. It is fit for a client.
var ErrFull = mcp.Errorf(mcp.CodeInternal, "the memory for this caller's messages is used up (it follows GOMEMLIMIT or the process's memory limit); "+
	"read the open responses, answer the open questions or send less at once, and try again")

// A Hold is some bytes that are charged to a caller. A nil Hold holds nothing.
type Hold struct {
	caller callerKey
	kind   Kind
	bytes  int // guarded by the ledger's mutex
}

// Take returns a Hold on n bytes, or [ErrFull]. It never waits. For few bytes it returns nil, at no cost.
func Take(ctx context.Context, kind Kind, n int) (*Hold, error) {
	m := Meter{Context: ctx, Kind: kind, NoWait: true}
	err := m.Cover(n)
	return m.Detach(), err
}

// Keep is [Take] for objects that stay in memory after their request has been answered.
func Keep(ctx context.Context, objects ...mcp.Object) (*Hold, error) {
	size := 0
	for _, object := range objects {
		for _, member := range object {
			size += len(member.Name) + len(member.Value)
		}
	}
	return Take(ctx, Stored, size)
}

// Release gives the bytes back. It may be called many times, and from any goroutine.
func (h *Hold) Release() {
	if h != nil {
		process.release(h)
	}
}

// A callerKey is equal when [mcp.Caller.ID] is.
type callerKey struct{ issuer, subject string }

func newHold(ctx context.Context, kind Kind) *Hold {
	caller := mcp.CallerFrom(ctx)
	return &Hold{caller: callerKey{caller.Issuer, caller.Subject}, kind: kind}
}

// A usage is an amount of bytes.
type usage struct {
	total  int
	byKind [kinds]int
}

func (u *usage) add(kind Kind, n int) {
	u.total += n
	u.byKind[kind] += n
}

// An account is what one caller holds.
type account struct {
	usage

	// finishing is the one Hold of each kind that may grow past the caller's share.
	// Without it, messages that are half read could all wait for each other.
	finishing [kinds]*Hold
}

// A waiter wants more bytes for its Hold.
type waiter struct {
	hold    *Hold
	more    int
	granted chan struct{}
}

// A ledger knows who holds what.
type ledger struct {
	mu       sync.Mutex
	used     usage
	accounts map[callerKey]*account
	waiters  []*waiter // oldest first

	waitingResults int // bytes
}

var process = ledger{accounts: map[callerKey]*account{}}

// grow adds bytes to h, and waits for room if it may.
func (l *ledger) grow(ctx context.Context, h *Hold, more int, mayWait bool) error {
	size := Size()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grant(h, more, size) {
		return nil
	}
	if !mayWait {
		return ErrFull
	}
	if h.kind == Result { // It is in memory while it waits. That is worth it only to bridge a burst of ordinary ones.
		if more > waitingResultBytes || l.waitingResults+more > size {
			return ErrFull
		}
		l.waitingResults += more
		defer func() { l.waitingResults -= more }()
	}
	w := &waiter{hold: h, more: more, granted: make(chan struct{})}
	l.waiters = append(l.waiters, w)
	l.mu.Unlock()
	select {
	case <-w.granted:
	case <-ctx.Done():
	case <-time.After(patience):
	}
	l.mu.Lock()
	if i := slices.Index(l.waiters, w); i >= 0 {
		l.waiters = slices.Delete(l.waiters, i, i+1)
		return ErrFull
	}
	return nil
}

// grant adds bytes to h if a budget of this size has room, and reports whether it has.
func (l *ledger) grant(h *Hold, more, size int) bool {
	a := l.accounts[h.caller]
	if a == nil {
		a = &account{}
	}
	free := size - l.used.total - more
	isInReserve := free >= -size/2 // The reserve is half as much again.
	finishing := a.finishing[h.kind]
	switch {
	case h.kind == Stored && l.used.byKind[Stored]+more > size/2: // It stays long, so it must leave room for calls.
		return false
	case float64(a.total+more) <= shareOfFree[h.kind]*float64(free):
	case h.kind == Stored:
		if !isInReserve || a.byKind[Stored] > size/modestPart || a.byKind[Stored]+more > size/3 {
			return false
		}
	case l.used.byKind[h.kind] == h.bytes: // One message passes, however small the budget.
	case isInReserve && a.byKind[h.kind]-h.bytes <= size/modestPart:
	case isInReserve && h.bytes > 0 && (finishing == nil || finishing == h):
		a.finishing[h.kind] = h
	default:
		return false
	}
	l.accounts[h.caller] = a
	l.used.add(h.kind, more)
	a.add(h.kind, more)
	h.bytes += more
	return true
}

func (l *ledger) release(h *Hold) {
	size := Size()
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.bytes == 0 {
		return
	}
	a := l.accounts[h.caller]
	l.used.add(h.kind, -h.bytes)
	a.add(h.kind, -h.bytes)
	h.bytes = 0
	if a.finishing[h.kind] == h {
		a.finishing[h.kind] = nil
	}
	if a.total == 0 {
		delete(l.accounts, h.caller)
	}
	l.waiters = slices.DeleteFunc(l.waiters, func(w *waiter) bool {
		if !l.grant(w.hold, w.more, size) {
			return false
		}
		close(w.granted)
		return true
	})
}
