package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/config"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const serverHint = "give a name from the config or an http or https URL, or end the line with -- COMMAND [ARG...]"

// A target is the server that a command line names: by name, by URL, or by the command that starts it.
// With neither a URL nor a command it is the gateway.
type target struct {
	label   string // for the user: never the server's own word, and never a secret
	url     string
	command []string
	entry   config.Server  // zero unless the config names it
	config  *config.Config // nil unless the command line names it

	hasPassword bool // in the URL
}

// splitTarget returns the server that args name, and the other arguments. Dash is where -- stood, or -1.
func (a *app) splitTarget(args []string, dash int) (target, []string, error) {
	switch {
	case dash == len(args):
		return target{}, nil, usagef("-- must be followed by the command that starts the server")
	case dash > 1 && isURL(args[0]):
		return target{}, nil, usagef("both a URL and -- COMMAND name the server; give one of them")
	case dash >= 0:
		return target{label: commandLabel(args[dash:]), command: args[dash:]}, args[:dash], nil
	case len(args) == 0:
		return target{}, nil, usagef("no server is named; %s", serverHint)
	}
	t, err := a.findServer(args[0])
	return t, args[1:], err
}

// findServer reads the SERVER of a command line.
func (a *app) findServer(name string) (target, error) {
	if !isURL(name) {
		if strings.ContainsAny(name, ":@?") { // It may be a URL with a secret in it.
			return target{}, usagef("the server's URL must start with http:// or https://")
		}
		return a.findConfigured(name)
	}
	u, err := url.Parse(name)
	if err != nil || u.Host == "" {
		return target{}, usagef("the server's URL is malformed; it should look like https://example.com/mcp, with any special characters percent-encoded")
	}
	return target{label: u.Host, url: name, hasPassword: u.User != nil}, nil
}

func isURL(arg string) bool {
	scheme, _, ok := strings.Cut(strings.ToLower(arg), "://")
	return ok && (scheme == "http" || scheme == "https")
}

// commandLabel is the start of a command, enough to tell one launcher's servers apart. Keys tend to come later.
func commandLabel(command []string) string {
	words := []string{filepath.Base(command[0])}
	if slices.Contains(launchers, words[0]) {
		for _, arg := range command[1:] {
			if words = append(words, arg); !strings.HasPrefix(arg, "-") && arg != "run" {
				break
			}
		}
	}
	return safetext.Line(strings.Join(words, " "))
}

var launchers = []string{"go", "node", "npx", "python", "python3", "uv", "uvx"}

// dialFlags are the flags of every command that reaches a server.
type dialFlags struct {
	headerFlags
	protocol string
	verbose  bool
	logLevel mcp.LogLevel
	roots    []string
	timeout  time.Duration // zero if not given, and negative for no limit
}

func (f *dialFlags) register(cmd *cobra.Command) {
	f.headerFlags.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.protocol, "protocol", "", "speak this `REVISION` of the protocol (default: the newest that the server knows)")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show each message, and the server's own log, on standard error")
	flags.StringArrayVar(&f.roots, "root", nil, "tell the server that it may work in this `FOLDER`; repeat it for more")
	cmd.MarkFlagDirname("root")
	cmd.RegisterFlagCompletionFunc("protocol", cobra.FixedCompletions(mcp.Versions(), cobra.ShellCompDirectiveNoFileComp))
}

// registerRequests adds the flags of a command that makes requests of its own.
func (f *dialFlags) registerRequests(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("timeout", "give up on a request after this `DURATION`, such as 30s; 0 waits for ever (default: 1h, or 5m without progress)",
		func(text string) (err error) {
			if f.timeout, err = time.ParseDuration(text); err != nil || f.timeout < 0 {
				return errors.New("want a number and a unit, such as 30s or 5m")
			}
			f.timeout = cmp.Or(f.timeout, -1)
			return nil
		})
	flags.Func("log-level", "show the server's log messages from this `LEVEL` up, such as debug, info or error", func(text string) error {
		if f.logLevel = mcp.LogLevel(strings.ToLower(text)); !mcp.LevelDebug.Admits(f.logLevel) {
			return errors.New("want debug, info, notice, warning, error, critical, alert or emergency")
		}
		return nil
	})
}

// newClient returns a client of t that shows progress and puts questions to the user.
func (a *app) newClient(t target) (*client.Client, error) {
	roots, err := a.rootsFor(t)
	if err != nil {
		return nil, err
	}
	var c *client.Client
	conn, err := a.connect(t, func(ctx context.Context, q mcp.Question) (json.RawMessage, error) {
		if q.Method != mcp.MethodListRoots {
			return nil, mcp.Errorf(mcp.CodeInvalidRequest, "the user can only be asked during a call")
		}
		return c.Answer(ctx, q)
	})
	if err == nil {
		conn, err = a.attend(t, callWatcher{conn, &a.callBegan})
	}
	if err != nil {
		return nil, err
	}
	c = client.New(conn)
	c.Info = mcp.Implementation{Name: "toolbus", Version: version()}
	c.Logger = a.screen.logger()
	c.OnProgress = a.screen.progress
	a.user = &asker{server: t.label, screen: a.screen, in: a.in, yes: a.yes, answers: a.answers}
	c.Elicit, c.ElicitURL = a.user.elicit, a.user.visit
	if roots != nil {
		c.Roots = func(context.Context) ([]mcp.Root, error) { return roots, nil }
	}
	if a.dial.verbose || a.dial.logLevel != "" {
		c.OnLog, c.LogLevel = a.screen.log, cmp.Or(a.dial.logLevel, mcp.LevelDebug)
	}
	if a.dial.timeout != 0 {
		c.Timeout, c.IdleTimeout = a.dial.timeout, -1
	}
	return c, nil
}

// A clientCommand is a command that works with one server.
type clientCommand struct {
	cobra.Command
	operand string // what must follow SERVER, such as "TOOL", if anything
	pairs   bool   // KEY=VALUE arguments may follow that
	run     func(ctx context.Context, c *client.Client, args []string) error
	offer   func(ctx context.Context, c *client.Client, args []string, typed string) []cobra.Completion
}

func (a *app) command(spec *clientCommand) *cobra.Command {
	cmd := &spec.Command
	a.dial.register(cmd)
	a.dial.registerRequests(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&a.out.json, "json", false, "print the protocol's own JSON, for scripts")
	if spec.operand != "" {
		flags.BoolVar(&a.out.raw, "raw", false, "write text into a pipe exactly as it came, control characters included")
		flags.StringVar(&a.out.files.dir, "save-dir", ".", "save images, audio and other binary data in this `FOLDER`")
		flags.BoolVarP(&a.yes, "yes", "y", false, "say yes when the server asks for confirmation")
		flags.StringArrayVar(&a.answers, "answer", nil, "fill in the server's form with `KEY=VALUE`; repeat it for each field")
		cmd.MarkFlagDirname("save-dir")
	}
	if spec.pairs {
		flags.StringVar(&a.jsonArgs, "args", "", "the arguments as one `JSON` object, or - to read it from standard input")
	}
	cmd.ValidArgsFunction = a.completer(spec)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return classify(a.runClient(spec, args))
	}
	return cmd
}

func (a *app) runClient(spec *clientCommand, args []string) error {
	if _, err := a.dial.header(); err != nil { // First, since a header without its quotes leaves a key among args.
		return err
	}
	t := target{label: "the gateway"}
	var err error
	if spec.operand != "" || len(args) > 0 || spec.ArgsLenAtDash() >= 0 {
		if t, args, err = a.splitTarget(args, spec.ArgsLenAtDash()); err != nil {
			return err
		}
	}
	operands := min(len(spec.operand), 1)
	if len(args) < operands {
		return usagef("%s is missing; usage: toolbus %s\nRun 'toolbus list' on the server to see what it offers.", spec.operand, spec.Use)
	}
	if len(args) > operands && !spec.pairs {
		return usagef("too many arguments; usage: toolbus %s\nWith -- COMMAND, leave SERVER out.", spec.Use)
	}
	ctx := spec.Context()
	err = a.withLogin(ctx, t, func() error {
		c, err := a.newClient(t)
		if err != nil {
			return err
		}
		defer c.Close()
		return spec.run(ctx, c, args)
	})
	if err == nil {
		a.user.warnOfUnused()
	}
	if failure, ok := errors.AsType[*mcp.Error](err); ok && failure.Code == mcp.CodeInternal && t.command != nil && !a.dial.verbose {
		err = fmt.Errorf("%w; to see the server's log, run the command again with --verbose", err)
	}
	return errors.Join(err, a.out.finish(a.screen))
}

// request sends req, and leaves the terminal clear for its result.
func (a *app) request(ctx context.Context, c *client.Client, req *mcp.Request) (*mcp.Result, error) {
	defer a.screen.clearProgress()
	return c.Do(ctx, req)
}
