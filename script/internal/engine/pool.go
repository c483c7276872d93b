package engine

import (
	"sync"
	"time"
)

// spareTime is how long a spare worker waits for a script.
const spareTime = 5 * time.Minute

// A pool hands out fresh workers, and keeps one ready so that a script need not wait for a process to start.
type pool struct {
	limits Limits // of every worker

	mu      sync.Mutex
	closed  bool
	spare   *worker
	expiry  *time.Timer // of the spare
	filling bool        // a spare is being started
	busy    map[*worker]struct{}
	pending sync.WaitGroup // workers that are starting, or not yet gone
}

// take returns a worker that has run nothing. Pass it to discard afterwards.
func (p *pool) take() (*worker, error) {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, ErrClosed
	}
	w := p.takeSpare()
	if w == nil {
		p.pending.Add(1)
	}
	p.mu.Unlock()

	if w != nil && !w.ping() { // Something killed it while it waited.
		p.pending.Add(1)
		p.stop(w)
		w = nil
	}
	if w == nil {
		var err error
		if w, err = startWorker(p.limits); err != nil {
			p.pending.Done()
			return nil, err
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		p.stop(w)
		return nil, ErrClosed
	}
	if p.busy == nil {
		p.busy = map[*worker]struct{}{}
	}
	p.busy[w] = struct{}{}
	if p.spare == nil && !p.filling {
		p.filling = true
		p.pending.Add(1)
		go p.fill()
	}
	return w, nil
}

// takeSpare needs mu, and may return nil.
func (p *pool) takeSpare() *worker {
	w := p.spare
	if w != nil {
		p.spare = nil
		p.expiry.Stop()
	}
	return w
}

func (p *pool) fill() {
	w, err := startWorker(p.limits)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.filling = false
	switch {
	case err != nil: // The next script tries again, and reports it.
		p.pending.Done()
	case p.closed:
		p.stop(w)
	default:
		p.spare = w
		p.expiry = time.AfterFunc(spareTime, func() { p.expire(w) })
	}
}

func (p *pool) expire(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spare == w {
		p.stop(p.takeSpare())
	}
}

func (p *pool) discard(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.busy[w]; ok { // Else close has stopped it.
		delete(p.busy, w)
		p.stop(w)
	}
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
	if w := p.takeSpare(); w != nil {
		p.stop(w)
	}
	for w := range p.busy {
		p.stop(w)
	}
	clear(p.busy)
	p.mu.Unlock()
	p.pending.Wait()
}
