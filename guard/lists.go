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
	if err == nil && (len(h.guard.policy.Load().rules) > 0 || len(h.Overrides) > 0) {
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
		tool, _ := h.definition(ctx, req, catalog.Tools)
		return rawjson.Get(tool, "inputSchema")
	case mcp.MethodGetPrompt:
		if prompt, _ := h.definition(ctx, req, catalog.Prompts); prompt != nil {
			var arguments []mcp.PromptArgument
			rawjson.Unmarshal(rawjson.Get(prompt, "arguments"), &arguments) // Any that it misses count as undeclared.
			return promptSchema(arguments)
		}
	}
	return nil
}

// definition returns the tool or prompt of a call as the server offers it to the caller, or nil. The error is that of a listing.
func (h *handler) definition(ctx context.Context, req *mcp.Request, k catalog.Kind) ([]byte, error) {
	if h.pinned != nil {
		return h.pinned.Definition(ctx, req), nil
	}
	if definition := h.listed.Find(ctx, k, req.Name); definition != nil {
		return definition, nil
	}
	err := h.listFor(ctx, req.Meta, k)
	return h.listed.Find(ctx, k, req.Name), err
}

// listFor lists the server for a client that calls what it has not been seen to list. After a failure, the call has no schema.
func (h *handler) listFor(ctx context.Context, meta mcp.Object, k catalog.Kind) error {
	asClient := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		return h.list(ctx, &mcp.Request{Method: req.Method, Params: req.Params, Meta: meta}, k)
	})
	_, err := catalog.Read(catalog.ForCall(ctx), asClient, k, h.guard.config.Logger)
	return err
}
