package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/console"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/mcp"
)

type consoleFlags struct {
	addr  string // empty for no console
	alone bool   // with no MCP endpoint
}

func (a *app) consoleCommand() *cobra.Command {
	s := &service{app: a, console: consoleFlags{alone: true}}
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
			return classify(s.run(cmd.Context()))
		},
	}
	cmd.Flags().StringVar(&s.console.addr, "listen", ":0", "listen at the loopback `ADDR`; :0 takes any free port")
	cmd.Flags().BoolVar(&s.locked, "locked", false, "pin nothing new: offer only what the lock file already holds")
	return cmd
}

// A consoleRun is a console that listens, and has yet to be served.
type consoleRun struct {
	net.Listener
	app      *app
	running  *console.Running
	announce func(link string)
	linkFile string // empty if links are printed
}

// listenConsole returns nil if there is to be no console.
func (s *service) listenConsole() (*consoleRun, error) {
	if s.console == (consoleFlags{}) {
		return nil, nil
	}
	logged := !s.console.alone && !s.screen.IsTerminal // Standard error is a host's log or a service's.
	underHost := logged && s.at.addr == ""
	l, err := console.Listen(s.console.addr)
	if _, refused := errors.AsType[*os.SyscallError](err); refused && underHost { // Hosts start many gateways with the same flags.
		s.screen.Say("warning: this gateway runs without a console: %v; --console :0 takes any free port", err)
		return nil, nil
	} else if err != nil {
		return nil, terminal.Usagef("%w", err)
	}
	r := &consoleRun{Listener: l, app: s.app, running: console.NewRunning(s.screen.Secrets.Replace)}
	switch {
	case logged:
		if r.linkFile, err = files.HomePath(fmt.Sprintf("console/%d.link", l.Addr().(*net.TCPAddr).Port)); err != nil {
			l.Close()
			return nil, terminal.Usagef("%w", err)
		}
		r.announce = r.saveLink
	case s.console.alone:
		r.announce = printLinks(os.Stdout)
	default: // Links do not go through the screen, since a part of one may equal a hidden value.
		r.announce = printLinks(s.screen.File)
	}
	return r, nil
}

// instrument has the console see a hub's calls while they run, and why they fail.
func (r *consoleRun) instrument(opts *hub.Options) {
	opts.Outer = func(s config.Server, guarded mcp.Handler) mcp.Handler { return r.running.Track(s.Name, guarded) }
	observe := opts.OnCall
	opts.OnCall = func(ctx context.Context, record audit.Record) {
		r.running.Logged(ctx, record)
		if observe != nil {
			observe(ctx, record)
		}
	}
}

func printLinks(out io.Writer) func(link string) {
	first := true
	return func(link string) {
		if first {
			fmt.Fprintf(out, "console at %s\n", link)
		} else {
			fmt.Fprintf(out, "the link was used; for another browser: %s\n", link)
		}
		first = false
	}
}

// saveLink keeps a link out of a log, which others may read, show to a model or paste into a bug report.
func (r *consoleRun) saveLink(link string) {
	err := os.MkdirAll(filepath.Dir(r.linkFile), 0o700)
	if err == nil {
		err = files.WriteAtomic(r.linkFile, []byte(link+"\n"), 0o600)
	}
	if err != nil {
		r.app.screen.Say("warning: the console's link cannot be saved: %v; set TOOLBUS_HOME to a folder that can be written", err)
		return
	}
	fmt.Fprintf(r.app.screen.Verbatim(), "the console's link is in %s\n", r.linkFile)
}

// Close removes the link's file while the port, which names it, is still this process's.
func (r *consoleRun) Close() error {
	if r.linkFile != "" {
		os.Remove(r.linkFile)
	}
	return r.Listener.Close()
}

func (r *consoleRun) serve(ctx context.Context, h *hub.Hub) error {
	parts := h.Parts()
	return console.Serve(ctx, r, console.Config{
		Hub:       h,
		Gateway:   parts.Gateway,
		Guard:     parts.Guard,
		AuditPath: parts.AuditPath,
		Running:   r.running,
		Announce:  r.announce,
		Redact:    r.app.screen.Secrets.Replace,
		Logger:    r.app.screen.Logger(),
	})
}
