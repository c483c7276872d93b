// Package engine runs a JavaScript or TypeScript script in a child process, where it can do nothing but call its [Host].
//
// The child is the program's own executable, which package interpreter takes over before main.
// Each script has a new JavaScript runtime, so nothing is left for the next. A child runs one script at a time,
// and runs another only for the same [Host.Owner], after one that ended well.
package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
)

// MaxCodeBytes is the size of the longest script.
const MaxCodeBytes = 1 << 20

// ErrClosed is the error of a script that [Engine.Close] stopped, or that came after it.
var ErrClosed = errors.New("the script engine is closed")

// Limits are what one script may use. A zero field takes its default.
type Limits struct {
	CPU         time.Duration // 10 s. Waiting for the Host takes none.
	MemoryBytes int           // 256 MiB
	LogBytes    int           // 16 KiB
	ResultBytes int           // 16 MiB
}

// A Host is all that a script can reach. Its functions run concurrently, and return JSON.
// An error is thrown in the script as an Error with the same text.
//
// A script that returns is kept until its calls have ended. When one fails, the context of its calls is cancelled.
// Either way, [Engine.Run] returns only after they have.
type Host struct {
	// Call serves call(name, args) and tools.SERVER.NAME(args). The arguments are a JSON object.
	Call func(ctx context.Context, name string, arguments json.RawMessage, options CallOptions) (json.RawMessage, error)

	// Load serves load(handle).
	Load func(ctx context.Context, handle string) (json.RawMessage, error)

	// Owner is a comparable value that says whose script this is. Scripts with equal owners may follow
	// each other in one process, which saves its start. With nil, the script has a process to itself.
	Owner any
}

// CallOptions are the third argument of call.
type CallOptions struct {
	Whole bool // asks for the tool's whole result, with its content blocks
}

// An Outcome is how a script ended.
type Outcome struct {
	Value      json.RawMessage // nil for undefined, and after a failure
	Log        string          // what the script wrote to console; each entry ends in a line break
	LogDropped int             // how many bytes of the log were past the limit
	Failure    *Failure
}

// A Failure says why a script gave no value.
type Failure struct {
	Kind    FailureKind
	Message string

	// Line and Column count from 1, in the script as it was written. They are 0 if the place is not known.
	Line, Column int
	Source       string // that line, or the part of a long one round the column
}

// A FailureKind says what sort of thing went wrong.
type FailureKind = frame.FailureKind

// The kinds of failure.
const (
	FailureSyntax   = frame.FailureSyntax   // none of the script ran
	FailureThrown   = frame.FailureThrown   // an exception or a rejection that nothing caught
	FailureStuck    = frame.FailureStuck    // it waits for a promise that nothing can settle
	FailureCPU      = frame.FailureCPU      // past Limits.CPU
	FailureMemory   = frame.FailureMemory   // past Limits.MemoryBytes
	FailureTooLarge = frame.FailureTooLarge // past Limits.ResultBytes
	FailureCrash    = frame.FailureCrash    // the child died, or broke the protocol
)

// An Engine runs scripts, any number at once.
type Engine struct {
	pool pool
}

// New returns an Engine. It starts no process until the first script.
func New(limits Limits) *Engine {
	limits = Limits{
		CPU:         cmp.Or(limits.CPU, 10*time.Second),
		MemoryBytes: cmp.Or(limits.MemoryBytes, 256<<20),
		LogBytes:    cmp.Or(limits.LogBytes, 16<<10),
		ResultBytes: cmp.Or(limits.ResultBytes, 16<<20),
	}
	return &Engine{pool: pool{limits: limits, busy: map[*worker]struct{}{}}}
}

// Run runs code as the body of an async function. What the script does wrong is the Outcome's Failure.
// The error is for a process that could not start, for [ErrClosed], and for the end of ctx, which kills
// the script. The Outcome has the log even then.
func (e *Engine) Run(ctx context.Context, code string, host Host) (Outcome, error) {
	if err := ctx.Err(); err != nil {
		return Outcome{}, err
	}
	if len(code) > MaxCodeBytes {
		message := fmt.Sprintf("the script has %d bytes, and the limit is %d; get large data from a tool or with load()", len(code), MaxCodeBytes)
		return Outcome{Failure: &Failure{Kind: FailureSyntax, Message: message}}, nil
	}
	w, err := e.readyWorker(ctx, host.Owner)
	if err != nil {
		return Outcome{}, err
	}

	s := &session{worker: w, limits: e.pool.limits, host: host, code: code}
	outcome, err := s.run(ctx)
	if err == nil && outcome.Failure == nil && ctx.Err() == nil && host.Owner != nil {
		e.pool.keep(w, host.Owner)
		return outcome, nil
	}
	defer e.pool.discard(w)
	switch {
	case err == nil:
		return outcome, nil
	case ctx.Err() != nil:
		return outcome, ctx.Err()
	case e.pool.isClosed():
		return outcome, ErrClosed
	}
	outcome.Failure = w.crash(err)
	return outcome, nil
}

// readyWorker passes over the workers that have retired, or were killed while they waited.
func (e *Engine) readyWorker(ctx context.Context, owner any) (*worker, error) {
	for {
		w, isNew, err := e.pool.take(owner)
		if err != nil {
			return nil, err
		}
		if w.awaitReady(ctx) || isNew { // If a new one is dead too, the script reports the crash.
			return w, nil
		}
		e.pool.discard(w)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

// Close kills every script that still runs, and waits for the processes to end.
func (e *Engine) Close() error {
	e.pool.close()
	return nil
}
