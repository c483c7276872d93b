package console

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

type tryRequest struct {
	Method    string     `json:"method"`
	Name      string     `json:"name"`
	Arguments mcp.Object `json:"arguments"` // of a read, the values that its URI was made from

	// Slot is the page's name for the form that shows the trial, if one does. A slot has only its latest trial.
	Slot string `json:"slot"`

	// Sandbox is set if an App's page asks. Name is then its server's own.
	Sandbox string `json:"sandbox"`

	// Cursor continues a list, which only an App's page asks for.
	Cursor json.RawMessage `json:"cursor"`
}

// An outcome is how a trial ended. One of its fields is set.
type outcome struct {
	Result    json.RawMessage `json:"result,omitzero"`
	Error     string          `json:"error,omitzero"`
	Cancelled bool            `json:"cancelled,omitzero"`
}

// try starts to call a tool, get a prompt or read a resource, as any client would.
// It answers at once: a browser opens only six connections, so none may wait for a call.
func (c *console) try(ctx context.Context, in tryRequest) (trialID, error) {
	if in.Sandbox == "" && !isCall(in.Method) { // What a page may ask is for confine to say.
		return trialID{}, errors.New("the console only calls tools, gets prompts and reads resources")
	}
	req := &mcp.Request{Method: in.Method, Name: in.Name}
	if in.Method == mcp.MethodCallTool || in.Method == mcp.MethodGetPrompt {
		req.Params = req.Params.With("arguments", in.Arguments.JSON())
	} else if !rawjson.IsNull(in.Cursor) {
		req.Params = req.Params.With("cursor", in.Cursor)
	}
	var handler mcp.Handler = c.Gateway
	if in.Sandbox != "" {
		var err error
		if handler, err = c.confine(ctx, in.Sandbox, req); err != nil {
			return trialID{}, err
		}
		in.Name = req.Name
	}
	return c.trials.start(in, func(ctx context.Context, t *trial) outcome {
		res, err := c.client(handler, t).Do(operator(ctx), req)
		switch {
		case err == nil:
			return outcome{Result: res.Fields.JSON()}
		case errors.Is(ctx.Err(), context.Canceled):
			return outcome{Cancelled: true}
		}
		return outcome{Error: c.describe(err)}
	})
}

// client returns a client of handler whose user is the person who watches t.
func (c *console) client(handler mcp.Handler, t *trial) *client.Client {
	person := client.New(handler)
	person.Extensions = drawsPages
	person.Info = mcp.Implementation{Name: "toolbus-console", Version: "1"}
	person.Logger = c.Logger
	person.OnProgress = func(p mcp.Progress) { c.trials.change(t, func() { t.Progress = &p }) }
	person.Elicit = func(ctx context.Context, e *mcp.Elicitation) (*mcp.ElicitResult, error) {
		return c.trials.ask(ctx, t, e)
	}
	person.ElicitURL = func(ctx context.Context, e *mcp.Elicitation) (mcp.ElicitAction, error) {
		answer, err := c.trials.ask(ctx, t, e)
		if err != nil {
			return "", err
		}
		return answer.Action, nil
	}
	return person
}
