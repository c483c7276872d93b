package cli

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/observe"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/budget"
)

// listWait is how long toolbus list waits for a server. Unlike a host, it cannot be told of one later.
const listWait = 30 * time.Second

// A service is one run of serve or console.
type service struct {
	*app
	at      endpoint
	dial    dialFlags
	console consoleFlags
	metrics string // the address for metrics and health, if any
	profile string
	locked  bool
	without []string
	search  *gateway.SearchMode // nil for the config's
	scripts string              // "auto" or "off"; empty if not given

	hub *hub.Hub // set before the endpoint is open
}

func (a *app) serveCommand() *cobra.Command {
	s := &service{app: a}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve every configured server behind one endpoint",
		Long: `Serve every configured server behind one endpoint.

Tools and prompts are named SERVER__NAME. Over HTTP, each profile is also at
/mcp/NAME. Changes to the config apply while it runs. Past 100 tools, a model
gets find_tools in their place, and run_script: see 'toolbus search' and 'toolbus run'.

Each server's definitions are scanned and pinned on first sight, and a later change
waits for 'toolbus approve'. Calls follow the config's rules, and are logged.`,
		Example: `  toolbus serve
  toolbus serve --http :8080 --profile oncall`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("profile") && s.profile == "" { // An unset variable must not widen what is served.
				return terminal.Usagef("--profile needs a name; leave it out to serve everything")
			}
			return classify(s.run(cmd.Context()))
		},
	}
	s.at.register(cmd)
	s.dial.registerMessageLimit(cmd)
	cmd.Flags().StringVar(&s.profile, "profile", "", "serve only what the config's profile of this `NAME` chooses")
	cmd.Flags().StringArrayVar(&s.without, "without", nil, "leave out the server of this `NAME`; repeat it for more")
	cmd.Flags().Func("search", "find tools by search: `MODE` is auto, on or off (default: as the config says)", s.setSearch)
	cmd.Flags().Func("scripts", "offer run_script: `MODE` is auto, as the config says, or off (default: auto, but off with --search off)", s.setScripts)
	cmd.Flags().StringVar(&s.metrics, "metrics", "", "serve /metrics, /healthz and /readyz at `ADDR`; a bare :PORT means this machine only")
	cmd.Flags().StringVar(&s.console.addr, "console", "", "serve the console too, at the loopback `ADDR`; its link is printed on a terminal, and else saved in a file")
	cmd.Flags().BoolVar(&s.locked, "locked", false, "pin nothing new: serve only what the lock file already holds")
	cmd.Flags().BoolVarP(&s.dial.verbose, "verbose", "v", false, "show each message to and from the servers, and their own logs, on standard error")
	cmd.RegisterFlagCompletionFunc("profile", a.completeProfile)
	return cmd
}

func (s *service) setSearch(name string) error {
	modes := map[string]gateway.SearchMode{"auto": gateway.SearchAuto, "on": gateway.SearchOn, "off": gateway.SearchOff}
	mode, ok := modes[name]
	if !ok {
		return errors.New("want auto, on or off")
	}
	s.search = &mode
	return nil
}

func (s *service) setScripts(mode string) error {
	if mode != "auto" && mode != "off" {
		return errors.New(`want auto or off; "scripts": true in the config offers them without search`)
	}
	s.scripts = mode
	return nil
}

// withholdsScripts reports whether the flags keep run_script from the client. A host's entry has --search off
// so that the host's rules see each call by name, and a later edit to the config must not undo that.
func (s *service) withholdsScripts() bool {
	return s.scripts == "off" || s.scripts == "" && s.search != nil && *s.search == gateway.SearchOff
}

func (a *app) completeProfile(_ *cobra.Command, _ []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := a.loadConfig(); err == nil {
		offers = completeWords(slices.Sorted(maps.Keys(c.Profiles)), typed)
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

func (s *service) run(ctx context.Context) error {
	s.screen.DropWhenBlocked()
	budget.TellCollector()
	path, err := s.configPath()
	if err != nil {
		return err
	}
	watcher := hub.NewWatcher(path)
	c, err := s.loadServable(s.profile)
	if err != nil {
		return err
	}
	if s.at.noAuth && c.Auth != nil {
		return terminal.Usagef(`--no-auth contradicts "auth" in %s; leave one out`, c.Path)
	}
	observer, stopObserving, err := s.observe(ctx, c)
	if err != nil {
		return err
	}
	defer stopObserving()
	page, err := s.listenConsole()
	if err != nil {
		return err
	}
	if err := s.openHub(ctx, c, observer, page); err != nil {
		return err
	}
	defer s.hub.Close()
	handler := s.hub.Handler(s.profile)
	observer.WatchState(s.hub.Parts())

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer drainer(ctx, s.hub)()
	defer cancel()
	watching.Go(func() { watcher.Run(ctx, s.hub, s.showReload) })
	if s.console.alone {
		return page.serve(ctx, s.hub)
	}
	if page != nil {
		watching.Go(func() {
			if err := page.serve(ctx, s.hub); err != nil {
				s.screen.Say("the console has stopped: %v", err)
			}
		})
	}
	if s.at.addr != "" {
		if err := s.hub.Attach(&s.at.http, s.profile); err != nil {
			return err
		}
	}
	if err := s.requireOwnerToken(ctx, &s.at, s.hub); err != nil {
		return err
	}
	err = s.serveAt(ctx, &s.at, observer.Serving(&s.at.http, s.at.addr != "", handler), s.dial.endpointLimits(c.LongestTimeout()))
	return leaveHost(ctx, s.hub, err)
}

// openHub sets s.hub. The observer and the page may be nil.
func (s *service) openHub(ctx context.Context, c *config.Config, observer *observe.Observer, page *consoleRun) (err error) {
	opts := s.hubOptions(hub.Serve)
	opts.HTTP = s.at.addr != ""
	opts.HostSession = !opts.HTTP && !s.console.alone
	opts.Locked = s.locked
	observer.Instrument(&opts)
	if page != nil {
		page.instrument(&opts)
	}
	if err := s.dial.apply(&opts, s.screen, true); err != nil {
		return err
	}
	if !opts.HTTP {
		if opts.Keep, err = keepOptions(); err != nil {
			return err
		}
	}
	opts.Without = s.without
	opts.Overrides.Search = s.search
	opts.NoScripts = s.withholdsScripts()
	if opts.NoScripts && s.scripts == "" && c.Scripts == config.ScriptsAlways {
		s.screen.Say(`warning: --search off turns scripts off too, though the config has "scripts": true; add --scripts auto, or run '%s' again`, s.suggestion("install"))
	}
	s.hub, err = hub.Open(ctx, c, opts)
	return err
}

// showReload tells the operator what came of an edit to the config.
func (s *service) showReload(c *config.Config, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		path, _ := s.configPath() // It was found at the start.
		err = noConfigError{path, s.waysToAdd()}
	}
	if err != nil {
		s.showReloadFailure(c, err)
		return
	}
	s.showWarnings(c)
	if err := hub.Check(c, s.profile); err != nil {
		s.screen.Say("nothing is served now: %v", err)
	}
	s.screen.Say("reloaded %s", c.Path)
}

// drainTime is how long a replica that was told to stop still takes answers. Calls over HTTP get the same time.
const drainTime = 10 * time.Second

// drainer returns a function that drains h, until drainTime after ctx has ended.
func drainer(ctx context.Context, h *hub.Hub) (drain func()) {
	grace, end := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, end) })
	return func() { h.Drain(grace) }
}
