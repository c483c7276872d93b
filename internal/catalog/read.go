package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Capabilities are declared when a catalog is made or pinned. Some servers list other
// tools for other capabilities, and neither must depend on who asked first.
var Capabilities = json.RawMessage(`{"elicitation":{"form":{},"url":{}},"sampling":{}}`)

// PageCapabilities take the place of [Capabilities] for clients that draw the pages of Apps. Servers list other tools for those.
var PageCapabilities = mcp.Split(Capabilities).With("extensions",
	json.RawMessage(`{"`+mcp.ExtensionUI+`":{"mimeTypes":["`+mcp.PageMIMEType+`"]}}`)).JSON()

// The bounds on one list of one server.
const (
	MaxEntries = 50_000
	MaxBytes   = 16 << 20
	pageTime   = time.Minute
)

func hasRoom(entries, bytes int) bool { return entries < MaxEntries && bytes < MaxBytes }

// Read returns the entries on all pages of a list. Of those with one name the first counts, and
// a list past the bounds is cut short, with a warning. With an error it returns those that came before.
func Read(ctx context.Context, h mcp.Handler, k Kind, logger *slog.Logger) (entries [][]byte, err error) {
	lister := client.New(h)
	lister.Timeout = pageTime
	lister.IdleTimeout = -1
	if IsForCall(ctx) {
		lister.Timeout = -1
	}
	lister.Logger = logger
	taken, size := map[string]bool{}, 0
	for entry, err := range lister.List(ctx, k.Method()) {
		if err != nil {
			return entries, err
		}
		name := rawjson.String(rawjson.Get(entry, k.Key()))
		if taken[name] {
			continue
		}
		taken[name] = true
		entries = append(entries, bytes.Clone(entry)) // The rest of its page is not counted, so it must not be kept.
		size += len(entry)
		if !hasRoom(len(entries), size) {
			warnCut(logger, k)
			break
		}
	}
	return entries, nil
}

func warnCut(logger *slog.Logger, k Kind) {
	logger.Warn("cut a list short", "method", k.Method(), "maxEntries", MaxEntries, "maxBytes", MaxBytes)
}

// Client returns the _meta of the requests of one client.
func Client(info, capabilities json.RawMessage) mcp.Object {
	return mcp.Object{{Name: mcp.MetaClientInfo, Value: info}, {Name: mcp.MetaClientCapabilities, Value: capabilities}}
}

// withMeta returns h with every request made in the name of one client.
func withMeta(h mcp.Handler, meta mcp.Object) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		own := *req
		own.Meta = meta
		return h.ServeMCP(ctx, &own)
	})
}

// LacksMethod reports whether err is a server's answer that it has no such method, as for a list that it does not offer.
func LacksMethod(err error) bool {
	refusal, ok := errors.AsType[*mcp.Error](err)
	return ok && refusal.Code == mcp.CodeMethodNotFound
}
