package script

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Report says how a script ended.
type Report struct {
	// Result is what [RunScript] would give a model. The other fields are its parts.
	Result mcp.ToolResult

	Value   []mcp.Content // what the script returned; nil if that was nothing, or if it failed
	Remarks string        // why it failed, the calls that went wrong, and its log

	// Causes has the endpoint's errors that the script was thrown and that ended it, even if it had wrapped them.
	Causes []error
}

// Run runs a script whose calls go to endpoint, for a client that cannot be asked questions.
// If the script fails, the Result has IsError set.
// An error means that it did not start, or that endpoint asked for input.
func (r *Runner) Run(ctx context.Context, endpoint mcp.Handler, code string) (Report, error) {
	arguments := mcp.Object{{Name: "code", Value: rawjson.Quote(code)}}
	req := &mcp.Request{Method: mcp.MethodCallTool, Name: RunScript, Params: mcp.Object{{Name: "arguments", Value: arguments.JSON()}}}
	x, err := r.start(ctx, endpoint, req, code, &thrownErrors{})
	if err != nil {
		return Report{}, err
	}
	res, err := x.attend(ctx, req)
	if err == nil && res.Type == mcp.InputRequired { // Nobody will answer, so it must not stay parked.
		err = errors.New("the script was stopped, since its endpoint asked for input")
		x.abort(err)
	}
	if err != nil {
		return Report{}, err
	}
	return x.ending, nil
}

// thrownErrors are the endpoint's errors, each with the text that the script was thrown for it. A nil one keeps nothing.
type thrownErrors struct {
	mu   sync.Mutex
	kept []thrownError
}

type thrownError struct {
	text  string
	cause error
}

func (t *thrownErrors) add(text string, cause error) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.ContainsFunc(t.kept, func(e thrownError) bool { return e.text == text }) {
		t.kept = append(t.kept, thrownError{text, cause})
	}
}

// behind returns the errors that led to the message of an uncaught exception. Only text comes back from the engine.
func (t *thrownErrors) behind(message string) (causes []error) {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.kept {
		if strings.Contains(message, e.text) {
			causes = append(causes, e.cause)
		}
	}
	return causes
}
