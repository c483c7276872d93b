// Package pin keeps what a server shows a model from changing unseen.
//
// A server's tools, prompts, resource templates, instructions, skills and pages are pinned on
// first use. From then on the pinned definitions are served. What is new, and any call
// that a change would break, is withheld until a person approves a [Review].
// A server that shows each caller something else is pinned for each: see [Options].
package pin

import (
	"bytes"
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/store"
)

// A Lock holds the pins of many servers. Set its fields before its first use; its methods are safe for concurrent use.
type Lock struct {
	// Frozen pins nothing on first use, so all of a server that has no pins is withheld.
	// A new caller of a server with [Options.PerCaller] gets only what has been approved.
	Frozen bool

	// Patient is for a first use that no host waits for. It restarts a legacy server to list it
	// for clients with and without pages, even if the server shows no sign of being an App.
	Patient bool

	// Command is what a refusal says to run, before the server's name; "toolbus approve".
	Command string

	// Logger hears of what is withheld, and of pins that could not be saved. Nil means [slog.Default].
	Logger *slog.Logger

	// Sightings, if set, keeps for a day what servers in use offer without approval. A [Lock.Review] on the
	// same store and file then also shows what a server offers only after some call, or only to some callers.
	Sightings store.Store

	// Callers keeps the pins of servers with [Options.PerCaller], and what is approved for them,
	// by the server's name. Nil means memory. A caller's pins last 90 days after their last use.
	Callers store.Index

	path    string                  // absolute; empty if there is no file
	servers atomic.Pointer[records] // in force

	mu      sync.Mutex // guards the fields below it, and changes of servers
	storage storage
	changed map[string]bool // by other writers, since the last Reload

	unsavedParts map[string][]firstUse // what [Lock.extend] could not save, by server

	redactions redactions

	queue   sync.Mutex
	unsaved records // first pins that storage does not have yet

	callersInMemory store.Memory
	approvalsSeen   sync.Map // the stamp of each server's approvals, for PollCallers
}

// A firstUse returns the pins to add for a part of a server. It gets the server's
// latest pins, and returns nil if that part has some, so it gives way to another writer.
type firstUse func(*record) []Change

// A storage is where pins are kept and shared. A Lock makes one call at a time.
type storage interface {
	load() (records, error)

	// update replaces the records by what change makes of them, while it keeps
	// other writers out, and returns the outcome. Change must not alter its argument.
	update(change func(records) records) (records, error)
}

// memory is the storage of a Lock that has no file.
type memory struct{ records records }

func (m *memory) load() (records, error) { return m.records, nil }

func (m *memory) update(change func(records) records) (records, error) {
	m.records = change(m.records)
	return m.records, nil
}

// Open reads a lock file. A missing one holds no pins, and is made when there are some.
// One that is damaged, or from a newer version, is an error. If path is "", pins are kept in memory only.
func Open(path string) (*Lock, error) {
	l := &Lock{storage: &memory{}, changed: map[string]bool{}, unsavedParts: map[string][]firstUse{}, unsaved: records{}}
	if path != "" {
		abs, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		l.path, l.storage = abs, &file{path: path}
	}
	stored, err := l.storage.load()
	if err != nil {
		return nil, err
	}
	l.servers.Store(&stored)
	return l, nil
}

// Reload takes in what others have written, and returns the servers whose pins they
// changed since the last Reload. After an error the pins stay as they were.
func (l *Lock) Reload() (changedServers []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stored, err := l.storage.load()
	if err != nil {
		return nil, err
	}
	l.adopt(stored, nil)
	l.saveFirstPins() // The file may just have been mended. A failure was logged on first use.
	changedServers = slices.Sorted(maps.Keys(l.changed))
	clear(l.changed)
	return changedServers, nil
}

// catchUp takes in what others have written to the lock file, and reports whether a server's pins changed.
// The next Reload still names those servers, and reports any error.
func (l *Lock) catchUp(server string) bool {
	if l.isShared() { // A ledger announces its changes.
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.record(server)
	if stored, err := l.storage.load(); err == nil {
		l.adopt(stored, nil)
	}
	return l.record(server) != before
}

func (l *Lock) logger() *slog.Logger { return cmp.Or(l.Logger, slog.Default()) }

// record returns the pins of a server, or nil if it has not been seen.
func (l *Lock) record(server string) *record { return (*l.servers.Load())[server] }

// adopt puts stored records in force. Ours are those that this Lock brought, which are no news.
//
// A server that has gone from storage keeps its pins here: were they forgotten, a
// file that is missing for a moment would have the server trusted as it is now.
func (l *Lock) adopt(stored, ours records) {
	old, next := *l.servers.Load(), records{}
	for name, r := range old {
		if !l.Frozen {
			next[name] = r
		} else if stored[name] == nil {
			l.changed[name] = true
		}
	}
	for name, r := range stored {
		r = l.withUnsavedParts(name, r)
		if was := old[name]; was != nil && bytes.Equal(was.text, r.text) {
			r = was
		} else if r != ours[name] {
			l.changed[name] = true
		}
		next[name] = r
	}
	l.servers.Store(&next)
}

// pinOnFirstUse pins a server unless another writer was first. Servers that
// arrive during a write share the next one. Pins that cannot be saved still hold in this process,
// unless it is one of several replicas: another may have seen the server as it was before.
func (l *Lock) pinOnFirstUse(server string, r *record) error {
	l.queue.Lock()
	if l.unsaved[server] == nil {
		l.unsaved[server] = r
	}
	l.queue.Unlock()

	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.saveFirstPins()
	if l.record(server) == nil {
		if !l.changed[server] { // Callers see the error, and the cause may hold an address.
			l.logger().Warn("could not reach the replicas' pins", "server", server, "error", err)
		}
		l.changed[server] = true // The next Reload has it listed again.
		return errors.New("the server has no pins here yet, and those of the replicas are out of reach")
	} else if err != nil && !l.isShared() {
		l.logger().Error(unsavedPins, "server", server, "error", err)
	}
	return nil
}

// extend pins the first use of a part of a server. Pins that cannot be saved hold as those of pinOnFirstUse do.
func (l *Lock) extend(server string, part firstUse) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ours := records{}
	extended := func(stored records) records {
		before := l.withUnsavedParts(server, cmp.Or(stored[server], l.record(server)))
		if changes := part(before); changes != nil {
			ours[server] = before.after(changes)
			return stored.with(ours)
		}
		return stored
	}
	stored, err := l.storage.update(extended)
	if err != nil && l.isShared() {
		l.logger().Warn("could not reach the replicas' pins", "server", server, "error", err)
		return errors.New("this has no pin here yet, and those of the replicas are out of reach")
	} else if err != nil {
		l.logger().Error(unsavedPins, "server", server, "error", err)
		stored = extended(*l.servers.Load())
		l.unsavedParts[server] = append(l.unsavedParts[server], part)
	}
	l.adopt(stored, ours)
	return nil
}

// withUnsavedParts returns a server's stored pins with those that could not be saved.
// Without them, each reading of the lock file would bring a new first use.
func (l *Lock) withUnsavedParts(server string, r *record) *record {
	for _, part := range l.unsavedParts[server] {
		if changes := part(r); changes != nil {
			r = r.after(changes)
		}
	}
	return r
}

const unsavedPins = "could not save pins: they hold until this process ends, and a change after that would go unnoticed"

func (l *Lock) saveFirstPins() error {
	l.queue.Lock()
	batch := maps.Clone(l.unsaved)
	l.queue.Unlock()
	if len(batch) == 0 {
		return nil
	}
	firsts := maps.Clone(batch)
	for name := range firsts {
		firsts[name] = cmp.Or(l.record(name), batch[name])
	}
	stored, err := l.storage.update(func(stored records) records { return firsts.with(stored) })
	if err == nil {
		l.adopt(stored, firsts)
	} else if !l.isShared() {
		l.adopt(firsts.with(*l.servers.Load()), firsts)
		return err
	}
	l.queue.Lock()
	defer l.queue.Unlock()
	maps.DeleteFunc(l.unsaved, func(name string, _ *record) bool { return batch[name] != nil })
	return err
}
