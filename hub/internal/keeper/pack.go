package keeper

import (
	"context"
	"errors"

	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A client must not be able to tell a kept server from its own child. But a transport hides
// the errors that are not the protocol's, and adds its own members to lists and discoveries.
// So those outcomes cross the socket packed into one member, which it leaves alone.
const packedMember = "kept"

// socketLimits leave room above the server's own, which the keeper enforces.
func socketLimits(server mcp.Limits) mcp.Limits {
	server = server.OrDefaults()
	return mcp.Limits{MessageBytes: server.MessageBytes + 32<<20, Depth: server.Depth + 8}.OrDefaults()
}

// A packedError is all that callers learn from an error.
type packedError struct {
	Text        string     `json:"text"`
	Refusal     *mcp.Error `json:"refusal,omitzero"`
	FromPeer    bool       `json:"fromPeer,omitzero"`
	SizeLimit   int        `json:"sizeLimit,omitzero"`
	Interrupted bool       `json:"interrupted,omitzero"`
	NotStarted  bool       `json:"notStarted,omitzero"`
}

func isPacked(req *mcp.Request, res *mcp.Result) bool {
	return res.Type == mcp.Complete && req.Method != mcp.MethodCallTool && req.Method != mcp.MethodListen
}

func packResult(req *mcp.Request, res *mcp.Result) *mcp.Result {
	if !isPacked(req, res) {
		return res
	}
	return &mcp.Result{Fields: mcp.Object{{Name: packedMember, Value: res.Fields.JSON()}}, Meta: res.Meta}
}

func packError(err error) *mcp.Error {
	packed := packedError{
		Text:        err.Error(),
		Interrupted: errors.Is(err, mcp.ErrInterrupted),
		NotStarted:  errors.Is(err, child.ErrStart),
	}
	outer := mcp.Errorf(mcp.CodeInternal, "the kept server failed")
	if refusal, ok := errors.AsType[*mcp.Error](err); ok {
		packed.Refusal = refusal
		packed.FromPeer = refusal.FromPeer
		if refusal.Code != mcp.CodeInternal { // A subscription is tried again after an internal error only.
			outer.Code = mcp.CodeInvalidRequest
		}
	}
	if size, ok := errors.AsType[*mcp.TooLargeError](err); ok {
		packed.SizeLimit = size.Limit
	}
	outer.Data = mcp.Object{{Name: packedMember, Value: rawjson.MustMarshal(packed)}}.JSON()
	return outer
}

// unpackError returns err itself if that is about the socket, and not the server.
func unpackError(err error) error {
	outer, ok := errors.AsType[*mcp.Error](err)
	var packed packedError
	if !ok || rawjson.Unmarshal(rawjson.Get(outer.Data, packedMember), &packed) != nil {
		return err
	}
	unpacked := &serverError{text: packed.Text}
	if refusal := packed.Refusal; refusal != nil {
		refusal.FromPeer = packed.FromPeer
		if packed.SizeLimit != 0 {
			refusal.Cause = &mcp.TooLargeError{Limit: packed.SizeLimit}
		}
		if refusal.Error() == packed.Text {
			return refusal
		}
		unpacked.causes = append(unpacked.causes, refusal)
	}
	if packed.Interrupted {
		unpacked.causes = append(unpacked.causes, mcp.ErrInterrupted)
	}
	if packed.NotStarted {
		unpacked.causes = append(unpacked.causes, child.ErrStart)
	}
	return unpacked
}

// A serverError is an error of the keeper's connection to its server.
type serverError struct {
	text   string
	causes []error
}

func (e *serverError) Error() string   { return e.text }
func (e *serverError) Unwrap() []error { return e.causes }

type unpackingConn struct{ mcp.Conn }

func (c unpackingConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := c.Conn.ServeMCP(ctx, req)
	if err != nil {
		return nil, unpackError(err)
	}
	if isPacked(req, res) {
		res.Fields = mcp.Split(res.Fields.Get(packedMember))
	}
	return res, nil
}
