package hub

import (
	"context"
	"maps"
	"net/http"
	"net/url"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub/internal/account"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

// dialURL authorizes requests as each caller, or else by the entry's own header or password, or else by the user's login.
func (h *Hub) dialURL(s config.Server, options mcp.DialOptions) (mcp.Conn, error) {
	options.Lifetime = h.sessionLifetime(s)
	header := h.headerOf(s)
	dialer := mcphttp.Dialer{DialOptions: options, Header: header}
	address, _ := url.Parse(s.URL) // It was admitted.
	switch {
	case h.actsPerCaller(s):
		dialer.Client = &http.Client{Transport: h.gate.Broker.Transport(h.upstreamOf(s))}
	case header.Get("Authorization") == "" && address.User == nil:
		open := func(ctx context.Context) (*account.Account, error) { return h.accountAtURL(ctx, s) }
		dialer.Client = &http.Client{Transport: &account.Transport{Open: open}}
	}
	return dialer.Dial(s.URL), nil
}

// headerOf returns the headers for the origin of s: the entry's, and over them those of the command line.
func (h *Hub) headerOf(s config.Server) http.Header {
	header := http.Header{}
	maps.Copy(header, s.Header)
	maps.Copy(header, h.options.Overrides.Header)
	return header
}
