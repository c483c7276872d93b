package era

import (
	"context"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// HoldOutgoing charges a message to the caller of ctx, until the transport has written it and releases the Hold.
// A response may wait for room. If there is none, it returns what to send
// instead: an error in place of a response, and nil in place of anything else.
func (s *Server) HoldOutgoing(ctx context.Context, msg *jsonrpc.Message) (*jsonrpc.Message, *budget.Hold) {
	return s.holdOutgoing(ctx, msg, msg != nil && msg.Method == "")
}

func (s *Server) holdOutgoing(ctx context.Context, msg *jsonrpc.Message, mayWait bool) (*jsonrpc.Message, *budget.Hold) {
	if msg == nil {
		return nil, nil
	}
	meter := budget.Meter{Context: ctx, Kind: budget.Result, NoWait: !mayWait}
	if meter.Cover(msg.Size()) == nil {
		return msg, meter.Detach()
	}
	s.LogNoMemory(ctx)
	if msg.Method != "" {
		return nil, nil
	}
	return withoutResults(msg), nil
}

// withoutResults returns a response with an error in place of each large result.
func withoutResults(reply *jsonrpc.Message) *jsonrpc.Message {
	if reply.Batch != nil {
		parts := make([]*jsonrpc.Message, len(reply.Batch))
		for i, part := range reply.Batch {
			parts[i] = withoutResults(part)
		}
		return &jsonrpc.Message{Batch: parts}
	}
	if reply.Size() <= budget.Small {
		return reply
	}
	return reply.Fail(mcp.Errorf(mcp.CodeInternal, "the request has run, but its result of %d bytes was dropped: %s", reply.Size(), budget.ErrFull.Message))
}

// LogNoMemory tells the operator that the caller of ctx has met the budget of bytes.
func (s *Server) LogNoMemory(ctx context.Context) {
	s.LimitLog.Hit(ctx, budget.LimitName, "value", budget.Size())
}
