package rank

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	batchSize    = 32          // the default limit of Text Embeddings Inference
	batchTimeout = time.Minute // a local model may have to be loaded
	saveInterval = 15 * time.Second
)

// maintain builds the table, trying again for as long as it takes, and builds
// it anew if the model behind the name is replaced by one of another size.
func (h *Hybrid) maintain(ctx context.Context, docs []Doc, cache vectorCache) {
	defer close(h.stopped)
	tried := sync.OnceFunc(func() { close(h.tried) })
	f := newFetcher(h, docs, cache)
	var pause backoff
	for {
		err := f.fill(ctx)
		if err == nil {
			h.table.Store(f.table())
		} else if ctx.Err() == nil {
			h.fallBack(err)
		}
		h.mu.Lock()
		h.fetchErr = err
		h.mu.Unlock()
		f.save()
		tried()

		var retry <-chan time.Time
		recheck := h.recheck
		if err != nil {
			retry, recheck = time.After(pause.next()), nil
		} else if len(f.missing()) > 0 { // A rejection may have been a rate limit.
			retry = time.After(pause.next())
		} else {
			pause = 0
		}
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-recheck:
			delete(f.known, f.keys[0]) // Its next vector shows the model's size.
		}
	}
}

// A fetcher collects the vectors of a list of texts.
type fetcher struct {
	hybrid  *Hybrid
	cache   vectorCache
	texts   []string
	keys    []textKey // by text
	known   map[textKey]vector
	neutral vector // stands in for each text that the endpoint rejects; never cached
	size    int    // of the known vectors
	oddSize int    // of the last batch, if that differed
	unsaved bool
}

func newFetcher(h *Hybrid, docs []Doc, cache vectorCache) *fetcher {
	f := &fetcher{hybrid: h, cache: cache, known: map[textKey]vector{}}
	wanted := map[textKey]bool{}
	for _, d := range docs {
		text := toolText(d)
		key := keyOf(text)
		f.texts, f.keys, wanted[key] = append(f.texts, text), append(f.keys, key), true
	}
	for key, v := range cache.read() {
		if wanted[key] {
			f.known[key], f.size = v, len(v.values)
		}
	}
	return f
}

// fill fetches the vectors that are not known yet.
func (f *fetcher) fill(ctx context.Context) error {
	saved := time.Now()
	for batch := range slices.Chunk(f.missing(), batchSize) {
		if err := f.fetch(ctx, batch); err != nil {
			return err
		}
		if time.Since(saved) > saveInterval {
			f.save()
			saved = time.Now()
		}
	}
	return nil
}

// fetch gets the vectors of a batch. If the endpoint fails on it but takes
// plain texts, halving finds the ones at fault, and those go without.
func (f *fetcher) fetch(ctx context.Context, batch []string) error {
	vectors, err := embed(ctx, f.hybrid.embedder, batch, batchTimeout)
	if err == nil {
		if err := f.adoptSize(len(vectors[0].values)); err != nil {
			return err
		}
		for i, text := range batch {
			f.known[keyOf(text)] = vectors[i]
		}
		f.unsaved = true
		return nil
	}
	if ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	plain, plainErr := embed(ctx, f.hybrid.embedder, []string{"a tool", "another tool"}, queryTimeout)
	if plainErr != nil {
		return err
	}
	if half := len(batch) / 2; half > 0 {
		if err := f.fetch(ctx, batch[:half]); err != nil {
			return err
		}
		return f.fetch(ctx, batch[half:])
	}
	if f.neutral.values == nil {
		name, _, _ := strings.Cut(batch[0], ":")
		f.hybrid.logger.Warn("the embeddings endpoint rejects the text of a tool, so only words find it for now", "first", name, "error", err)
	}
	f.neutral = plain[0]
	return f.adoptSize(len(f.neutral.values))
}

func (f *fetcher) missing() []string {
	var texts []string
	listed := map[textKey]bool{}
	for i, key := range f.keys {
		if _, ok := f.known[key]; !ok && !listed[key] {
			texts, listed[key] = append(texts, f.texts[i]), true
		}
	}
	return texts
}

// adoptSize refuses a batch whose vectors do not fit the known ones. One such
// batch is a glitch. Two in a row are a new model, and the next fill starts over.
func (f *fetcher) adoptSize(size int) error {
	if len(f.known) == 0 || size == f.size {
		f.size, f.oddSize = size, 0
		return nil
	}
	if size == f.oddSize {
		clear(f.known)
		f.hybrid.table.Store(nil)
	}
	f.oddSize = size
	return sizeError(size, f.size)
}

func (f *fetcher) save() {
	if !f.unsaved || len(f.known) == 0 {
		return
	}
	f.unsaved = false
	if err := f.cache.write(f.known, f.size); err != nil {
		f.hybrid.logger.Warn("cannot cache the tools' vectors, so the next start will fetch them again", "error", err)
	}
}

func (f *fetcher) table() *table {
	vectors := make([]vector, len(f.keys))
	for i, key := range f.keys {
		v, ok := f.known[key]
		if !ok {
			v = f.neutral
		}
		vectors[i] = v
	}
	return newTable(vectors, f.size)
}
