package stdio

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	loanTime = time.Millisecond // how often a loan is checked on; an unused one ends at the second check
	runCalls = 16               // how many quick calls in a row earn a loan
)

// A loan lets the caller in a run of quick calls read its own reply, since taking
// it from the reading goroutine wakes a second thread. That goroutine takes the
// reading back as soon as there is anything else to wait for, or the run pauses.
type loan struct {
	pipe *os.File
	in   *lineReader

	turn     sync.Mutex    // held by whoever may use in
	used     atomic.Bool   // A caller has borrowed since the last check.
	recalled chan struct{} // asks the reading goroutine to read again

	// Only the reading goroutine uses these.
	run      int
	lastIdle time.Time
}

// newLoan returns a loan whose turn the reading goroutine holds. The pipe must have deadlines.
func newLoan(pipe *os.File, in *lineReader) *loan {
	l := &loan{pipe: pipe, in: in, recalled: make(chan struct{}, 1)}
	l.turn.Lock()
	return l
}

// offer is called by the reading goroutine after each message. It returns when that must read again.
func (l *loan) offer(isIdle func() bool) {
	select {
	case <-l.recalled: // It is older than what isIdle will say.
	default:
	}
	if !isIdle() || !l.extendRun() {
		return
	}
	l.turn.Unlock()
	l.awaitEnd()
	l.pipe.SetReadDeadline(time.Unix(1, 0)) // Ends a borrower's wait.
	l.turn.Lock()
	l.pipe.SetReadDeadline(time.Time{})
	l.run = 0
}

// extendRun notes that a call has ended, and reports whether the run is long enough.
func (l *loan) extendRun() bool {
	now := time.Now()
	if now.Sub(l.lastIdle) > loanTime {
		l.run = 0
	}
	l.lastIdle = now
	l.run++
	return l.run >= runCalls
}

func (l *loan) awaitEnd() {
	checks := time.NewTicker(loanTime)
	defer checks.Stop()
	for {
		select {
		case <-l.recalled:
			return
		case <-checks.C:
			if !l.used.Swap(false) {
				return
			}
		}
	}
}

// borrow waits for a short line, if the reading is on loan, and passes it to deliver.
// It reports whether it did, with nothing left over.
func (l *loan) borrow(deliver func() bool) bool {
	if !l.turn.TryLock() {
		return false
	}
	defer l.turn.Unlock()
	l.used.Store(true)
	for !l.in.hasLine() && l.in.err == nil && len(l.in.unread) <= chunkBytes/2 { // A longer one may wait for memory.
		l.in.fill()
	}
	if errors.Is(l.in.err, os.ErrDeadlineExceeded) {
		l.in.err = nil
	}
	return l.in.hasLine() && deliver() && len(l.in.unread) == 0
}

// recall ends the loan, if there is one.
func (l *loan) recall() {
	select {
	case l.recalled <- struct{}{}:
	default:
	}
}
