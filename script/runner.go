package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

// RunScript is the name of the tool that [Runner.Tool] returns.
const RunScript = "run_script"

const description = `Run JavaScript or TypeScript that calls tools, to chain, loop, join or filter in one turn. Only what it returns comes back, so return little.
const rows = await call("SERVER__NAME", {arg: 1}); return rows.filter(r => r.open).map(r => r.id)
call gives the structured content (x for a mere wrapper {result: x}), else the text (parsed if JSON), and throws if the tool fails. A third argument {whole: true} gives the raw result, whose image blocks you can return. ` +
	`Promise.all runs calls in parallel. await load(handle) gives a stored result. console.log works. No imports, fetch, files or timers; nothing is kept between scripts.`

const inputSchema = `{"type":"object","properties":{"code":{"type":"string","description":"The body of an async function."}},"required":["code"]}`

// startWait is how long a script waits for another to end, when too many run.
const startWait = 10 * time.Second

var errClosed = errors.New("the gateway is shutting down")

// A Config holds a Runner's settings. A zero field means its default.
type Config struct {
	Limits Limits

	// Logger hears of limits that are reached, and of scripts whose caller has gone. Nil means [slog.Default].
	Logger *slog.Logger
}

// A Runner runs scripts. It starts no process before the first. Its methods are safe for concurrent use.
type Runner struct {
	limits   Limits
	logger   *slog.Logger
	limitLog *share.Log
	engine   *engine.Engine
	running  sync.WaitGroup

	startWait, forgottenTime time.Duration // the constants, except in tests

	mu       sync.Mutex
	quota    *share.Quota
	runs     map[*run]share.Permit
	vacated  chan struct{}       // closed and replaced when a run ends
	parked   map[string]*parking // by requestState
	isClosed bool
}

// New returns a Runner, which must be closed.
func New(config Config) *Runner {
	limits := config.Limits.orDefaults()
	logger := cmp.Or(config.Logger, slog.Default())
	limitLog := share.NewLog(logger)
	return &Runner{
		limits:   limits,
		logger:   logger,
		limitLog: limitLog,
		engine:   engine.New(engine.Limits{CPU: limits.CPU, MemoryBytes: limits.MemoryBytes, LogBytes: limits.LogBytes, ResultBytes: limits.ResultBytes}),
		quota:    share.NewQuota("scripts", limits.Scripts, limitLog),
		runs:     map[*run]share.Permit{},
		vacated:  make(chan struct{}),
		parked:   map[string]*parking{},

		startWait:     startWait,
		forgottenTime: forgottenTime,
	}
}

// Tool returns [RunScript], for [gateway.Gateway.SetTools]. Set its Always field to offer it without tool search too.
func (r *Runner) Tool() gateway.Tool {
	return gateway.Tool{
		Definition: mcp.Tool{
			Name:        RunScript,
			Description: description,
			InputSchema: json.RawMessage(inputSchema),
			// A script can do whatever any tool can.
			Annotations: &mcp.ToolAnnotations{ReadOnly: new(false), Destructive: new(true)},
		},
		Call: r.serve,
	}
}

// Close ends all scripts, those that wait for an answer too, and returns when their processes have gone.
func (r *Runner) Close() error {
	r.mu.Lock()
	r.isClosed = true
	for x := range r.runs {
		x.abort(errClosed)
	}
	for state := range r.parked {
		r.unparkLocked(state)
	}
	r.mu.Unlock()
	r.running.Wait()
	return r.engine.Close()
}

func (r *Runner) serve(ctx context.Context, endpoint mcp.Handler, req *mcp.Request) (*mcp.Result, error) {
	code := mcp.Split(req.Arguments()).Text("code")
	switch {
	case req.State != "" || len(req.Answers) > 0:
		return r.resume(ctx, endpoint, req, code)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	x, err := r.start(ctx, endpoint, req, code, nil)
	if err != nil {
		return refusal(err.Error())
	}
	return x.attend(ctx, req)
}

// start sets a script going. Its error says why it was not run.
func (r *Runner) start(ctx context.Context, endpoint mcp.Handler, req *mcp.Request, code string, thrown *thrownErrors) (*run, error) {
	switch {
	case serving.ScriptFrom(ctx) != nil:
		return nil, errors.New("a script cannot start another; put its code in this one")
	case strings.TrimSpace(code) == "":
		return nil, errors.New(`"code" must be the text of a script, such as: return await call("SERVER__NAME", {})`)
	case len(code) > r.limits.CodeBytes:
		return nil, fmt.Errorf("the script has %d bytes, and the limit is %d; get large data from tools instead of writing it out", len(code), r.limits.CodeBytes)
	}
	x := r.newRun(ctx, endpoint, req, code)
	x.thrown = thrown
	if err := r.admit(ctx, x); err != nil {
		x.abort(err)
		return nil, err
	}
	go func() {
		defer r.running.Done()
		x.execute(code)
		r.release(x)
		close(x.done)
	}()
	return x, nil
}

// admit gives x one of the places for scripts, and waits a while for one if it must.
func (r *Runner) admit(ctx context.Context, x *run) error {
	vacated, err := r.tryAdmit(ctx, x)
	if vacated == nil {
		return err
	}
	r.evictForgotten(x.caller)
	overdue := time.After(r.startWait)
	for vacated != nil {
		select {
		case <-vacated:
			vacated, err = r.tryAdmit(ctx, x)
		case <-overdue:
			r.limitLog.Hit(ctx, "scripts", "value", r.limits.Scripts)
			return fmt.Errorf("the limit of %d scripts that run or wait for an answer is reached; try again later", r.limits.Scripts)
		case <-ctx.Done():
			return errCancelled
		}
	}
	return err
}

// tryAdmit returns a channel to wait on if there is no place for x.
func (r *Runner) tryAdmit(ctx context.Context, x *run) (vacated <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isClosed {
		return nil, errClosed
	}
	permit, ok := r.quota.Acquire(ctx)
	if !ok {
		return r.vacated, nil
	}
	r.runs[x] = permit
	r.running.Add(1)
	return nil, nil
}

func (r *Runner) release(x *run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.quota.Release(r.runs[x])
	delete(r.runs, x)
	close(r.vacated)
	r.vacated = make(chan struct{})
}

func refusal(reason string) (*mcp.Result, error) {
	return mcp.NewResult(mcp.ToolResult{IsError: true, Content: []mcp.Content{mcp.Text("not run: " + reason)}})
}
