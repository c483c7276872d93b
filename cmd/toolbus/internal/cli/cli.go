// Package cli is the toolbus command: its subcommands, their flags and what they print.
//
// Each subcommand is a method of app that returns a [cobra.Command]. It gets its
// servers, with their guards, from package hub, and talks to the user through package terminal.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/setting"
)

// An app is one run of the command: what every subcommand has.
type app struct {
	args       []string
	in         *terminal.Input
	out        *terminal.Output
	screen     *terminal.Screen
	configFlag string
	helpErr    error // why --help failed, which cobra has no way to return
}

// Main runs the command with the process's standard streams, and returns its exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal does not wait for the server to end.
	// A closed pipe becomes a write error, so that the server is still ended.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	setting.UseNames(settingNames)
	logging.Disable() // The Redis library writes past the screen, and only what its client reports anyway.

	a := &app{args: args, in: terminal.NewInput(os.Stdin), out: terminal.NewOutput(os.Stdout), screen: terminal.NewScreen(os.Stderr, args)}
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	err = cmp.Or(err, a.helpErr)
	a.screen.Flush()
	switch exit, ok := errors.AsType[*terminal.ExitError](err); {
	case err == nil:
		return terminal.StatusDone
	case ctx.Err() != nil:
		a.screen.Say("interrupted")
		return terminal.StatusInterrupted
	case ok:
		a.screen.Say("%v", exit.Err)
		return exit.Status
	default: // Cobra refused the command line.
		a.screen.Say("%v\nRun '%s --help' for usage.", err, cmd.CommandPath())
		return terminal.StatusUsage
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "toolbus",
		Short: "Call any MCP server, and serve many as one",
		Long: `Call any MCP server, and serve many as one.

SERVER is a name from the config, or an http or https URL. For any other stdio
server, leave SERVER out and end the line with -- COMMAND [ARG...].

Exit status: 0 done, 1 the tool failed, 2 wrong usage, 3 no answer or a protocol error.`,
		Example: `  toolbus list http://localhost:8080/mcp
  toolbus call search_docs query="gift card expiry" -- go run ./examples/shop`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetErr(a.screen)
	root.PersistentFlags().StringVar(&a.configFlag, "config", "", "the config `FILE` (default: toolbus.json in $TOOLBUS_HOME, or in your config folder)")
	root.AddCommand(a.proxyCommand(), a.serveCommand(), a.chatCommand(), a.approveCommand())
	root.AddCommand(a.addCommand(), a.removeCommand(), a.doctorCommand(), a.scanCommand(), a.diffCommand())
	root.AddCommand(a.listCommand(), a.searchCommand(), a.callCommand(), a.runCommand(), a.readCommand(), a.promptCommand())
	root.AddCommand(a.loginCommand(), a.logoutCommand())
	root.AddCommand(a.importCommand(), a.installCommand(), a.uninstallCommand())
	root.AddCommand(a.logCommand(), a.consoleCommand(), a.skillCommand())
	root.AddCommand(a.psCommand(), a.stopCommand(), a.keeperCommand())
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// classify gives the error of a command that ran its exit status, and words it for the command line.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if exit, ok := errors.AsType[*terminal.ExitError](err); ok {
		return exit
	}
	if setup, ok := errors.AsType[*hub.SetupError](err); ok {
		return &terminal.ExitError{Status: terminal.StatusUsage, Err: setup}
	}
	if limited, ok := errors.AsType[*hub.RateLimitError](err); ok {
		return &terminal.ExitError{Status: terminal.StatusFailed, Err: limited}
	}
	if timeout, ok := errors.AsType[*client.TimeoutError](err); ok {
		what := "no result"
		if timeout.Idle {
			what = "neither a result nor progress"
		}
		err = fmt.Errorf("the server sent %s within %s; a longer --timeout gives it more time", what, setting.Duration(timeout.Limit))
	}
	return &terminal.ExitError{Status: terminal.StatusNoAnswer, Err: err}
}
