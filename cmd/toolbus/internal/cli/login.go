package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// loginFlags are the flags of toolbus login.
type loginFlags struct {
	hub.LoginSettings
	secretEnv string
}

func (a *app) loginCommand() *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use:   "login SERVER",
		Short: "Log in to a server",
		Long: `Log in to a server.

The login page opens in your browser, and its URL is printed. If the browser is
on another machine, paste the address that it ends on. Later commands use the
token, and these flags, until you log out.`,
		Example: `  toolbus login https://mcp.example.com/mcp
  toolbus login https://mcp.example.com/mcp --client-credentials --client-id ci --client-secret-env CI_SECRET`,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.Scopes, "scope", nil, "ask for this `SCOPE`; repeat it for more (default: those that the server names)")
	flags.StringVar(&f.Issuer, "issuer", "", "accept only the authorization server at this `URL`, and trust its addresses")
	flags.StringVar(&f.ClientID, "client-id", "", "the `ID` of a client that you registered (default: toolbus registers itself)")
	flags.StringVar(&f.secretEnv, "client-secret-env", "", "the environment `VARIABLE` that holds that client's secret")
	flags.BoolVar(&f.ClientCredentials, "client-credentials", false, "log in as the client itself, with no browser")
	flags.StringVar(&f.CallbackHost, "callback-host", "", "the `HOST` that the browser comes back to: localhost or a loopback address (default 127.0.0.1)")
	flags.Uint16Var(&f.CallbackPort, "callback-port", 0, "the `PORT` that the browser comes back to (default: the last one, or any that is free)")
	return a.accountCommand(cmd, func(ctx context.Context, h *hub.Hub, t target) error {
		change := func(s *hub.LoginSettings) error { return f.apply(flags, s) }
		if err := h.LogIn(ctx, t.entry, a.browser(t, a.screen.File), change); err != nil {
			return err
		}
		a.screen.Show("Logged in to " + t.label() + ".")
		return nil
	})
}

// apply puts the flags that were given in place of the stored settings.
func (f *loginFlags) apply(flags *pflag.FlagSet, s *hub.LoginSettings) (err error) {
	if flags.Changed("scope") {
		s.Scopes = strings.Fields(strings.Join(f.Scopes, " "))
	}
	if flags.Changed("issuer") {
		s.UseClient(f.Issuer, s.ClientID)
	}
	if flags.Changed("client-id") {
		s.UseClient(s.Issuer, f.ClientID)
	}
	if flags.Changed("client-credentials") {
		s.ClientCredentials = f.ClientCredentials
	}
	if flags.Changed("callback-host") {
		s.CallbackHost = f.CallbackHost
	}
	if flags.Changed("callback-port") {
		s.CallbackPort = f.CallbackPort
	}
	if flags.Changed("client-secret-env") {
		if s.ClientSecret, err = secretFromEnv("--client-secret-env", f.secretEnv); err != nil {
			return err
		}
	}
	switch {
	case s.ClientSecret != "" && s.ClientID == "":
		return terminal.Usagef("--client-secret-env needs --client-id")
	case s.ClientCredentials && s.ClientSecret == "":
		return terminal.Usagef("--client-credentials needs --client-id and --client-secret-env")
	}
	return nil
}

// accountCommand makes cmd take one SERVER, of the kind that can have a login.
func (a *app) accountCommand(cmd *cobra.Command, run func(context.Context, *hub.Hub, target) error) *cobra.Command {
	cmd.ValidArgsFunction = a.completeServer
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || cmd.ArgsLenAtDash() >= 0 {
			return terminal.Usagef("give the name or the URL of one server; usage: toolbus %s", cmd.Use)
		}
		t, err := a.findServer(args[0])
		if err != nil {
			return err
		}
		if t.entry.Command != "" {
			return terminal.Usagef("%s is a command, which has no login; give it its keys by \"env\" in the config", t.label())
		}
		h, err := hub.Open(cmd.Context(), t.config, a.hubOptions(hub.Direct))
		if err != nil {
			return classify(err)
		}
		defer h.Close()
		return classify(run(cmd.Context(), h, t))
	}
	return cmd
}

// withLogin runs a command, and again after a login if the server wants one and the user is
// there. The login thus happens outside any request, where no time limit counts it.
func (s *session) withLogin(ctx context.Context, run func() error) error {
	t := s.target
	const maxLogins = 2 // the first, and a step up
	var met string
	for logins := 0; ; logins++ {
		err := run()
		if !errors.Is(err, auth.ErrLoginRequired) || t.entry.URL == "" && t.entry.OpenAPI == nil {
			return err
		}
		if logins == maxLogins || err.Error() == met {
			return fmt.Errorf("the server refuses the token of a new login: %w", err)
		}
		met = err.Error()
		tty, absent := terminal.OpenTerminal()
		if absent != nil {
			return fmt.Errorf("%w\nRun: %s\nIf it takes a fixed token instead, as toolbus serve does, give --bearer-env VARIABLE", err, s.hub.LoginCommand(t.entry))
		}
		s.screen.ClearProgress()
		s.screen.Say("%v", err)
		err = s.hub.LogIn(ctx, t.entry, s.browser(t, tty), nil)
		tty.Close()
		if err != nil {
			return err
		}
		if s.callBegan.Load() {
			return errors.New("you are logged in now, but the call had already begun and was not repeated; check its effects before you run it again")
		}
	}
}

// A callWatcher notes when a server may have begun a tool's work, after which a command must not start over.
type callWatcher struct {
	next  mcp.Handler
	began *atomic.Bool
}

func (w callWatcher) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := w.next.ServeMCP(ctx, req)
	if req.Method == mcp.MethodCallTool && (!errors.Is(err, auth.ErrLoginRequired) || errors.Is(err, mcp.ErrInterrupted)) {
		w.began.Store(true)
	}
	return res, err
}
