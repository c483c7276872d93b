package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/internal/share"
)

// entryOverhead is what an entry costs beside its key and value.
const entryOverhead = 128

// Memory is an [Index] in this process's memory. The zero value is ready for use.
type Memory struct {
	// MaxBytes bounds the size of all entries; zero means 256 MiB. Put never evicts a live entry.
	//
	// An entry belongs to the caller in the context that last wrote it. One caller can fill MaxBytes but cannot
	// keep others out: past it, each other caller can still hold a sixteenth of it, up to twice MaxBytes in all.
	MaxBytes int

	mu      sync.Mutex
	entries map[string]*entry
	size    int
	byOwner share.Tally[share.Caller] // in bytes
}

type entry struct {
	value  []byte
	owner  share.Caller
	expiry *time.Timer
}

// Put implements [Store].
func (m *Memory) Put(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.put(ctx, key, value, ttl)
}

// Swap implements [Index].
func (m *Memory) Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if current, _ := m.get(key); !bytes.Equal(current, old) {
		return false, nil
	}
	if len(next) == 0 {
		m.remove(key)
		return true, nil
	}
	err := m.put(ctx, key, next, ttl)
	return err == nil, err
}

func (m *Memory) put(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	owner := share.CallerFrom(ctx)
	size := cost(key, value)
	growth := size
	held := m.byOwner[owner] + size
	if old, ok := m.entries[key]; ok {
		growth -= cost(key, old.value)
		if old.owner == owner {
			held -= cost(key, old.value)
		}
	}
	// Even a full store takes a change that needs no more room, such as a task's failure.
	if limit := cmp.Or(m.MaxBytes, 256<<20); growth > 0 && !share.Fits(held, m.size+growth, limit) {
		return fmt.Errorf("%w: it holds %d bytes%s", ErrFull, limit, setting.Hint("Memory.MaxBytes"))
	}
	m.remove(key)
	if m.entries == nil {
		m.entries = map[string]*entry{}
	}
	e := &entry{value: value, owner: owner}
	e.expiry = time.AfterFunc(ttl, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.entries[key] == e {
			m.remove(key)
		}
	})
	m.entries[key] = e
	m.size += size
	m.byOwner.Add(owner, size)
	return nil
}

// Get implements [Store].
func (m *Memory) Get(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.get(key)
}

// Take implements [Store].
func (m *Memory) Take(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.remove(key)
	return m.get(key)
}

// Keys implements [Index].
func (m *Memory) Keys(_ context.Context, prefix string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var keys []string
	for key := range m.entries {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

func (m *Memory) get(key string) ([]byte, error) {
	if e, ok := m.entries[key]; ok {
		return e.value, nil
	}
	return nil, ErrNotFound
}

func (m *Memory) remove(key string) {
	if e, ok := m.entries[key]; ok {
		e.expiry.Stop()
		m.size -= cost(key, e.value)
		m.byOwner.Add(e.owner, -cost(key, e.value))
		delete(m.entries, key)
	}
}

func cost(key string, value []byte) int {
	return len(key) + len(value) + entryOverhead
}
