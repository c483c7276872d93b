package cli

import (
	"context"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/budget"
)

// settleTime is when a proxy gives back the memory that its start took. Hosts keep dozens
// of proxies, and most stay idle, so that they would not collect their garbage for a long time.
const settleTime = 2 * time.Second

func (a *app) proxyCommand() *cobra.Command {
	var at endpoint
	var dial dialFlags
	var inherit bool
	cmd := &cobra.Command{
		Use:   "proxy SERVER",
		Short: "Serve one server under its own names, on stdio or HTTP",
		Example: `  toolbus proxy https://mcp.example.com/mcp
  toolbus proxy --http :8080 -- go run ./examples/shop`,
		ValidArgsFunction: a.completeServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			return classify(a.proxy(cmd.Context(), &at, &dial, inherit, args, cmd.ArgsLenAtDash()))
		},
	}
	dial.register(cmd)
	at.register(cmd)
	cmd.Flags().BoolVar(&inherit, "inherit", false, "give the server this folder, this whole environment and the client's roots, as if the client had started it")
	return cmd
}

func (a *app) proxy(ctx context.Context, at *endpoint, dial *dialFlags, inherit bool, args []string, dash int) error {
	if _, err := dial.header(); err != nil { // First, since a header without its quotes leaves a key among args.
		return err
	}
	t, rest, err := a.splitTarget(args, dash)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return terminal.Usagef("too many arguments; usage: toolbus proxy SERVER\nWith -- COMMAND, leave SERVER out.")
	}
	a.screen.DropWhenBlocked()
	budget.TellCollector()
	opts := a.hubOptions(hub.Serve)
	opts.HTTP = at.addr != ""
	opts.HostSession = !opts.HTTP
	opts.Inherit = inherit
	if !opts.HTTP { // An HTTP caller may be far from this machine's browser.
		opts.Browser = func(config.Server) *auth.Browser { return a.unattendedBrowser(t) }
	}
	if inherit { // A host keeps what its servers write there.
		opts.Stderr = func() io.Writer { return a.screen }
	}
	if err := dial.apply(&opts, a.screen, false); err != nil {
		return err
	}
	connect := (*hub.Hub).Connect
	if t.entry.Name == "" {
		opts.Mode = hub.Direct
		connect = (*hub.Hub).Bridge
	}
	if opts.Mode == hub.Serve && !opts.HTTP {
		if opts.Keep, err = keepOptions(); err != nil {
			return err
		}
	}
	if opts.HTTP { // The config's "auth" describes the endpoint of serve. This one has only its owner.
		t.config.Auth = nil
	}
	h, err := hub.Open(ctx, t.config, opts)
	if err != nil {
		return err
	}
	defer h.Close()
	conn, err := connect(h, t.entry)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := a.requireOwnerToken(ctx, at, h); err != nil {
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if opts.Mode == hub.Serve && !opts.HTTP {
		watcher := hub.NewWatcher(t.config.Path)
		watching.Go(func() { watcher.Run(ctx, h, a.showReloadFailure) })
	}
	defer time.AfterFunc(settleTime, debug.FreeOSMemory).Stop()
	err = a.serveAt(ctx, at, conn, dial.endpointLimits(t.entry.Timeout))
	return leaveHost(ctx, h, err)
}

func (a *app) showReloadFailure(_ *config.Config, err error) {
	if err != nil {
		a.screen.Say("the config was not reloaded, and the old one stays: %v", err)
	}
}
