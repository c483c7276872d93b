package serving

import (
	"context"
	"encoding/json"
	"sync"
)

// A Script is one run of a script that calls tools. It travels in the context of each of those calls,
// so that a guard can name it in the audit log, and can put a question to the person without ending the call.
type Script struct {
	// ID names the run in the audit log.
	ID string

	// Elicit puts the params of an elicitation to the script's client, and waits for the result.
	// It is for a client that has declared that it can be asked, and may be called concurrently.
	Elicit func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)

	// Hold, if not nil, is told that the call of ctx starts to wait for approval. Until release, the end of the script ends ctx.
	// If release returns an error, the call must not be sent.
	Hold func(ctx context.Context) (release func() error)

	// Values holds what the layers below keep until the script ends, each under a key of its own type.
	Values sync.Map
}

type scriptKey struct{}

// WithScript returns a context whose calls are made by s.
func WithScript(ctx context.Context, s *Script) context.Context {
	return context.WithValue(ctx, scriptKey{}, s)
}

// ScriptFrom returns the script that makes the call of ctx, or nil.
func ScriptFrom(ctx context.Context) *Script {
	s, _ := ctx.Value(scriptKey{}).(*Script)
	return s
}
