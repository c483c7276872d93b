package server

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/toolbus-mcp/toolbus/mcp"
)

var (
	// ErrNotFound is what a resource's function returns, or wraps, for a URI that
	// names nothing; [fs.ErrNotExist] does as well. From a prompt's function it
	// means that an argument names nothing, and the client gets the error's text.
	ErrNotFound = errors.New("not found")

	// ErrDeclined is the error of a question when the user says no.
	ErrDeclined = errors.New("the user declined")

	// ErrDismissed is the error of a question that the user closed without a choice. It wraps [ErrDeclined].
	ErrDismissed = fmt.Errorf("%w to answer", ErrDeclined)
)

// codeDeclined lies outside the range that JSON-RPC and MCP reserve.
const codeDeclined = -1

// A failure turns the error of a feature's function into the outcome of its call.
type failure func(c *call, err error) (*mcp.Result, error)

// An unsendable is the server's own fault, such as an output that cannot be encoded, so no model is told of it.
type unsendable struct{ error }

// misuse is the error for a function that uses this package wrongly.
func misuse(format string, args ...any) error {
	return unsendable{fmt.Errorf(format, args...)}
}

func toolFailure(c *call, err error) (*mcp.Result, error) {
	if _, ok := errors.AsType[unsendable](err); ok || ownError(err) != nil {
		return nil, c.handlerError(err)
	}
	return textResult(nil, err.Error(), mcp.Member{Name: "isError", Value: []byte("true")})
}

func resourceFailure(c *call, err error) (*mcp.Result, error) {
	if errors.Is(err, ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return nil, mcp.ResourceNotFound(c.req.Name)
	}
	return nil, c.handlerError(err)
}

func promptFailure(c *call, err error) (*mcp.Result, error) {
	if errors.Is(err, ErrNotFound) {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%v", err)
	}
	return nil, c.handlerError(err)
}

// handlerError returns what ServeMCP returns for the error of a function.
func (c *call) handlerError(err error) error {
	if own := ownError(err); own != nil {
		return own
	}
	if errors.Is(err, ErrDeclined) {
		return mcp.Errorf(codeDeclined, "%v", ErrDeclined)
	}
	if _, fromPeer := errors.AsType[*mcp.Error](err); fromPeer {
		// Its code is about another request, and must not pass for this server's word on this one.
		err = errors.New(err.Error())
	}
	return fmt.Errorf("%s: %w", c.feature, err)
}

// ownError returns the protocol error in err, unless a peer said it.
func ownError(err error) *mcp.Error {
	if protocol, ok := errors.AsType[*mcp.Error](err); ok && !protocol.FromPeer {
		return protocol
	}
	return nil
}
