package async

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// How much may wait before older notifications make room. Change notices are counted apart.
var (
	maxOthers  = load{count: 4096, bytes: 8 << 20}
	maxChanges = load{count: 65536, bytes: 64 << 20}
)

// The same, while the budget of bytes has no room.
var (
	scarceOthers  = load{count: maxOthers.count, bytes: budget.Small}
	scarceChanges = load{count: maxChanges.count, bytes: 1 << 20}
)

// coverStep is how much is charged at a time, so that few notifications touch the budget.
const coverStep = 32 << 10

// copyAfter is how many notifications may wait before further ones are copied. Each
// points into the buffer that it was read from, and would keep all of that in memory.
const copyAfter = 16

// A load is an amount of notifications.
type load struct{ count, bytes int }

func (l load) reaches(limit load) bool { return l.count >= limit.count || l.bytes >= limit.bytes }

func (l load) exceedsHalf(limit load) bool { return l.count > limit.count/2 || l.bytes > limit.bytes/2 }

func (l *load) add(n mcp.Notification) {
	l.count++
	l.bytes += sizeOf(n)
}

func (l *load) remove(n mcp.Notification) {
	l.count--
	l.bytes -= sizeOf(n)
}

// A Mailbox is a queue of notifications with one reader, which may be slow.
// Whoever sends never waits, and memory stays bounded.
//
// A change notice only says "read again", so one that is already waiting is not
// queued twice. Past a limit in number or bytes, the older half of that kind is dropped.
type Mailbox struct {
	// Ready receives a value when there is something to take.
	Ready chan struct{}

	mu      sync.Mutex
	queue   []mcp.Notification
	changes map[change]int // where in queue each change notice waits

	changeLoad, otherLoad load

	meter        budget.Meter // covers the queue; without a Context if it is nobody's
	stopWatching func() bool  // if not nil, keeps the end of that Context from releasing the meter
}

// A change is what two notices have in common if the later one says all that the earlier did.
type change struct{ method, subject string }

// NewMailbox returns an empty Mailbox.
func NewMailbox() *Mailbox {
	return &Mailbox{Ready: make(chan struct{}, 1)}
}

// NewMailboxFor returns an empty Mailbox whose backlog is charged to the caller of ctx, until ctx ends.
// When the budget of bytes has no room, it keeps little.
func NewMailboxFor(ctx context.Context) *Mailbox {
	b := NewMailbox()
	b.meter = budget.Meter{Context: ctx, Kind: budget.Notice, NoWait: true}
	return b
}

// Put queues a notification, and never blocks.
func (b *Mailbox) Put(n mcp.Notification) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stayWithin(maxOthers, maxChanges)
	if !b.cover(n) {
		b.stayWithin(scarceOthers, scarceChanges)
		if _, isChange := changeOf(n); !isChange && !b.cover(n) && sizeOf(n) > budget.Small {
			return
		}
	}
	if len(b.queue) >= copyAfter {
		n = clone(n)
	}
	b.add(n)
	select {
	case b.Ready <- struct{}{}:
	default:
	}
}

// stayWithin sheds each kind that has reached its limit. Shedding visits the whole queue, so it must be rare.
func (b *Mailbox) stayWithin(others, changes load) {
	if b.otherLoad.reaches(others) {
		b.shed(false, b.otherLoad, others)
	}
	if b.changeLoad.reaches(changes) {
		b.shed(true, b.changeLoad, changes)
	}
}

// cover charges for the queue with n in it, and reports whether there was room.
func (b *Mailbox) cover(n mcp.Notification) bool {
	size := b.otherLoad.bytes + b.changeLoad.bytes + sizeOf(n)
	if size <= budget.Small || b.meter.Context == nil {
		return true
	}
	if b.stopWatching == nil { // A reader that has gone will not drain the queue.
		b.stopWatching = context.AfterFunc(b.meter.Context, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.meter.Release()
			b.meter.Context = nil
		})
	}
	return b.meter.Cover(size-size%coverStep+coverStep) == nil
}

// Drain passes what is waiting to notify, oldest first. A nil notify discards it.
func (b *Mailbox) Drain(notify func(mcp.Notification)) {
	b.mu.Lock()
	queue := b.take()
	defer b.meter.Detach().Release()
	if b.stopWatching != nil {
		b.stopWatching()
		b.stopWatching = nil
	}
	b.mu.Unlock()
	if notify == nil {
		return
	}
	for _, n := range queue {
		notify(n)
	}
}

// take empties the queue, and returns what it held.
func (b *Mailbox) take() []mcp.Notification {
	queue := b.queue
	b.queue, b.changes = nil, nil
	b.changeLoad, b.otherLoad = load{}, load{}
	return queue
}

func (b *Mailbox) add(n mcp.Notification) {
	c, isChange := changeOf(n)
	if !isChange {
		b.otherLoad.add(n)
		b.queue = append(b.queue, n)
		return
	}
	b.changeLoad.add(n)
	if i, waiting := b.changes[c]; waiting {
		b.changeLoad.remove(b.queue[i])
		b.queue[i] = n
		return
	}
	if b.changes == nil {
		b.changes = map[change]int{}
	}
	b.changes[c] = len(b.queue)
	b.queue = append(b.queue, n)
}

// shed drops the oldest of one kind, until what waits is within half of its limit. The newest stays, whatever its size.
func (b *Mailbox) shed(changes bool, waiting, limit load) {
	for _, n := range b.take() {
		if _, isChange := changeOf(n); isChange == changes && waiting.count > 1 && waiting.exceedsHalf(limit) {
			waiting.remove(n)
		} else {
			b.add(n)
		}
	}
}

func sizeOf(n mcp.Notification) int {
	size := len(n.Method)
	for _, member := range n.Params {
		size += len(member.Name) + len(member.Value)
	}
	return size
}

// clone returns a notification that shares no memory with n.
func clone(n mcp.Notification) mcp.Notification {
	params := slices.Clone(n.Params)
	for i, member := range params {
		params[i] = mcp.Member{Name: strings.Clone(member.Name), Value: bytes.Clone(member.Value)}
	}
	return mcp.Notification{Method: strings.Clone(n.Method), Params: params}
}

func changeOf(n mcp.Notification) (change, bool) {
	switch n.Method {
	case mcp.NotifyToolsChanged, mcp.NotifyPromptsChanged, mcp.NotifyResourcesChanged:
		return change{method: n.Method}, true
	case mcp.NotifyResourceUpdated:
		return change{n.Method, n.Params.Text("uri")}, true
	case mcp.NotifyTask:
		return change{n.Method, n.Params.Text("taskId")}, true
	}
	return change{}, false
}
