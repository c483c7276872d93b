package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxParallel is how many calls of one reply run at a time.
const maxParallel = 16

// A notice is an error in the host's own words, which the model reads unmarked.
type notice string

func (n notice) Error() string { return string(n) }

func noticef(format string, args ...any) error { return notice(fmt.Sprintf(format, args...)) }

// A step is a call as it goes to the gateway. Through call_tool, that is not the call that its events tell of.
type step struct {
	tool      string
	arguments json.RawMessage
}

// callAll returns one result for each call, in their order. If there is an obstacle, none runs.
func (r *run) callAll(ctx context.Context, calls []Call, obstacle error) []Result {
	results := make([]Result, len(calls))
	slots := make(chan struct{}, maxParallel)
	var running sync.WaitGroup
	for i, call := range calls {
		event, next, err := r.resolve(call)
		if obstacle != nil {
			err = noticef("not run: %v", obstacle)
		}
		slots <- struct{}{}
		r.emit(event)
		running.Go(func() {
			defer func() { <-slots }()
			results[i] = r.call(ctx, event, next, err)
			results[i].ID, results[i].Name = call.ID, call.Name
		})
	}
	running.Wait()
	return results
}

// resolve returns the EventCall of a call, in the terms of the real tool's server, and the step that makes it, or why there is none.
func (r *run) resolve(call Call) (Event, step, error) {
	event := Event{Kind: EventCall, ID: call.ID, Tool: call.Name, Arguments: call.Arguments}
	tool := r.offer.byName[call.Name]
	unlisted := tool == nil && r.offer.searches && owner(call.Name, r.host.servers) != ""
	if unlisted { // Models often call what they have found by its own name.
		tool = &listedTool{Source: mcp.Tool{Name: call.Name}}
	}
	if tool == nil {
		if closest, ok := names.Closest(safetext.Head(call.Name, 200), slices.Sorted(maps.Keys(r.offer.byName))); ok {
			return event, step{}, noticef("there is no tool %.200q; did you mean %q?", call.Name, closest)
		}
		return event, step{}, noticef("there is no tool %.200q", call.Name)
	}
	event.Tool = tool.Source.Name
	if rawjson.Kind(call.Arguments) != '{' {
		return event, step{}, notice("not run: the arguments are not a valid JSON object; write them again")
	}
	if restore := tool.Offered.Restore; restore != nil {
		event.Arguments = restore(call.Arguments)
	}
	next := step{event.Tool, event.Arguments}
	switch {
	case unlisted:
		next = step{gateway.CallTool, mcp.Object{{Name: "name", Value: rawjson.Quote(call.Name)}, {Name: "arguments", Value: call.Arguments}}.JSON()}
	case event.Tool == gateway.CallTool || event.Tool == gateway.CallReadTool:
		name, arguments, err := gateway.UnwrapCall(event.Arguments) // The gateway answers a mistake, with the schema.
		if event.Tool = cmp.Or(name, event.Tool); err == nil {
			event.Arguments = arguments
		}
	}
	if server := owner(event.Tool, r.snapshot().Off); server != "" {
		return event, next, switchedOff(server)
	}
	return event, next, nil
}

// call returns the result of the call that event announced, which is err if that is not nil.
func (r *run) call(ctx context.Context, event Event, next step, err error) Result {
	var result Result
	switch {
	case err != nil:
	case ctx.Err() != nil:
		err = notice("not run: the turn was interrupted")
	case next.tool == ReadResultTool:
		result, err = r.readResult(ctx, &event, next)
	default:
		result, err = r.callAndPresent(ctx, &event, next)
	}
	if err != nil {
		event.Text, result.IsError = err.Error(), true
		if _, ours := errors.AsType[notice](err); ours {
			result.Content = []mcp.Content{mcp.Text(event.Text)}
		} else {
			result.Content = r.present(event.Tool, event.Text, nil)
		}
	}
	event.Kind, event.IsError = EventResult, result.IsError
	r.emit(event)
	return result
}

// callAndPresent returns a call's result as the model gets it, and fills in the Text and Duration of its event.
func (r *run) callAndPresent(ctx context.Context, event *Event, next step) (Result, error) {
	res, duration, err := r.callTool(ctx, *event, next)
	event.Duration = duration
	if err != nil {
		return Result{}, err
	}
	d := r.readToolResult(res)
	event.Text = d.text()
	return Result{Content: r.present(event.Tool, event.Text, d.images), IsError: res.IsError}, nil
}

func (r *run) callTool(ctx context.Context, event Event, next step) (*mcp.ToolResult, time.Duration, error) {
	x, start := &exchange{run: r}, time.Now()
	if mayRunScript(next.tool) {
		if err := r.checkScriptsStayIn(ctx); err != nil {
			return nil, 0, err
		}
		x.script = &scriptCalls{event: event, open: map[string]int{}}
	}
	reporting := client.WithProgress(ctx, func(p mcp.Progress) {
		progress := event
		progress.Kind, progress.Progress = EventProgress, p
		x.emitWhileOpen(progress)
	})
	res, err := request(reporting, x, func(ctx context.Context) (*mcp.ToolResult, error) {
		if !strings.Contains(next.tool, names.Separator) { // It is one of the gateway's own.
			ctx = gateway.WithScope(ctx, r.scope(r.snapshot().Off, nil))
		}
		return r.host.client.CallTool(ctx, next.tool, next.arguments)
	})
	if err != nil && ctx.Err() != nil {
		err = notice("the call was interrupted, and may have run")
		if reachedGuard := x.admitted.Load() > 0; x.script == nil && (!reachedGuard || x.unsent.Load()) {
			err = notice("not run: the turn was interrupted before the call was approved")
		}
	}
	if err != nil && x.script != nil {
		if res = x.script.failure(err); res != nil {
			err = nil
		}
	}
	return res, time.Since(start) - time.Duration(x.waited.Load()), err
}
