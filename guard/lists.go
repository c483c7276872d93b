package guard

import (
	"context"

	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// list passes on a request for a list. Without pins to read, the rules go by what the caller gets here.
func (h *handler) list(ctx context.Context, req *mcp.Request, k catalog.Kind) (*mcp.Result, error) {
	res, err := redact.RefuseMarks(h.next).ServeMCP(ctx, req)
	if h.pinned != nil {
		return res, err
	}
	if err == nil && len(h.guard.policy.Load().rules) > 0 {
		h.listed.Note(ctx, k, req, res.Fields)
	} else {
		h.listed.Clear()
	}
	return res, err
}

// schema returns the schema of a call's arguments, or nil if the server does not give one.
func (h *handler) schema(ctx context.Context, req *mcp.Request) []byte {
	switch req.Method {
	case mcp.MethodCallTool:
		return rawjson.Get(h.definition(ctx, req, catalog.Tools), "inputSchema")
	case mcp.MethodGetPrompt:
		if prompt := h.definition(ctx, req, catalog.Prompts); prompt != nil {
			var arguments []mcp.PromptArgument
			rawjson.Unmarshal(rawjson.Get(prompt, "arguments"), &arguments) // Any that it misses count as undeclared.
			return promptSchema(arguments)
		}
	}
	return nil
}

// definition returns the tool or prompt of a call as its caller is offered it, or nil.
func (h *handler) definition(ctx context.Context, req *mcp.Request, k catalog.Kind) []byte {
	if h.pinned != nil {
		return h.pinned.Definition(ctx, req)
	}
	if definition := h.listed.Find(ctx, k, req.Name); definition != nil {
		return definition
	}
	h.listFor(ctx, req.Meta, k)
	return h.listed.Find(ctx, k, req.Name)
}

// listFor lists the server for a client that calls what it has not been seen to list. After a failure, the call has no schema.
func (h *handler) listFor(ctx context.Context, meta mcp.Object, k catalog.Kind) {
	asClient := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		return h.list(ctx, &mcp.Request{Method: req.Method, Params: req.Params, Meta: meta}, k)
	})
	catalog.Read(catalog.ForCall(ctx), asClient, k, h.guard.config.Logger)
}
