package console

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxAsking     = 4096      // Past this, a call is not shown while its question is open.
	answerTime    = time.Hour // after which a guard takes no answer
	maxShownBytes = 512       // of a name, a URI or a reason
)

// Running is the calls of this process that have begun and not ended. It is safe for concurrent use.
type Running struct {
	redact  func(string) string
	reasons reasons

	mu     sync.Mutex
	active map[*runningCall]struct{}
	asking map[string]*runningCall // by retryKey
}

type runningCall struct {
	tool, caller string
	began        time.Time
	expiry       *time.Timer // while it asks
	line         *lineKey    // once it is logged as other than ok
}

// NewRunning returns a Running that takes secrets out of names and reasons with redact.
func NewRunning(redact func(string) string) *Running {
	return &Running{redact: redact, active: map[*runningCall]struct{}{}, asking: map[string]*runningCall{}}
}

// Track returns next, with its calls in r. Next must be guarded: then each of its
// questions has a state of its own, by which the rounds of one call are known.
func (r *Running) Track(server string, next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (res *mcp.Result, err error) {
		if isCall(req.Method) {
			call := r.beginRound(ctx, server, req)
			ctx = context.WithValue(ctx, roundKey{}, call)
			defer func() {
				if call.line != nil {
					r.reasons.add(*call.line, r.shorten(failureOf(res, err)))
				}
				r.endRound(ctx, call, res)
			}()
		}
		return next.ServeMCP(ctx, req)
	})
}

func isCall(method string) bool {
	return method == mcp.MethodCallTool || method == mcp.MethodGetPrompt || method == mcp.MethodReadResource
}

// retryKey is short, though a state may be long.
func retryKey(ctx context.Context, state string) string {
	return names.Digest(state) + mcp.CallerFrom(ctx).ID()
}

// shorten returns the start of a text, without secrets, in memory of its own.
func (r *Running) shorten(text string) string {
	return strings.ToValidUTF8(strings.Clone(names.Cut(r.redact(text), maxShownBytes)), "")
}

func (r *Running) beginRound(ctx context.Context, server string, req *mcp.Request) *runningCall {
	call := &runningCall{tool: r.shorten(server + names.Separator + req.Name), caller: mcp.CallerFrom(ctx).Subject, began: time.Now()}
	var key string
	if req.State != "" {
		key = retryKey(ctx, req.State)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier := r.asking[key]; earlier != nil {
		earlier.expiry.Stop()
		delete(r.asking, key)
		call.began = earlier.began
	}
	r.active[call] = struct{}{}
	return call
}

func (r *Running) endRound(ctx context.Context, call *runningCall, res *mcp.Result) {
	var key string
	if res != nil && res.Type == mcp.InputRequired {
		key = retryKey(ctx, res.State)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.active, call)
	if key == "" || len(r.asking) >= maxAsking {
		return
	}
	r.asking[key] = call
	call.expiry = time.AfterFunc(answerTime, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.asking, key)
	})
}

type shownCall struct {
	Time    time.Time `json:"time"`
	Caller  string    `json:"caller"`
	Tool    string    `json:"tool"`
	Outcome string    `json:"outcome"` // so far
	Millis  int64     `json:"ms"`
}

// show puts the calls that run before those that ask, which may have been given up, and the oldest of each first.
func (r *Running) show() (calls []shownCall) {
	add := func(call *runningCall, outcome string) {
		calls = append(calls, shownCall{call.began, call.caller, call.tool, outcome, time.Since(call.began).Milliseconds()})
	}
	r.mu.Lock()
	for call := range r.active {
		add(call, "running")
	}
	for _, call := range r.asking {
		add(call, "asking")
	}
	r.mu.Unlock()
	slices.SortFunc(calls, func(a, b shownCall) int { return cmp.Or(cmp.Compare(b.Outcome, a.Outcome), a.Time.Compare(b.Time)) })
	return calls
}
