package mcp

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// The codes of an [Error].
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022

	// CodeInsufficientScope is Toolbus's own, outside the reserved range: see [CheckScopes].
	CodeInsufficientScope = 403
)

// ErrInterrupted is wrapped by the error of a request that was sent but never
// answered, because the connection or the server went away. The request may
// have had its effects, so Toolbus does not send it again.
var ErrInterrupted = errors.New("the call was interrupted and may have run")

// An Error is a failure of the protocol, such as a call to an unknown tool.
// A tool that ran and failed is no Error: see [ToolResult].
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitzero"`

	// FromPeer is set if the other end of a connection said this, and not this process.
	FromPeer bool `json:"-"`

	// Cause, if not nil, is why this process failed the request, such as a [*TooLargeError]. It is never sent.
	Cause error `json:"-"`

	scopes []string
}

// Unwrap returns the Cause.
func (e *Error) Unwrap() error { return e.Cause }

// A TooLargeError is the cause of an [Error] about a message that is past [Limits.MessageBytes].
type TooLargeError struct {
	Limit int // in bytes
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the message is larger than %d bytes%s", e.Limit, setting.Hint("Limits.MessageBytes"))
}

// RequiredScopes returns the scopes of a failed [CheckScopes] in this process,
// and nil for any other error. What a peer demands is about another token.
func (e *Error) RequiredScopes() []string { return e.scopes }

// Errorf returns an Error with a formatted message.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (MCP error %d)", e.Message, e.Code)
}

// ResourceNotFound returns the error for reading a URI that names nothing.
func ResourceNotFound(uri string) *Error {
	err := Errorf(CodeInvalidParams, "resource not found: %s", uri)
	err.Data = Object{{"uri", rawjson.Quote(uri)}}.JSON()
	return err
}

// MissingCapability returns the error for a request that needs more than its client declared.
func MissingCapability(required ClientCapabilities) *Error {
	capabilities := rawjson.MustMarshal(required)
	err := Errorf(CodeMissingCapability, "this request needs a client that declares the capabilities %s", capabilities)
	err.Data = Object{{"requiredCapabilities", capabilities}}.JSON()
	return err
}
