package audit

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// DefaultMaxBytes is the size of a log whose [Options] give none.
const DefaultMaxBytes = 64 << 20

const (
	// delay is how long a record waits for others to share its write, and so what a kill can lose.
	delay = 10 * time.Millisecond
	// maxPending is where callers start to wait for the disk, so that a slow one costs neither memory nor records.
	maxPending = 1 << 20
)

// Options are the settings of a [Log].
type Options struct {
	MaxBytes  int64        // of both files together; 0 means [DefaultMaxBytes]
	Arguments bool         // keep the values of arguments, which may be private
	Logger    *slog.Logger // is told when records cannot be written; nil means [slog.Default]
}

// A Log appends records to a file. It is safe for concurrent use.
type Log struct {
	opts Options

	mu      sync.Mutex
	pending []byte // whole lines; while there are any, a flush is due
	timer   *time.Timer
	closed  bool

	flushing sync.Mutex // is taken before mu, and guards the rest
	files    files
	spare    []byte
	failing  bool
	err      error // the first that lost records
}

// Open returns the log at path, and makes the file and its folder, for their owner only, if they are missing.
// The caller must close it.
func Open(path string, opts Options) (*Log, error) {
	if opts.MaxBytes < 0 {
		return nil, fmt.Errorf("audit log: a size of %d bytes is not possible; 0 gives the default", opts.MaxBytes)
	}
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	l := &Log{opts: opts, files: files{path: resolve(path), size: cmp.Or(opts.MaxBytes, DefaultMaxBytes) / 2}}
	file, err := l.files.open()
	if err != nil {
		return nil, fmt.Errorf("audit log: %w", err)
	}
	return l, file.Close()
}

// KeepsArguments reports whether [Record.Arguments] is written.
func (l *Log) KeepsArguments() bool { return l.opts.Arguments }

// Write adds a record, which goes to the file 10 ms later, or at once if the log is closed.
// A failure to write it is told to the logger, and returned by [Log.Close].
func (l *Log) Write(r Record) {
	if !l.opts.Arguments {
		r.Arguments = nil
	}
	r.bound()

	l.mu.Lock()
	first := len(l.pending) == 0
	l.pending = append(r.appendJSON(l.pending), '\n')
	now := l.closed || len(l.pending) >= maxPending
	if first && !now {
		l.timer = time.AfterFunc(delay, l.flush)
	}
	l.mu.Unlock()
	if now {
		l.flush()
	}
}

func (l *Log) flush() {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.mu.Lock()
	lines := l.pending
	l.pending, l.spare = l.spare[:0], lines
	if l.timer != nil {
		l.timer.Stop()
	}
	l.mu.Unlock()
	if len(lines) == 0 {
		return
	}
	err := l.files.append(lines)
	switch {
	case err != nil && !l.failing:
		l.opts.Logger.Error("calls go on unrecorded until the audit log can be written", "error", err)
	case err == nil && l.failing:
		l.opts.Logger.Warn("the audit log is being written again")
	}
	if l.failing = err != nil; l.failing && l.err == nil {
		l.err = fmt.Errorf("the audit log lacks some calls: %w", err)
	}
}

// Close writes what is waiting. It returns an error if any record was lost since [Open].
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.flush()

	l.flushing.Lock()
	defer l.flushing.Unlock()
	return l.err
}
