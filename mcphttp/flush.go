package mcphttp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/toolbus-mcp/toolbus/internal/era/legacy"
	"github.com/toolbus-mcp/toolbus/mcp"
)

var errNoFlush = legacy.CannotStream("the server cannot stream, so no question or notification would reach the client. " +
	"Its HTTP middleware cannot flush, as with http.TimeoutHandler: serve the MCP endpoint outside that middleware, or give its ResponseWriter an Unwrap method")

// innermost returns the last ResponseWriter that Unwrap leads to.
func innermost(w http.ResponseWriter) http.ResponseWriter {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return w
		}
		w = wrapper.Unwrap()
	}
}

// canFlush reports false if nothing written to w is sent before the handler returns.
// It asks the innermost writer, since those of routers have a Flush whatever they wrap.
func canFlush(w http.ResponseWriter) bool {
	switch innermost(w).(type) {
	case http.Flusher, interface{ FlushError() error }:
		return true
	}
	return false
}

// flush sends what was written, where w can. Some wrappers panic if what they wrap
// cannot flush, and on a timer's goroutine that would end the process.
func flush(w http.ResponseWriter) error {
	if !canFlush(w) {
		return nil
	}
	defer func() { recover() }()
	if err := http.NewResponseController(w).Flush(); !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}

// isUnwrapped reports whether w is net/http's own writer to the connection, or the recorder that stands for it in a test.
func isUnwrapped(w http.ResponseWriter) bool {
	t := reflect.TypeOf(w)
	if t.Kind() != reflect.Pointer {
		return false
	}
	from := t.Elem().PkgPath()
	return (from == "net/http" || from == "net/http/httptest") && canFlush(w)
}

// withDelivery returns the context for a legacy request that is answered on w.
// Any wrapper may buffer, even one that has a Flush.
func (s *Server) withDelivery(ctx context.Context, w http.ResponseWriter) context.Context {
	if isUnwrapped(w) {
		return ctx
	}
	return legacy.DoubtDelivery(ctx, func() error {
		if !canFlush(w) {
			return s.refuseStream(w)
		}
		return nil
	})
}

// refuseStream returns the error for what needs a stream on a w that cannot flush. The operator is told once which writer that is.
func (s *Server) refuseStream(w http.ResponseWriter) *mcp.Error {
	s.warnNoFlush.Do(func() {
		s.edge.Logger.Warn("refused a stream", "writer", fmt.Sprintf("%T", innermost(w)), "error", errNoFlush)
	})
	return errNoFlush
}

func (s *Server) warnOfWriteTimeout(w http.ResponseWriter) {
	s.warnWriteTimeout.Do(func() {
		s.edge.Logger.Warn("the web server's WriteTimeout will cut long calls and streams, since middleware hides the connection: "+
			"give its ResponseWriter an Unwrap method", "writer", fmt.Sprintf("%T", innermost(w)))
	})
}
