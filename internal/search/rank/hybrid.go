package rank

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	firstWait    = 3 * time.Second // for the tools' vectors, from the first search on
	queryTimeout = 3 * time.Second

	lexicalNotice = "tool search matches words alone for now"
)

// An Embedder turns each text into a vector. It is called concurrently, and
// must return when ctx ends.
type Embedder interface {
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// A Hybrid ranks by words and by meaning together, and by words alone while
// its Embedder fails. It is safe for concurrent use.
type Hybrid struct {
	index    *Index
	embedder Embedder
	logger   *slog.Logger

	table    atomic.Pointer[table] // nil until every tool has its vector
	patience func() time.Time      // until when a search waits for the table
	pending  sync.Once             // logs that the wait was in vain
	tried    chan struct{}         // closed once the first attempt at the table has ended
	recheck  chan struct{}         // asks whether the model's vectors changed size
	stop     context.CancelFunc
	stopped  chan struct{}

	mu       sync.Mutex
	fetchErr error // of the last attempt at the table
	lexical  bool  // the log says that search is by words alone
	backoff  backoff
	retryAt  time.Time // no query is embedded before
}

// NewHybrid adds meaning to x, the index of docs, which must not change. It
// returns at once, and gets the vectors in the background until Close.
//
// Vectors are kept in cacheDir, unless it is empty, under modelKey, which names
// the endpoint and the model. The logger may be nil.
func NewHybrid(x *Index, docs []Doc, e Embedder, cacheDir, modelKey string, logger *slog.Logger) *Hybrid {
	ctx, stop := context.WithCancel(context.Background())
	h := &Hybrid{
		index:    x,
		embedder: e,
		logger:   cmp.Or(logger, slog.New(slog.DiscardHandler)),
		patience: sync.OnceValue(func() time.Time { return time.Now().Add(firstWait) }),
		tried:    make(chan struct{}),
		recheck:  make(chan struct{}, 1),
		stop:     stop,
		stopped:  make(chan struct{}),
	}
	go h.maintain(ctx, docs, newVectorCache(cacheDir, modelKey))
	return h
}

// Wait returns nil once the tools have their vectors, or else why the last
// attempt to get them failed. Attempts go on either way.
func (h *Hybrid) Wait(ctx context.Context) error {
	select {
	case <-h.tried:
	case <-ctx.Done():
		return ctx.Err()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.fetchErr
}

// Close stops the background work, and caches the vectors that have arrived.
// Search still answers afterwards.
func (h *Hybrid) Close() {
	h.stop()
	<-h.stopped
}

// Search returns up to limit hits, best first. With vectors there is always a
// nearest tool, so even a query that shares no word with any has hits.
func (h *Hybrid) Search(ctx context.Context, query string, limit int) []Hit {
	parts := queryParts(query)
	if len(parts) == 0 || limit <= 0 {
		return nil
	}
	if t := h.awaitTable(ctx); t != nil && len(t.vectors) > 0 {
		if vectors := h.embedQuery(ctx, parts, t.size); vectors != nil {
			return fuse(h.index, t, query, vectors, limit)
		}
	}
	return h.index.Search(query, limit)
}

func (h *Hybrid) awaitTable(ctx context.Context) *table {
	select {
	case <-h.tried:
		return h.table.Load()
	default:
	}
	select {
	case <-h.tried:
	case <-ctx.Done():
	case <-time.After(time.Until(h.patience())):
		h.pending.Do(func() { h.logger.Info(lexicalNotice, "reason", "the tools' vectors are on their way") })
	}
	return h.table.Load()
}

// embedQuery returns nil if the endpoint fails, or is being left to recover.
func (h *Hybrid) embedQuery(ctx context.Context, parts []string, size int) []vector {
	if !h.mayAsk() {
		return nil
	}
	vectors, err := embed(ctx, h.embedder, parts, queryTimeout)
	if err == nil && len(vectors[0].values) != size {
		err = sizeError(len(vectors[0].values), size)
		select {
		case h.recheck <- struct{}{}:
		default:
		}
	}
	if err != nil {
		if ctx.Err() == nil { // A caller who gives up says nothing of the endpoint.
			h.queryFailed(err)
		}
		return nil
	}
	h.querySucceeded()
	return vectors
}

// mayAsk lets one search at a time try an endpoint that has failed.
func (h *Hybrid) mayAsk() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Now().Before(h.retryAt) {
		return false
	}
	if h.backoff > 0 {
		h.retryAt = time.Now().Add(queryTimeout)
	}
	return true
}

func (h *Hybrid) queryFailed(err error) {
	h.fallBack(err)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retryAt = time.Now().Add(h.backoff.next())
}

func (h *Hybrid) querySucceeded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lexical {
		h.logger.Info("tool search uses embeddings again")
	}
	h.lexical, h.backoff, h.retryAt = false, 0, time.Time{}
}

// fallBack logs the start of an outage.
func (h *Hybrid) fallBack(reason error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.lexical {
		h.logger.Warn(lexicalNotice, "error", reason)
	}
	h.lexical = true
}

// A backoff is the last pause after a failure.
type backoff time.Duration

func (b *backoff) next() time.Duration {
	pause := min(max(2*time.Duration(*b), 2*time.Second), time.Minute)
	*b = backoff(pause)
	return pause
}

// embed gets one sound vector for each text, all of one size.
func embed(ctx context.Context, e Embedder, texts []string, timeout time.Duration) ([]vector, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	raw, err := e.Embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	if len(raw) != len(texts) {
		return nil, fmt.Errorf("the embeddings endpoint gave %d vectors for %d texts", len(raw), len(texts))
	}
	vectors := make([]vector, len(raw))
	for i, values := range raw {
		if len(values) != len(raw[0]) {
			return nil, sizeError(len(values), len(raw[0]))
		}
		if vectors[i], err = quantize(values); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

func sizeError(got, want int) error {
	return fmt.Errorf("the embeddings endpoint gave a vector of %d numbers after one of %d", got, want)
}
