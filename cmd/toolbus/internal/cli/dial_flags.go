package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// dialFlags are the flags of every command that reaches a server.
type dialFlags struct {
	headerFlags
	protocol  string
	messageMB int // zero if not given
	verbose   bool
	logLevel  mcp.LogLevel
	roots     []string
	timeout   time.Duration // zero if not given, and negative for no limit
}

func (f *dialFlags) register(cmd *cobra.Command) {
	f.headerFlags.register(cmd)
	f.registerMessageLimit(cmd)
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

func (f *dialFlags) registerMessageLimit(cmd *cobra.Command) {
	cmd.Flags().Func("max-message-mb", "take messages of up to `N` MiB (default 32)", func(text string) (err error) {
		if f.messageMB, err = strconv.Atoi(text); err != nil || f.messageMB < 1 || f.messageMB > config.MaxMessageMB {
			return fmt.Errorf("want a whole number from 1 to %d", config.MaxMessageMB)
		}
		return nil
	})
}

// messageLimit returns the defaults for zero.
func messageLimit(mb int) mcp.Limits {
	return mcp.Limits{MessageBytes: mb << 20}.OrDefaults()
}

// endpointLimits returns the limits for serving servers whose longest "timeout" is given.
func (f *dialFlags) endpointLimits(timeout time.Duration) mcp.Limits {
	limits := messageLimit(f.messageMB)
	limits.CallTime = setting.Outlast(limits.CallTime, timeout)
	return limits
}

// apply puts the flags into a hub's options. Many says that several servers may run at once.
func (f *dialFlags) apply(opts *hub.Options, s *terminal.Screen, many bool) error {
	if f.protocol != "" && !slices.Contains(mcp.Versions(), f.protocol) {
		return terminal.Usagef("--protocol %q is not a revision; use one of %s", f.protocol, strings.Join(mcp.Versions(), ", "))
	}
	header, err := f.header()
	if err != nil {
		return err
	}
	opts.Overrides = hub.Overrides{Protocol: f.protocol, MessageMB: f.messageMB, Header: header, Roots: f.roots}
	if !f.verbose {
		return nil
	}
	opts.Trace = s.Trace
	opts.Stderr = func() io.Writer {
		if many {
			return s.Fork()
		}
		return s
	}
	return nil
}
