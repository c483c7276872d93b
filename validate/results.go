package validate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	schemaLife = time.Minute // how long a listed schema is used before the tools are listed again
	maxKept    = 4096        // schemas, and tasks
)

// Results returns middleware that checks each tool's structured content against
// the outputSchema that the Handler lists, a task's result included.
//
// A result that breaks its schema becomes a failed one, which says that the tool
// ran, lists the mistakes and keeps the content. A tool whose schema does not
// compile is refused before it runs. Logger hears of skipped patterns; nil means [slog.Default].
func Results(logger *slog.Logger) mcp.Middleware {
	return func(next mcp.Handler) mcp.Handler {
		return &results{next: next, logger: cmp.Or(logger, slog.Default())}
	}
}

type results struct {
	next         mcp.Handler
	logger       *slog.Logger
	tools, tasks kept
}

// An output is what a tool promises. Its schema is nil if that is nothing.
type output struct {
	tool   string
	schema *Schema
	listed time.Time
}

func (r *results) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	switch req.Method {
	case mcp.MethodCallTool:
		return r.call(ctx, req)
	case mcp.MethodGetTask:
		return r.getTask(ctx, req)
	}
	return r.next.ServeMCP(ctx, req)
}

// Close lets a client close the connection behind the middleware.
func (r *results) Close() error { return client.New(r.next).Close() }

func (r *results) call(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if req.State != "" && ctx.Err() != nil { // A cancelled retry releases what waits for it, and listing would fail first.
		_, err := r.next.ServeMCP(ctx, req)
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	out := r.tools.get(ctx, req.Name)
	if time.Since(out.listed) > schemaLife {
		var err error
		if out, err = r.list(ctx, req.Name, req.Meta); err != nil {
			return nil, err
		}
	}
	res, err := r.next.ServeMCP(ctx, req)
	if err != nil || res == nil || out.schema == nil {
		return res, err
	}
	checked := *res
	switch res.Type {
	case mcp.TaskCreated:
		r.tasks.put(ctx, res.Fields.Text("taskId"), out)
	case mcp.Complete:
		checked.Fields = r.check(ctx, out, res.Fields, req.Meta)
	}
	return &checked, nil
}

func (r *results) getTask(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := r.next.ServeMCP(ctx, req)
	if err != nil || res == nil {
		return res, err
	}
	result := mcp.Split(res.Fields.Get("result"))
	if result == nil {
		return res, nil
	}
	checked := *res
	checked.Fields = res.Fields.With("result", r.check(ctx, r.tasks.get(ctx, req.Name), result, req.Meta).JSON())
	return &checked, nil
}

// check returns the fields of a tool's result, or of the failure that takes its place.
func (r *results) check(ctx context.Context, out output, result, meta mcp.Object) mcp.Object {
	broken := out.check(result)
	if broken != nil { // The tool may have changed since it was listed.
		if fresh, err := r.list(ctx, out.tool, meta); err == nil {
			broken = fresh.check(result)
		}
	}
	if broken == nil {
		return result
	}
	notice := rawjson.MustMarshal(mcp.Text("The tool ran, but its result does not fit its output schema:\n" + broken.Error()))
	content := slices.AppendSeq([][]byte{notice}, rawjson.Elements(result.Get("content")))
	if structured := result.Get("structuredContent"); structured != nil && len(content) == 1 {
		content = append(content, rawjson.MustMarshal(mcp.Text(string(structured))))
	}
	return result.Without("structuredContent").With("content", rawjson.Array(content)).With("isError", json.RawMessage("true"))
}

func (o output) check(result mcp.Object) error {
	if o.schema == nil || rawjson.Kind(result.Get("isError")) == 't' {
		return nil
	}
	structured := result.Get("structuredContent")
	if structured == nil {
		return errors.New("it has no structured content")
	}
	return o.schema.Check(structured)
}

// list finds a tool as it is listed to the client that sent meta.
func (r *results) list(ctx context.Context, tool string, meta mcp.Object) (output, error) {
	c := client.New(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		return r.next.ServeMCP(ctx, &mcp.Request{Method: req.Method, Params: req.Params, Meta: meta})
	}))
	c.Logger, c.CacheBytes = r.logger, -1
	out := output{tool: tool, listed: time.Now()}
	for entry, err := range c.List(ctx, mcp.MethodListTools) {
		if err != nil {
			return out, err
		}
		if rawjson.String(rawjson.Get(entry, "name")) != tool {
			continue
		}
		if schema := rawjson.Get(entry, "outputSchema"); !rawjson.IsNull(schema) {
			if out.schema, err = Compile(schema); err != nil {
				return out, mcp.Errorf(mcp.CodeInternal, "the tool %s was not called, since its results cannot be checked: %v", tool, err)
			}
			for _, warning := range out.schema.Warnings {
				r.logger.WarnContext(ctx, "part of an output schema is skipped", "tool", tool, "reason", warning)
			}
		}
		r.tools.put(ctx, tool, out)
		break
	}
	return out, nil
}

// kept holds outputs by caller and name. When it is full, [share.Victim] makes room.
type kept struct {
	mu      sync.Mutex
	outputs map[keptKey]output
	order   []keptKey
}

type keptKey struct{ caller, name string }

func (k *kept) get(ctx context.Context, name string) output {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.outputs[keptKey{mcp.CallerFrom(ctx).ID(), name}]
}

func (k *kept) put(ctx context.Context, name string, out output) {
	key := keptKey{mcp.CallerFrom(ctx).ID(), name}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.outputs == nil {
		k.outputs = map[keptKey]output{}
	}
	if _, known := k.outputs[key]; !known {
		k.order = append(k.order, key)
	}
	k.outputs[key] = out
	if len(k.order) > maxKept {
		i := share.Victim(k.order, maxKept, func(key keptKey) string { return key.caller })
		delete(k.outputs, k.order[i])
		k.order = slices.Delete(k.order, i, i+1)
	}
}
