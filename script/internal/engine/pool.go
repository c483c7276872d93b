package engine

import (
	"slices"
	"sync"
	"time"
)

const (
	idleTime = 5 * time.Minute // how long a worker waits for a script
	maxIdle  = 4               // workers that wait for their owners, beside the spare
)

// A pool keeps workers ready, so that a script need not wait for a process to start:
// one spare, which has run nothing, and a few that serve only the owner of their last script.
type pool struct {
	limits Limits // of every worker

	mu      sync.Mutex
	closed  bool
	wasUsed bool          // The first script starts no spare, since a command runs only one.
	idle    []*idleWorker // the oldest first
	filling bool          // a spare is being started
	busy    map[*worker]struct{}
	pending sync.WaitGroup // workers that are starting, or not yet gone
}

type idleWorker struct {
	*worker
	owner  any // nil for the spare
	expiry *time.Timer
}

// take returns a worker of that owner's, or else one that has run nothing. Pass it to keep or discard afterwards.
func (p *pool) take(owner any) (w *worker, isNew bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, false, ErrClosed
	}
	if i := p.find(owner); i >= 0 {
		w = p.remove(i)
	} else if i := p.find(nil); i >= 0 {
		w = p.remove(i)
	} else {
		isNew = true
		if w, err = p.start(); err != nil {
			return nil, false, err
		}
	}
	p.busy[w] = struct{}{}
	if p.wasUsed && p.find(nil) < 0 && !p.filling {
		p.filling = true
		go p.fill()
	}
	p.wasUsed = true
	return w, isNew, nil
}

// start needs mu, and lets go of it while the process starts.
func (p *pool) start() (*worker, error) {
	if p.closed {
		return nil, ErrClosed
	}
	p.pending.Add(1)
	p.mu.Unlock()
	w, err := startWorker(p.limits)
	p.mu.Lock()
	switch {
	case err != nil:
		p.pending.Done()
		return nil, err
	case p.closed:
		p.stop(w)
		return nil, ErrClosed
	}
	return w, nil
}

func (p *pool) fill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w, err := p.start(); err == nil { // Else the next script tries again, and reports it.
		p.add(w, nil)
	}
	p.filling = false
}

// keep lets a worker wait for its owner's next script. Past maxIdle, the one that has waited longest ends.
func (p *pool) keep(w *worker, owner any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	delete(p.busy, w)
	p.add(w, owner)
	owned := len(p.idle)
	if p.find(nil) >= 0 {
		owned--
	}
	if owned > maxIdle {
		p.stop(p.remove(slices.IndexFunc(p.idle, func(w *idleWorker) bool { return w.owner != nil })))
	}
}

func (p *pool) discard(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed { // Else close has stopped it.
		delete(p.busy, w)
		p.stop(w)
	}
}

// find needs mu. It returns the index of an idle worker of that owner's, or -1.
func (p *pool) find(owner any) int {
	return slices.IndexFunc(p.idle, func(w *idleWorker) bool { return w.owner == owner })
}

// add needs mu.
func (p *pool) add(w *worker, owner any) {
	idle := &idleWorker{worker: w, owner: owner}
	idle.expiry = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, idle); i >= 0 {
			p.stop(p.remove(i))
		}
	})
	p.idle = append(p.idle, idle)
}

// remove needs mu.
func (p *pool) remove(i int) *worker {
	idle := p.idle[i]
	idle.expiry.Stop()
	p.idle = slices.Delete(p.idle, i, i+1)
	return idle.worker
}

// stop ends a worker in the background.
func (p *pool) stop(w *worker) {
	go func() {
		defer p.pending.Done()
		w.stop()
	}()
}

func (p *pool) isClosed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	for len(p.idle) > 0 {
		p.stop(p.remove(0))
	}
	for w := range p.busy {
		p.stop(w)
	}
	clear(p.busy)
	p.mu.Unlock()
	p.pending.Wait()
}
