package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

// heartbeat is how often a script whose calls report no progress does so itself, so that its client keeps waiting.
const heartbeat = time.Second

// A route is where and how a script's calls are sent. It comes from the request that attends the script.
type route struct {
	endpoint      mcp.Handler
	meta          mcp.Object
	canNotify     bool
	wantsProgress bool
}

func routeOf(endpoint mcp.Handler, req *mcp.Request) route {
	return route{endpoint: endpoint, meta: withoutTasks(req.Meta), canNotify: req.Notify != nil, wantsProgress: req.WantsProgress}
}

func (to route) request(tool string, arguments json.RawMessage) *mcp.Request {
	return &mcp.Request{Method: mcp.MethodCallTool, Name: tool, Params: mcp.Object{{Name: "arguments", Value: arguments}}, Meta: to.meta}
}

// withoutTasks hides that the client takes tasks, so that a server answers with the result itself.
func withoutTasks(meta mcp.Object) mcp.Object {
	capabilities := mcp.Split(meta.Get(mcp.MetaClientCapabilities))
	extensions := mcp.Split(capabilities.Get("extensions"))
	if extensions.Get(mcp.ExtensionTasks) == nil {
		return meta
	}
	capabilities = capabilities.With("extensions", extensions.Without(mcp.ExtensionTasks).JSON())
	return meta.With(mcp.MetaClientCapabilities, capabilities.JSON())
}

// call is the script's function call. Its error is thrown there.
func (x *run) call(ctx context.Context, name string, arguments json.RawMessage, options engine.CallOptions) (json.RawMessage, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	to, err := x.enter(ctx, len(arguments))
	if err != nil {
		return nil, err
	}
	defer x.leave()

	c := x.history.begin(x.names.recall(name), arguments)
	scriptCtx := ctx
	ctx, land := x.launch(scriptCtx, c)
	defer land()
	res, err := x.send(ctx, to, c.tool, arguments)
	if mayBeUnknown(err) && c.tool == name {
		meant, unknown := x.names.resolve(ctx, to, name)
		if unknown != nil {
			x.history.settle(c, unsent, "")
			return nil, unknown
		}
		if meant != name && scriptCtx.Err() != nil {
			x.history.settle(c, unsent, "")
			return nil, errEnded
		}
		if meant != name {
			x.history.rename(c, meant)
			res, err = x.send(ctx, to, meant, arguments)
		}
	}
	if err != nil {
		return nil, x.explain(ctx, c, err)
	}
	x.beat(to, c)
	return x.deliver(c, res, options)
}

// checkName refuses the gateway's tools that stand for other calls.
func checkName(name string) error {
	switch name {
	case RunScript:
		return errors.New("a script cannot start another; put its code in this one")
	case gateway.CallTool, gateway.CallReadTool:
		return fmt.Errorf(`a script needs no %s; write call("SERVER__NAME", args)`, name)
	case gateway.ReadResult:
		return fmt.Errorf("a script needs no %s; await load(handle) gives the whole result", name)
	}
	return nil
}

// enter counts a call that has so many bytes of arguments, and waits until it may be sent. Unless it fails, leave must follow.
// None is sent while the script is parked, so each has the context of a request that is waiting for it.
func (x *run) enter(ctx context.Context, bytes int) (route, error) {
	x.mu.Lock()
	x.calls++
	calls := x.calls
	x.mu.Unlock()
	if calls > x.limits.Calls {
		x.stop(fmt.Errorf("it made more than %d calls; ask for larger pages, or do the work in several scripts", x.limits.Calls))
	}
	if x.charge(bytes) != nil {
		return route{}, errEnded
	}
	select {
	case x.slots <- struct{}{}:
	case <-ctx.Done():
		return route{}, errEnded
	}
	for ctx.Err() == nil && x.ctx.Err() == nil {
		x.mu.Lock()
		to := x.route
		resumed := x.resumed
		x.mu.Unlock()
		if resumed == nil {
			return to, nil
		}
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	}
	x.leave()
	return route{}, errEnded
}

func (x *run) leave() { <-x.slots }

// charge counts bytes that pass between the script and its tools, and ends the script if they are too many.
// They stay charged until it ends, since a busy script leaves results waiting in this process.
func (x *run) charge(bytes int) error {
	x.mu.Lock()
	x.dataBytes += bytes
	if x.dataBytes > x.limits.DataBytes {
		x.stop(fmt.Errorf("its calls carried more than %d bytes; ask for less, or do the work in several scripts", x.limits.DataBytes))
	}
	isFull := x.ctx.Err() == nil && x.data.Cover(x.dataBytes) != nil
	x.mu.Unlock()
	if isFull {
		x.stopForMemory()
	}
	return x.ctx.Err()
}

func (x *run) stopForMemory() {
	x.stop(errors.New(budget.ErrFull.Message))
	x.limitLog.Hit(x.ctx, budget.LimitName, "value", budget.Size())
}

// send makes one call, with all the rounds that its questions take.
func (x *run) send(ctx context.Context, to route, tool string, arguments json.RawMessage) (res *mcp.Result, err error) {
	defer func() { // No transport stands above this goroutine.
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	req := to.request(tool, arguments)
	if to.canNotify {
		req.Notify = x.listenerFor(tool)
		req.WantsProgress = to.wantsProgress
	}
	res, err = mcp.Resolve(ctx, to.endpoint, req, x.relay)
	if err == nil && res.Type != mcp.Complete {
		return nil, mcp.Errorf(mcp.CodeInternal, "it started the task %q, which a script cannot wait for", res.Fields.Text("taskId"))
	}
	return res, err
}

// explain records a call that gave no result, and returns the error for the script.
func (x *run) explain(ctx context.Context, c *record, err error) error {
	if ctx.Err() != nil {
		return errEnded
	}
	refusal, isForClient := errors.AsType[*mcp.Error](err)
	if !isForClient {
		x.logger.ErrorContext(ctx, "a script's call failed", "script", x.script.ID, "tool", c.tool, "error", err)
		refusal = mcp.Errorf(mcp.CodeInternal, "internal error")
	}
	text := refusal.Message
	if rawjson.Get(refusal.Data, "requiredCapabilities", "extensions", mcp.ExtensionTasks) != nil {
		text = "it runs only as a task, so call it outside a script"
	} else if refusal.Data != nil && refusal.Code != mcp.CodeMissingCapability {
		text += " " + string(refusal.Data)
	}
	x.history.settle(c, failed, text)
	thrown := fmt.Errorf("%s: %s", c.tool, text)
	x.thrown.add(thrown.Error(), err)
	return thrown
}

// deliver records the result of a call, and returns what the script gets of it.
func (x *run) deliver(c *record, res *mcp.Result, options engine.CallOptions) (json.RawMessage, error) {
	r := readResult(res.Fields)
	x.history.note(c, r.notices)
	if rawjson.Kind(res.Fields.Get("isError")) == 't' {
		text := r.failure()
		x.history.settle(c, failed, text)
		if !options.Whole {
			return nil, fmt.Errorf("%s: %s", c.tool, text)
		}
	} else {
		x.history.settle(c, succeeded, "")
	}
	var value json.RawMessage
	if options.Whole {
		value = res.Fields.JSON()
	} else {
		var rest []string
		value, rest = r.value()
		x.history.remark(c, append(x.history.keepPaging(c, rest), r.omissions()...))
	}
	x.history.keepShape(c.tool, value)
	return value, x.charge(len(value))
}

// beat reports progress after a call, now and then.
func (x *run) beat(to route, c *record) {
	if !to.wantsProgress {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if time.Since(x.lastBeat) >= heartbeat {
		x.lastBeat = time.Now()
		x.notices.Put(progressNotice(fmt.Sprintf("call %d: %s", c.number, c.tool)))
	}
}

// load is the script's function load.
func (x *run) load(ctx context.Context, handle string) (json.RawMessage, error) {
	if _, err := x.enter(ctx, len(handle)); err != nil {
		return nil, err
	}
	defer x.leave()
	text, err := gateway.LoadResult(ctx, handle)
	if err != nil {
		return nil, err
	}
	value := parseText(text)
	x.history.keepShape(fmt.Sprintf("load(%.60q)", handle), value)
	return value, x.charge(len(value))
}
