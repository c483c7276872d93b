package legacy

import (
	"context"
	"encoding/json"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// pingTime is how long a client has to answer the ping that tests a stream.
const pingTime = 10 * time.Second

// CannotStream returns the error for what needs a stream, where none reaches the client.
// It is not an internal error, since clients retry those.
func CannotStream(format string, args ...any) *mcp.Error {
	err := mcp.Errorf(mcp.CodeInvalidRequest, format, args...)
	err.Data = json.RawMessage(`{"cannotStream":true}`)
	return err
}

// IsCannotStream reports whether err is from [CannotStream], in this process or in a peer.
func IsCannotStream(err *mcp.Error) bool {
	return err != nil && string(rawjson.Get(err.Data, "cannotStream")) == "true"
}

var errBuffered = CannotStream("the client did not answer a ping within %v, so no question or notification would reach it. "+
	"HTTP middleware or a proxy probably buffers the server's responses: serve the MCP endpoint outside it", pingTime)

type doubtKey struct{}

// DoubtDelivery marks a request whose stream may be held back until the request ends.
// Before a question or a subscription relies on that stream, the session calls check,
// which returns an error if the stream is sure to be held back. If not, it pings the client.
func DoubtDelivery(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, doubtKey{}, check)
}

// checkDelivery returns an error unless what is sent during the request of ctx reaches the client.
// The question itself cannot be the test, since a person may take any time to answer.
func (s *Session) checkDelivery(ctx context.Context, send hop.Sender) error {
	check, isDoubted := ctx.Value(doubtKey{}).(func() error)
	if !isDoubted {
		return nil
	}
	if err := check(); err != nil {
		return err
	}
	if send == nil || s.hasAnswered.Load() {
		return nil
	}
	pinging, cancel := context.WithTimeoutCause(ctx, pingTime, errBuffered)
	defer cancel()
	_, err := s.ask(pinging, mcp.Question{Method: ping}, send)
	if s.hasAnswered.Load() { // Even an error shows that the ping arrived.
		return nil
	}
	if err == error(errBuffered) {
		s.logger.WarnContext(ctx, "refused a question or a subscription", "error", err)
	}
	return err
}

// subscribeIfDelivered subscribes before it tests the stream, because a ping fixes
// the HTTP status, which a refusal for lack of scopes needs for its challenge.
func (s *Session) subscribeIfDelivered(ctx context.Context, uri string, trace mcp.Object, send hop.Sender) error {
	if err := s.subscribe(ctx, uri, trace); err != nil {
		return err
	}
	if err := s.checkDelivery(ctx, send); err != nil {
		_ = s.unsubscribe(ctx, uri) // If that fails, the subscription ends with its session.
		return err
	}
	return nil
}
