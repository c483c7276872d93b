package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script"
)

// shellLimits are wider than a model's: the output fills no context, and a person can press Ctrl-C.
var shellLimits = script.Limits{CodeBytes: 1 << 20, ResultBytes: 32 << 20, LogBytes: 1 << 20, Time: 24 * time.Hour}

// A scriptRun is one run of the command run. It is the endpoint to which the script's calls go.
type scriptRun struct {
	*app
	dial    dialFlags
	keep    keeping
	profile string
	yes     bool
	answers []string

	config *config.Config
	asking sync.Mutex // held while a question is on the terminal

	mu      sync.Mutex
	script  *serving.Script          // as the guards know it; set at the first call
	servers map[string]*scriptServer // by name
}

func (a *app) runCommand() *cobra.Command {
	r := &scriptRun{app: a, servers: map[string]*scriptServer{}}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a script that calls tools",
		Long: `Run a script that calls tools. With - as FILE, read it from standard input.

A script is JavaScript or TypeScript, with no files or network. In it,
await call("SERVER__TOOL", args), or await tools.SERVER.TOOL(args), gives a tool's
result, parsed if it is JSON, and throws if the tool fails.

What the script returns is printed: a string as text, and anything else as JSON.
Standard error gets console.log and, after a failure, the calls that already ran.`,
		Example: `  toolbus run report.ts > report.json
  echo 'return (await tools.shop.search_docs({query: "refund"})).length' | toolbus run -`,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return terminal.Usagef("give one FILE, or - to read the script from standard input; usage: toolbus %s", cmd.Use)
			case cmd.Flags().Changed("profile") && r.profile == "": // An unset variable must not widen what can be called.
				return terminal.Usagef("--profile needs a name; leave it out to allow every tool")
			}
			return classify(r.run(cmd.Context(), args[0]))
		},
	}
	r.dial.registerRequests(cmd)
	r.dial.registerMessageLimit(cmd)
	r.keep.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&r.profile, "profile", "", "allow only the tools that the config's profile of this `NAME` chooses")
	flags.BoolVarP(&r.dial.verbose, "verbose", "v", false, "show each message, and the servers' own logs, on standard error")
	flags.BoolVar(&a.out.JSON, "json", false, "print the result of run_script, as the protocol's own JSON")
	flags.BoolVar(&a.out.Raw, "raw", false, "write text into a pipe exactly as it came, control characters included")
	flags.StringVar(&a.out.Saver.Dir, "save-dir", ".", "save the images and other binary data that the script returns in this `FOLDER`")
	flags.BoolVarP(&r.yes, "yes", "y", false, "say yes when a server asks for confirmation")
	flags.StringArrayVar(&r.answers, "answer", nil, "fill in a server's form with `KEY=VALUE`; repeat it for each field")
	cmd.MarkFlagDirname("save-dir")
	cmd.RegisterFlagCompletionFunc("profile", a.completeProfile)
	return cmd
}

func (r *scriptRun) run(ctx context.Context, path string) (err error) {
	if r.config, err = r.loadConfigOrEmpty(); err != nil {
		return err
	}
	if r.config.Scripts == config.ScriptsNever {
		return terminal.Usagef(`scripts are turned off by "scripts": false in %s`, r.config.Path)
	}
	if r.profile != "" {
		if err := hub.Check(r.config, r.profile); err != nil {
			return err
		}
	}
	code, err := readScript(ctx, path)
	if err != nil {
		return err
	}
	defer r.disconnect(ctx)
	runner := script.New(script.Config{Limits: shellLimits, Logger: r.screen.Logger()})
	defer runner.Close()
	report, err := runner.Run(ctx, r, code)
	if err != nil {
		return err
	}
	if r.out.JSON {
		res, err := mcp.NewResult(report.Result)
		if err != nil {
			return err
		}
		r.out.PrintResult(res)
	}
	if report.Result.IsError {
		err = r.failure(ctx, report)
	} else if !r.out.JSON {
		err = r.show(report)
	}
	return errors.Join(err, r.out.Finish(r.screen))
}

// readScript returns the code in a file, or on standard input if path is -.
func readScript(ctx context.Context, path string) (string, error) {
	name := path
	read := func() ([]byte, error) { return readTextFile(path, shellLimits.CodeBytes) }
	if path == "-" {
		name = "standard input"
		read = func() ([]byte, error) { return readText(os.Stdin, shellLimits.CodeBytes) }
	}
	code, err := async.Await(ctx, read)
	switch {
	case err != nil:
		return "", terminal.Usagef("reading the script: %w", err)
	case len(code) > shellLimits.CodeBytes:
		return "", terminal.Usagef("%s is larger than %d MiB, the limit of a script; get large data from a tool", name, shellLimits.CodeBytes>>20)
	case !files.IsText(code):
		return "", terminal.Usagef("%s is not text; save it as UTF-8", name)
	case len(bytes.TrimSpace(code)) == 0:
		return "", terminal.Usagef("%s is empty; 'toolbus run --help' has an example of a script", name)
	}
	if bytes.HasPrefix(code, []byte("#!")) { // As a comment, it keeps the numbers of the lines.
		copy(code, "//")
	}
	return strings.ReplaceAll(string(code), "\r\n", "\n"), nil
}

// ServeMCP makes a call for the script. It lists nothing, since that would start every server.
func (r *scriptRun) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if req.Method != mcp.MethodCallTool {
		return nil, mcp.Errorf(mcp.CodeMethodNotFound, "a script can only call tools")
	}
	res, err := r.callTool(r.attended(ctx), req)
	if err == nil || ctx.Err() != nil {
		return res, err
	}
	exit, _ := errors.AsType[*terminal.ExitError](classify(err))
	return nil, &terminal.ExitError{Status: exit.Status, Err: mcp.Errorf(mcp.CodeInternal, "%s", r.screen.Secrets.Replace(exit.Error()))}
}

// failure returns the error for a script that failed. If a call's error ended it, the status is that call's.
func (r *scriptRun) failure(ctx context.Context, report script.Report) error {
	if ctx.Err() != nil { // Main says no more than that it was interrupted.
		r.screen.Show(report.Remarks)
		return context.Cause(ctx)
	}
	status := terminal.StatusFailed
	for _, cause := range report.Causes {
		if exit, ok := errors.AsType[*terminal.ExitError](cause); ok {
			status = max(status, exit.Status)
		}
	}
	return &terminal.ExitError{Status: status, Err: errors.New(report.Remarks)}
}

// show prints what a script returned.
func (r *scriptRun) show(report script.Report) (firstErr error) {
	if report.Remarks != "" {
		r.screen.Show(report.Remarks)
	}
	for _, block := range report.Value {
		text, err := r.out.Render(block)
		switch kind := rawjson.Kind([]byte(text)); {
		case err != nil:
			firstErr = cmp.Or(firstErr, err)
		case r.out.IsTerminal && (kind == '{' || kind == '['):
			r.out.Lines(cmp.Or(terminal.FormatJSON([]byte(text), true), text))
		default:
			r.out.Lines(text)
		}
	}
	return firstErr
}
