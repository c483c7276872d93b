package redact

import (
	"context"
	"errors"
	"slices"

	"github.com/toolbus-mcp/toolbus/guard/internal/retry"
	"github.com/toolbus-mcp/toolbus/internal/mask"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Mark stands for a secret in what a client gets. It is the same in every process and release.
const Mark = mask.Mark

// ErrMarked is the refusal of a request that brings a mark back. It is worded for a model.
var ErrMarked = errors.New("its input holds " + mask.Stamp + ", the mark that Toolbus put into an earlier result in place of a secret or of hidden text. " +
	"To send that on would overwrite the real text, and to leave that part out would lose it too. " +
	"Make an edit that does not touch that part, or ask the user to make the change. If you only meant to mention the mark, use other words")

// CheckRequest returns [ErrMarked] if req would hand a mark to a server, in its name, its parameters or its answers.
func CheckRequest(req *mcp.Request) error {
	switch req.Method {
	case mcp.MethodComplete, mcp.MethodListen: // They only look things up.
		return nil
	}
	isMarked := func(m mcp.Member) bool { return mask.JSONHasStamp(m.Value) }
	if mask.HasStamp(req.Name) || slices.ContainsFunc(req.Params, isMarked) || slices.ContainsFunc(req.Answers, isMarked) {
		return ErrMarked
	}
	return nil
}

// RefuseMarks stops each request that fails [CheckRequest].
func RefuseMarks(next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		err := CheckRequest(req)
		if err == nil {
			return next.ServeMCP(ctx, req)
		}
		if req.State != "" {
			retry.Abandon(ctx, next, req)
		}
		text := "The request was stopped: " + err.Error()
		if req.Method == mcp.MethodCallTool { // As a tool's failure, it reaches the model.
			return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(text)}, IsError: true})
		}
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s", text) // A client does not repeat such a request.
	})
}
