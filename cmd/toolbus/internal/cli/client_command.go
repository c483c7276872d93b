package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A clientCommand is a command that works with one server.
type clientCommand struct {
	cobra.Command
	operand string // what must follow SERVER, such as "TOOL", if anything
	pairs   bool   // KEY=VALUE arguments may follow that
	tool    bool   // a tool may follow SERVER, or be named with it as SERVER__TOOL
	run     func(s *session, ctx context.Context, c *client.Client, args []string) error
	offer   func(ctx context.Context, c *client.Client, args []string, typed string) []cobra.Completion
}

// A session is one run of a clientCommand.
type session struct {
	*app
	dial     dialFlags
	keep     keeping
	jsonArgs string          // --args
	baseArgs mcp.Object      // what jsonArgs gives, once it is read
	literal  bool            // --literal
	fileKeys []string        // the keys whose values came from files
	profile  string          // --profile
	user     *terminal.Asker // for the latest client
	yes      bool
	answers  []string

	// approve, if not nil, takes the place of askApproval.
	approve func(context.Context, guard.Approval) error

	target    target
	shownName string // the SERVER__TOOL that named the target, if one did
	hub       *hub.Hub
	callBegan atomic.Bool
}

func (a *app) command(spec *clientCommand) *cobra.Command {
	return (&session{app: a}).command(spec)
}

func (s *session) command(spec *clientCommand) *cobra.Command {
	cmd := &spec.Command
	s.dial.register(cmd)
	s.dial.registerRequests(cmd)
	s.keep.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&s.out.JSON, "json", false, "print the protocol's own JSON, for scripts")
	if spec.operand != "" {
		flags.BoolVar(&s.out.Raw, "raw", false, "write text into a pipe exactly as it came, control characters included")
		flags.StringVar(&s.out.Saver.Dir, "save-dir", ".", "save images, audio and other binary data in this `FOLDER`")
		flags.BoolVarP(&s.yes, "yes", "y", false, "say yes when the server asks for confirmation")
		flags.StringArrayVar(&s.answers, "answer", nil, "fill in the server's form with `KEY=VALUE`; repeat it for each field")
		cmd.MarkFlagDirname("save-dir")
	}
	if spec.pairs {
		flags.StringVar(&s.jsonArgs, "args", "", "the arguments as one `JSON` object, or - to read it from standard input")
		flags.BoolVar(&s.literal, "literal", false, "send each VALUE as it is typed, and read no file for one that starts with @")
	}
	cmd.ValidArgsFunction = s.completer(spec)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return classify(s.runClient(spec, args))
	}
	return cmd
}

func (s *session) runClient(spec *clientCommand, args []string) error {
	if _, err := s.dial.header(); err != nil { // First, since a header without its quotes leaves a key among args.
		return err
	}
	var t target
	var err error
	if spec.operand != "" || len(args) > 0 || spec.ArgsLenAtDash() >= 0 {
		if spec.tool && spec.ArgsLenAtDash() < 0 {
			args = s.splitShownName(args)
		}
		if t, args, err = s.splitTarget(args, spec.ArgsLenAtDash()); err != nil {
			return err
		}
	}
	operands := min(len(spec.operand), 1)
	if len(args) < operands {
		return terminal.Usagef("%s is missing; usage: toolbus %s\nRun 'toolbus list' on the server to see what it offers.", spec.operand, spec.Use)
	}
	if spec.tool {
		operands = 1
	}
	if len(args) > operands && !spec.pairs {
		return terminal.Usagef("too many arguments; usage: toolbus %s\nWith -- COMMAND, leave SERVER out.", spec.Use)
	}
	ctx := spec.Context()
	if spec.pairs && !s.literal && !helpWanted(&spec.Command) {
		if err := s.readFileValues(ctx, args[operands:]); err != nil {
			return err
		}
	}
	keep, err := s.keepFor(t)
	if err != nil {
		return err
	}
	if err := s.open(ctx, t, keep); err != nil {
		return err
	}
	defer s.settleKeeper(ctx)
	defer s.hub.Close()
	err = s.withLogin(ctx, func() error {
		c, err := s.newClient()
		if err != nil {
			return err
		}
		defer c.Close()
		return spec.run(s, ctx, c, args)
	})
	if err == nil {
		s.user.WarnOfUnused()
	}
	if failure, ok := errors.AsType[*mcp.Error](err); ok && failure.Code == mcp.CodeInternal && failure.FromPeer && t.entry.Command != "" && !s.dial.verbose {
		err = fmt.Errorf("%w; to see the server's log, run the command again with --verbose", err)
	}
	return errors.Join(err, s.out.Finish(s.screen))
}

// open sets s.target, and s.hub for the caller to close. With a nil keep, the server ends with the hub.
func (s *session) open(ctx context.Context, t target, keep *hub.KeepOptions) (err error) {
	if s.dial.timeout != 0 { // The flag overrides the entry.
		t.entry.Timeout = 0
	}
	s.target = t
	opts := s.hubOptions(hub.Direct)
	if err := s.dial.apply(&opts, s.screen, t.isGateway()); err != nil {
		return err
	}
	if t.isGateway() {
		s.hub, err = s.openListing(ctx, opts)
		return err
	}
	opts.Keep = keep
	opts.Approve = s.askApproval
	if s.approve != nil {
		opts.Approve = s.approve
	}
	opts.Inner = func(_ config.Server, next mcp.Handler) mcp.Handler { return callWatcher{next, &s.callBegan} }
	s.hub, err = hub.Open(ctx, t.config, opts)
	return err
}

// openListing opens what serve would run, for a command that only lists it.
func (s *session) openListing(ctx context.Context, opts hub.Options) (*hub.Hub, error) {
	if len(opts.Overrides.Header) > 0 {
		return nil, terminal.Usagef("--header and --bearer-env are for a URL; a -- COMMAND takes its keys from the environment")
	}
	c, err := s.loadConfig()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, terminal.Usagef("no server is named; %s\nTo list all your servers at once: %w", serverHint, err)
	} else if err != nil {
		return nil, err
	}
	if s.profile != "" {
		if err := hub.Check(c, s.profile); err != nil {
			return nil, err
		}
	}
	c.Search = config.Search{} // A person is shown every tool.
	opts.Mode = hub.Inspect
	opts.ListWait = listWait
	return hub.Open(ctx, c, opts)
}

// newClient returns a client of the target that shows progress and puts questions to the user.
func (s *session) newClient() (*client.Client, error) {
	roots, err := s.hub.Roots(s.target.entry)
	if err != nil {
		return nil, err
	}
	var source mcp.Handler
	if s.target.isGateway() {
		source = s.hub.Handler(s.profile)
	} else if source, err = s.hub.Connect(s.target.entry); err != nil {
		return nil, err
	}
	c := client.New(source)
	c.Info = identity()
	c.Logger = s.screen.Logger()
	c.OnProgress = s.screen.Progress
	s.user = &terminal.Asker{Server: s.target.label(), Screen: s.screen, In: s.in, Yes: s.yes, Answers: s.answers}
	c.Elicit = s.user.Elicit
	c.ElicitURL = s.user.Visit
	if roots != nil {
		c.Roots = func(context.Context) ([]mcp.Root, error) { return roots, nil }
	}
	if s.dial.verbose || s.dial.logLevel != "" {
		c.OnLog = s.screen.Log
		c.LogLevel = cmp.Or(s.dial.logLevel, mcp.LevelDebug)
	}
	c.Timeout = setting.Outlast(client.DefaultTimeout, s.target.entry.Timeout)
	c.IdleTimeout = setting.Outlast(client.DefaultIdleTimeout, s.target.entry.Timeout)
	if s.dial.timeout != 0 {
		c.Timeout = s.dial.timeout
		c.IdleTimeout = -1
	}
	return c, nil
}

// request sends req, and leaves the terminal clear for its result.
func (s *session) request(ctx context.Context, c *client.Client, req *mcp.Request) (*mcp.Result, error) {
	defer s.screen.ClearProgress()
	return c.Do(ctx, req)
}

// askApproval has the person at the terminal approve a call.
func (s *session) askApproval(ctx context.Context, call guard.Approval) error {
	d, err := terminal.OpenDialog(ctx, s.in)
	if err != nil {
		return s.nobodyToAsk(call)
	}
	defer d.Close()
	d.Print(call.Question() + "\n")
	switch answer, err := d.Confirm(ctx, "Allow it once?", nil); {
	case errors.Is(err, io.EOF), err == nil && answer.Action != mcp.Accept:
		return errDeclined
	case err != nil:
		return err
	}
	return nil
}

var errDeclined = &terminal.ExitError{Status: terminal.StatusFailed, Err: errors.New("the call was declined, and was not made")}

// nobodyToAsk returns the error for a call that needs approval when there is no terminal.
func (s *session) nobodyToAsk(call guard.Approval) error {
	cure := "Run the command on a terminal, or again after"
	if call.Script != "" {
		cure = "Run the script from a file on a terminal. Or run just its remaining calls after"
	}
	return terminal.Usagef("there is no terminal to ask on.\n%s%s: %s --call %s",
		terminal.Indent(safetext.Block(call.Question()), "  "), cure, s.hub.ApproveCommand(), call.ID)
}

// decode is for results that are shown to a person; --json needs none.
func decode(res *mcp.Result, v any) error {
	if err := res.Decode(v); err != nil {
		return fmt.Errorf("the server's result is malformed (--json shows it as it came): %w", err)
	}
	return nil
}
