package cli

import (
	"context"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/console"
	"github.com/toolbus-mcp/toolbus/internal/home"
	"github.com/toolbus-mcp/toolbus/internal/redact"
)

type consoleFlags struct {
	addr  string // empty for no console
	alone bool   // with no MCP endpoint
}

func (a *app) consoleCommand() *cobra.Command {
	at := endpoint{console: consoleFlags{alone: true}}
	var locked bool
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Watch, try and approve in a browser",
		Long: `Serve a page on this machine that shows your servers, their tools, the calls of
every toolbus that you run, and what waits for approval.

It prints a link that opens the page once, and then a new one.`,
		Example: `  toolbus console
  toolbus console --listen :7070`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return classify(a.serve(cmd.Context(), &at, "", locked))
		},
	}
	cmd.Flags().StringVar(&at.console.addr, "listen", ":0", "listen at the loopback `ADDR`; :0 takes any free port")
	cmd.Flags().BoolVar(&locked, "locked", false, "pin nothing new: offer only what the lock file already holds")
	return cmd
}

// A consoleRun is a console that listens, and has yet to be served.
type consoleRun struct {
	net.Listener
	app      *app
	announce func(link string)
	secrets  redact.Secrets // kept out of reviews, as they are out of pins
}

// listenConsole returns nil if no console is asked for. Call it after openGuards, and before the first request.
func (a *app) listenConsole(at *endpoint) (*consoleRun, error) {
	if at.console == (consoleFlags{}) {
		return nil, nil
	}
	r := &consoleRun{app: a}
	// Links do not go through the screen, since a part of one may equal a hidden value.
	out, renews := a.screen.file, a.screen.terminal
	if at.console.alone {
		out, renews = os.Stdout, true
	} else if at.addr == "" && !a.screen.terminal {
		return nil, usagef("--console would print its secret link into the host's log, where a model could read it; run 'toolbus console' beside the host, or add --http")
	}
	first := true
	r.announce = func(link string) {
		if first {
			fmt.Fprintf(out, "console at %s\n", link)
		} else if renews { // A service's log is left with no link that works.
			fmt.Fprintf(out, "the link was used; for another browser: %s\n", link)
		}
		first = false
	}
	var err error
	if r.Listener, err = console.Listen(at.console.addr); err != nil {
		return nil, usagef("%w", err)
	}
	a.shareTokens(r.secrets.Add)
	return r, nil
}

func (r *consoleRun) serve(ctx context.Context, g *gateway.Gateway) error {
	a := r.app
	settings := console.Config{
		Gateway: g, Guard: a.guards.Guard, Pins: a.guards.pins,
		Review: r.review, Announce: r.announce, Redact: a.screen.secrets.Replace, Logger: a.screen.logger(),
	}
	if a.guards.audit != nil {
		settings.AuditPath, _ = home.Path("audit.jsonl") // The log was opened there.
	}
	return console.Serve(ctx, r.Listener, settings)
}

func (r *consoleRun) review(ctx context.Context, server string) (*pin.Review, error) {
	t, err := r.app.findConfigured(server)
	if err != nil || t.entry.Unpinned {
		return nil, err
	}
	for _, s := range t.config.Servers {
		r.secrets.Add(s.Credentials...)
	}
	return r.app.reviewServer(ctx, r.app.guards.pins, t.entry, &r.secrets)
}
