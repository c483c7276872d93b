package stdio

import (
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
)

const (
	slowWork  = 100 * time.Microsecond // longer work is worth a goroutine of its own
	watchTime = 500 * time.Microsecond // how often the reading goroutine is checked on
	waryCalls = 8                      // after two slow calls within this many, this many more are expected to be slow

	callStackBytes = 6 << 10 // with the frames below it, this makes a stack of 8 KiB
)

// A relay lets the reading goroutine run quick calls itself, since waking
// another costs more than most calls do. If a call turns out slow, a timer hands
// the reading on to a new goroutine, so that nothing else waits for it.
//
// A subscription stays open but does next to no work, so it is not counted among the slow calls.
type relay struct {
	read  func()
	epoch time.Time
	timer *time.Timer
	procs int

	heldSince atomic.Int64 // when the reading goroutine began its work; zero while it reads
	inListen  atomic.Bool  // that work is a subscription
	active    atomic.Bool  // it has worked since the last check
	watching  atomic.Bool  // the timer is set
	stuck     atomic.Int32 // calls that lost the reading, and still run
	apart     atomic.Int32 // calls that got their own goroutine from the start, and still run
	listening atomic.Int32 // subscriptions that are open on goroutines of their own
	suspect   atomic.Int32 // how many more calls would be close to the last slow one
	wary      atomic.Int32 // how many more calls are expected to be slow
}

func newRelay(read func()) *relay {
	r := &relay{read: read, epoch: time.Now().Add(-time.Nanosecond), procs: runtime.GOMAXPROCS(0)}
	r.timer = time.AfterFunc(time.Hour, r.check)
	r.timer.Stop()
	return r
}

// expectsSlowWork reports whether the next call should get its own goroutine from the start.
func (r *relay) expectsSlowWork(isListen bool) bool {
	return countDown(&r.wary) || r.stuck.Load() > 0 || isListen && r.listening.Load() > 0
}

// counter returns where work that has left the reading goroutine is counted, given where a call would be.
func (r *relay) counter(calls *atomic.Int32, isListen bool) *atomic.Int32 {
	if isListen {
		return &r.listening
	}
	return calls
}

// isAlone reports whether the reading goroutine can keep its processor
// while it waits: no call runs, and there is another processor for all else.
func (r *relay) isAlone() bool {
	return r.procs > 1 && r.stuck.Load() == 0 && r.apart.Load() == 0
}

// measure runs work, which began just now, and remembers if it was slow. One slow call alone
// predicts nothing, since the collector or the kernel can hold up any call.
func (r *relay) measure(work era.Work, began time.Duration) *jsonrpc.Message {
	reply := work()
	if r.now()-began <= slowWork {
		countDown(&r.suspect)
	} else if r.suspect.Swap(waryCalls) > 0 {
		r.wary.Store(waryCalls)
	}
	return reply
}

// countDown takes one from a counter that is above zero, and reports whether it did.
func countDown(counter *atomic.Int32) bool {
	return counter.Load() > 0 && counter.Add(-1) >= 0
}

// growStack gives a new goroutine the stack that a call needs. Growing it in
// steps, from deep in the call, would move many frames and cost more than a quick call does.
//
//go:noinline
func growStack() {
	var frame [callStackBytes]byte
	runtime.KeepAlive(&frame)
}

// hold runs f on the reading goroutine, and reports whether that still is the reading goroutine.
// It tells f the time, since reading the clock takes 2% of a small call.
func (r *relay) hold(isListen bool, f func(now time.Duration)) bool {
	now := r.now()
	since := int64(now)
	r.inListen.Store(isListen)
	r.heldSince.Store(since)
	r.active.Store(true)
	r.watch()
	f(now)
	if r.heldSince.CompareAndSwap(since, 0) {
		return true
	}
	r.counter(&r.stuck, isListen).Add(-1)
	return false
}

// rouse is called after a wait for input. The thread that woke for the input was
// the one that watched the timers, and the runtime finds another only when there
// is a goroutine to run. Without one, a call that keeps its thread busy would never be checked on.
func (r *relay) rouse(in io.Reader) {
	if l, ok := in.(lingerer); !ok || l.hasParked() {
		go func() {}()
	}
}

// A lingerer is an input that can wait on its own thread, so that another goes on watching the timers.
type lingerer interface {
	// hasParked reports whether it has waited the usual way since it was last asked.
	hasParked() bool
}

func (r *relay) watch() {
	if !r.watching.Load() && r.watching.CompareAndSwap(false, true) {
		r.timer.Reset(watchTime)
	}
}

// check runs on the timer's own goroutine, which becomes the reading one if that is stuck.
func (r *relay) check() {
	r.watching.Store(false)
	since := r.heldSince.Load()
	isListen := r.inListen.Load() // It is of the same work as since, if the swap below succeeds.
	if since != 0 && r.now()-time.Duration(since) > slowWork && r.heldSince.CompareAndSwap(since, 0) {
		r.counter(&r.stuck, isListen).Add(1)
		r.read()
	} else if r.active.Swap(false) || since != 0 {
		r.watch()
	}
}

func (r *relay) now() time.Duration { return time.Since(r.epoch) }
