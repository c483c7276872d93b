package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/chat"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/observe"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

func (a *app) chatCommand() *cobra.Command {
	c := &chat.Options{In: a.in, Out: a.out, Screen: a.screen, Version: version()}
	var dial dialFlags
	cmd := &cobra.Command{
		Use:   "chat",
		Short: "Talk to a model that can use your servers",
		Long: `Talk to a model that can use your servers.

A tool that no rule allows is shown with its arguments, and waits for your answer.
@URI attaches a resource, and /help lists the commands. Conversations are saved.

With -p, or with piped input, it answers once and asks nothing: a tool then runs
only if a rule or --allow allows it.`,
		Example: `  toolbus chat --model anthropic/NAME
  toolbus chat --resume
  git diff | toolbus chat -p "Which ticket does this fix?" --allow 'ops__search*'`,
		Args:              func(_ *cobra.Command, args []string) error { return takeName(c, args) },
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			changed := cmd.Flags().Changed
			c.Attended = !changed("prompt") && terminal.IsTerminal(os.Stdin)
			switch {
			case changed("profile") && c.Profile == "":
				return terminal.Usagef("--profile needs a name; leave it out to use every server")
			case changed("resume") && c.Resume == "":
				return terminal.Usagef("--resume has an empty name; give --resume alone for the newest conversation")
			case changed("system") && c.Resume != "":
				return terminal.Usagef("--system cannot change a conversation that has begun; leave out --system or --resume")
			case min(c.MaxTurns, c.MaxTokens) < 1:
				return terminal.Usagef("--max-turns and --max-tokens must be 1 or more")
			case c.Attended && (a.out.JSON || a.out.Raw):
				return terminal.Usagef("--json and --raw are for one answer; add -p TEXT")
			}
			c.ConfigFlag = a.configFlag
			c.Suggestion = a.suggestion
			c.LoadConfig = a.loadChatConfig
			c.OpenHub = func(ctx context.Context, cfg *config.Config, observer *observe.Observer) (*hub.Hub, error) {
				opts := a.hubOptions(hub.Serve)
				opts.ListWait = listWait
				observer.Instrument(&opts)
				if err := dial.apply(&opts, a.screen, true); err != nil {
					return nil, err
				}
				return hub.Open(ctx, cfg, opts)
			}
			return classify(chat.Run(cmd.Context(), *c))
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&c.Model, "model", "m", "", "the model, as `PROVIDER/NAME` (default: $TOOLBUS_MODEL, or \"model\" in the config)")
	flags.StringVarP(&c.Question, "prompt", "p", "", "answer this `TEXT` and any piped input, and end")
	flags.StringArrayVar(&c.Allow, "allow", nil, "run unasked the tools that fit this `GLOB` and match no rule; repeat it for more")
	flags.StringVar(&c.Resume, "resume", "", "go on with the conversation of this `NAME`, or with the newest")
	flags.Lookup("resume").NoOptDefVal = chat.Newest
	flags.StringVar(&c.Profile, "profile", "", "use only what the config's profile of this `NAME` chooses")
	flags.StringVar(&c.System, "system", "", "begin the system prompt with this `TEXT`")
	flags.IntVar(&c.MaxTurns, "max-turns", host.DefaultMaxTurns, "the most replies of the model for one message")
	flags.IntVar(&c.MaxTokens, "max-tokens", host.DefaultMaxTokens, "the most tokens, in and out, for one message")
	flags.BoolVar(&a.out.JSON, "json", false, "print the one answer as JSON, with its calls and tokens")
	flags.BoolVar(&a.out.Raw, "raw", false, "write the one answer to a pipe exactly, control characters too")
	flags.BoolVarP(&dial.verbose, "verbose", "v", false, "show each message to and from the servers, and their own logs, on standard error")
	return cmd
}

// takeName reads the NAME of --resume NAME, which the flag cannot, since its value is optional.
func takeName(c *chat.Options, args []string) error {
	if len(args) == 1 && c.Resume == chat.Newest {
		c.Resume = args[0]
	} else if len(args) > 0 {
		return fmt.Errorf("chat takes no arguments; to ask one thing, write -p %s", safetext.ShellWord(strings.Join(args, " ")))
	}
	return nil
}

// loadChatConfig takes path for the value of --config, and a default config that is missing for an empty one.
func (a *app) loadChatConfig(path string) (*config.Config, error) {
	a.configFlag = path
	c, err := a.loadConfigOrEmpty()
	if err != nil {
		return nil, err
	}
	a.showWarnings(c)
	return c, nil
}
