package rank

import (
	"context"
	"slices"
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
	size    int // of the known vectors
	oddSize int // of the last batch, if that differed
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
		vectors, err := embed(ctx, f.hybrid.embedder, batch, batchTimeout)
		if err == nil {
			err = f.adoptSize(len(vectors[0].values))
		}
		if err != nil {
			return err
		}
		for i, text := range batch {
			f.known[keyOf(text)] = vectors[i]
		}
		f.unsaved = true
		if time.Since(saved) > saveInterval {
			f.save()
			saved = time.Now()
		}
	}
	return nil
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
		vectors[i] = f.known[key]
	}
	return newTable(vectors, f.size)
}
