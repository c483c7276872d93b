// Package modern is the edge of the stateless era, revision 2026-07-28, in both
// directions. A Handler already speaks its shapes, so little is converted here.
package modern

import (
	"context"
	"encoding/json"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Version is the era's one revision.
const Version = "2026-07-28"

var (
	quotedVersion = json.RawMessage(`"` + Version + `"`)
	complete      = json.RawMessage(`"complete"`)
)

// CheckMeta returns an error if a request lacks the _meta that every modern one has.
func CheckMeta(msg *jsonrpc.Message) *mcp.Error {
	if rawjson.Kind(msg.Meta.Get(hop.MetaVersion)) != '"' || rawjson.Kind(msg.Meta.Get(mcp.MetaClientCapabilities)) != '{' {
		return mcp.Errorf(mcp.CodeInvalidParams, "params._meta needs the string %q and the object %q", hop.MetaVersion, mcp.MetaClientCapabilities)
	}
	return nil
}

// Unsupported returns the error for a request in a revision that Toolbus does not speak.
func Unsupported(requested string) *mcp.Error {
	err := mcp.Errorf(mcp.CodeUnsupportedVersion, "protocol version %.40q is not supported; use one of %q", requested, mcp.Versions())
	err.Data = mcp.Object{
		{Name: "supported", Value: rawjson.MustMarshal(mcp.Versions())},
		{Name: "requested", Value: rawjson.Quote(requested)},
	}.JSON()
	return err
}

// Serve answers a modern request with h, which comes from [hop.Shield].
func Serve(ctx context.Context, h mcp.Handler, msg *jsonrpc.Message, send hop.Sender) *jsonrpc.Message {
	req, invalid := request(msg, send)
	if invalid != nil {
		return msg.Fail(invalid)
	}
	res, err := h.ServeMCP(ctx, req)
	if msg.Method == mcp.MethodListen && err == nil {
		return reply(msg, &mcp.Result{Meta: mcp.Object{{Name: hop.MetaSubscription, Value: msg.ID}}})
	}
	if err != nil {
		return msg.Fail(allowedError(msg.Method, hop.Public(ctx, err)))
	}
	if res.Type != mcp.Complete {
		if err := checkIncomplete(req, res); err != nil {
			return msg.Fail(err)
		}
	}
	return reply(msg, res)
}

func request(msg *jsonrpc.Message, send hop.Sender) (*mcp.Request, *mcp.Error) {
	if err := CheckMeta(msg); err != nil {
		return nil, err
	}
	if version := msg.Meta.Get(hop.MetaVersion); string(version) != string(quotedVersion) && rawjson.String(version) != Version {
		return nil, Unsupported(rawjson.String(version))
	}
	switch msg.Method {
	case hop.Initialize, "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
		// A Handler that relays would pass these to a legacy server, whose session they would change.
		return nil, mcp.Errorf(mcp.CodeMethodNotFound, "revision %s has no method %q", Version, msg.Method)
	case mcp.MethodListen:
		if send == nil {
			return nil, mcp.Errorf(mcp.CodeInvalidRequest, "%s needs a client that accepts text/event-stream", msg.Method)
		}
	}
	req, err := hop.Request(msg, send)
	if err != nil {
		return nil, err
	}
	if level := req.LogLevel(); !rawjson.IsNull(req.Meta.Get(mcp.MetaLogLevel)) && !level.Admits(level) {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%.40q is not a log level", level)
	}
	return req, nil
}

func reply(msg *jsonrpc.Message, res *mcp.Result) *jsonrpc.Message {
	body := append(make(mcp.Object, 0, len(res.Fields)+1), mcp.Member{Name: "resultType", Value: complete})
	body = append(body, hop.Tidy(res.Fields).Without("resultType")...)
	if res.Type != mcp.Complete {
		body[0].Value = rawjson.Quote(string(res.Type))
	}
	if len(res.Questions) > 0 {
		body = append(body, mcp.Member{Name: "inputRequests", Value: rawjson.MustMarshal(res.Questions)})
	}
	if res.State != "" {
		body = append(body, mcp.Member{Name: "requestState", Value: rawjson.Quote(res.State)})
	}
	if res.Type == mcp.Complete && isCacheable(msg.Method) {
		body = withCacheHint(body)
	}
	meta := res.Meta
	if msg.Method == mcp.MethodDiscover {
		if access.NeedsSession(res) {
			meta = meta.With(mcp.MetaLegacyServer, json.RawMessage("true"))
		}
		body = body.With("supportedVersions", rawjson.MustMarshal(mcp.Versions()))
	}
	return &jsonrpc.Message{ID: msg.ID, Body: body, Meta: meta}
}

func isCacheable(method string) bool {
	switch method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListPrompts,
		mcp.MethodListResources, mcp.MethodListTemplates, mcp.MethodReadResource,
		mcp.MethodListSkills, mcp.MethodGetSkill:
		return true
	}
	return false
}
