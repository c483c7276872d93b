package cli

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// An endpoint is where proxy and serve take requests, as their flags describe it.
type endpoint struct {
	addr   string // empty for stdio
	noAuth bool
	http   mcphttp.Server

	open atomic.Bool // requests are taken
}

func (e *endpoint) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&e.addr, "http", "", "serve HTTP at `ADDR`/mcp instead of stdio; a bare :PORT means this machine only")
	flags.BoolVar(&e.noAuth, "no-auth", false, "ask HTTP callers for no token")
	flags.BoolVar(&e.http.AllowAnyone, "allow-anyone", false, "allow --no-auth on an address that other machines can reach")
	flags.StringArrayVar(&e.http.AllowedHosts, "allow-host", nil, "accept `NAME` as the Host of a request, such as a reverse proxy's; repeat it for more")
	flags.StringArrayVar(&e.http.AllowedOrigins, "allow-origin", nil, "let web pages from `ORIGIN` call the endpoint; repeat it for more")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, name := range []string{"http", "no-auth", "allow-anyone", "allow-host", "allow-origin"} {
			if flags.Changed(name) && e.addr == "" {
				return terminal.Usagef("--%s needs an address to serve at, as in --http :8080", name)
			}
		}
		if e.http.AllowAnyone && !e.noAuth {
			return terminal.Usagef("--allow-anyone goes with --no-auth; leave both out to have callers asked for a token")
		}
		return nil
	}
}

// requireOwnerToken has an HTTP endpoint that nothing guards yet ask for the owner's token, unless --no-auth was given.
func (a *app) requireOwnerToken(ctx context.Context, e *endpoint, h *hub.Hub) error {
	if e.addr == "" || e.noAuth || e.http.Authorize != nil {
		return nil
	}
	token, err := h.OwnerToken(ctx)
	if err == nil {
		err = auth.Protect(&e.http, auth.Guard{Tokens: map[string]mcp.Caller{token.Value: {Subject: "owner"}}})
	}
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	a.screen.Say("callers must send 'Authorization: Bearer TOKEN', with the token in %s", token.Path)
	if token.IsNew && a.screen.IsTerminal { // Not through the screen, which hides it.
		fmt.Fprintf(a.screen.Verbatim(), "toolbus: the new token, shown only this once, is %s\n", token.Value)
	}
	return nil
}

// serveAt serves h until ctx is done or, on stdio, the input ends.
func (a *app) serveAt(ctx context.Context, e *endpoint, h mcp.Handler, limits mcp.Limits) error {
	if e.addr == "" {
		e.open.Store(true)
		return (&stdio.Server{Handler: h, Limits: limits, Logger: a.screen.Logger()}).Serve(ctx)
	}
	e.http.Handler = h
	e.http.Limits = limits
	e.http.Logger = a.screen.Logger()
	l, err := e.http.Listen(e.addr)
	if errors.Is(err, mcphttp.ErrExposed) {
		return terminal.Usagef("with --no-auth on %s, %w; leave --no-auth out, use :PORT for this machine alone, or add --allow-anyone", e.addr, mcphttp.ErrExposed)
	} else if err != nil {
		return terminal.Usagef("--http: %w", err)
	}
	e.open.Store(true)
	// Not through the screen: scripts read this line, and a part of it may equal a hidden value.
	fmt.Fprintf(a.screen.Verbatim(), "serving MCP at http://%s%s\n", l.Addr(), mcphttp.Path)
	return e.http.Serve(ctx, l)
}
