// Package stored keeps large results in memory for their callers, within the byte budget.
package stored

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/share"
)

// Life is how long a result is kept after it was stored or last read.
const Life = time.Hour

// Results may have these parts of the budget. They are well below what the budget
// would grant, so that room stays for calls, and for the questions and tasks that cannot make way.
const (
	totalPart  = 4
	callerPart = 8
)

// Results holds texts by their handles. The zero value is empty, and its methods are safe for concurrent use.
type Results struct {
	mu       sync.Mutex
	byHandle map[string]*entry
	owners   map[share.Caller]*owner
	bytes    int
	isClosed bool
}

// An owner is a caller who has results.
type owner struct {
	caller  share.Caller
	entries list.List // the least recently used first
	bytes   int
}

// An entry is the parts of one result, which come and go together.
type entry struct {
	texts  map[string]string // by handle
	bytes  int
	owner  *owner
	place  *list.Element
	hold   *budget.Hold
	expiry *time.Timer
}

// Put keeps texts under their handles for the caller in ctx, and reports whether there was room for them all.
// It makes room by dropping that caller's least recently used results, or those of a caller who has more.
func (r *Results) Put(ctx context.Context, texts map[string]string) bool {
	e := &entry{texts: texts}
	for _, text := range texts {
		e.bytes += len(text)
	}
	caller := share.CallerFrom(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isClosed || !r.makeRoom(caller, e.bytes) || !r.charge(ctx, caller, e) {
		return false
	}
	if r.byHandle == nil {
		r.byHandle = map[string]*entry{}
		r.owners = map[share.Caller]*owner{}
	}
	if r.owners[caller] == nil {
		r.owners[caller] = &owner{caller: caller}
	}
	e.owner = r.owners[caller]
	e.place = e.owner.entries.PushBack(e)
	e.owner.bytes += e.bytes
	r.bytes += e.bytes
	for handle := range texts {
		r.byHandle[handle] = e
	}
	e.expiry = time.AfterFunc(Life, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.drop(e)
	})
	return true
}

// makeRoom drops results until n more bytes fit in the caller's part and in the total.
func (r *Results) makeRoom(caller share.Caller, n int) bool {
	size := budget.Size()
	if n > size/callerPart {
		return false
	}
	for r.owners[caller] != nil && r.owners[caller].bytes+n > size/callerPart {
		r.dropOldest(r.owners[caller])
	}
	for r.bytes+n > size/totalPart {
		largest := r.owners[caller]
		most := n
		if largest != nil {
			most += largest.bytes
		}
		for _, other := range r.owners {
			if other.bytes > most {
				largest = other
				most = other.bytes
			}
		}
		if largest == nil {
			return false
		}
		r.dropOldest(largest)
	}
	return true
}

// charge takes an entry's bytes from the budget. If that is busy, the caller trades about as many of its old ones for them.
func (r *Results) charge(ctx context.Context, caller share.Caller, e *entry) bool {
	for freed := 0; ; freed += r.dropOldest(r.owners[caller]) {
		var err error
		if e.hold, err = budget.Take(ctx, budget.Stored, e.bytes); err == nil {
			return true
		}
		if o := r.owners[caller]; o == nil || freed >= e.bytes || freed+o.bytes < e.bytes {
			return false
		}
	}
}

// Get returns a text that the caller in ctx has stored, and renews its [Life].
func (r *Results) Get(ctx context.Context, handle string) (string, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.byHandle[handle]
	if e == nil || e.owner.caller != share.CallerFrom(ctx) {
		return "", false
	}
	e.expiry.Reset(Life)
	e.owner.entries.MoveToBack(e.place)
	return e.texts[handle], true
}

// Close drops every result, and takes no more.
func (r *Results) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isClosed = true
	for _, e := range r.byHandle {
		r.drop(e)
	}
}

func (r *Results) dropOldest(o *owner) (bytes int) {
	e := o.entries.Front().Value.(*entry)
	r.drop(e)
	return e.bytes
}

// drop may be called again for an entry, by a timer that had already fired.
func (r *Results) drop(e *entry) {
	if e.place == nil {
		return
	}
	e.expiry.Stop()
	e.hold.Release()
	e.owner.entries.Remove(e.place)
	e.place = nil
	e.owner.bytes -= e.bytes
	r.bytes -= e.bytes
	if e.owner.entries.Len() == 0 {
		delete(r.owners, e.owner.caller)
	}
	for handle := range e.texts {
		delete(r.byHandle, handle)
	}
}
