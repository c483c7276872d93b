package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func (c *chat) approve(ctx context.Context, a guard.Approval) (host.Verdict, error) {
	full, shown := a.Server+names.Separator+a.Name, names.Shown(a.Server, a.Name)
	fits := func(pattern string) bool {
		return names.Match(pattern, full) || names.MatchesShown(pattern, a.Server, a.Name)
	}
	allowable := a.Method == mcp.MethodCallTool && a.Unmatched && !a.Flow
	if allowable && slices.ContainsFunc(c.Allow, fits) {
		return host.Once, nil
	}
	if c.Attended {
		return c.askApproval(ctx, a)
	}
	var line string
	switch {
	case allowable:
		line = fmt.Sprintf("%s was not run, since no rule allows it; to let it run, add --allow %s", shown, safetext.ShellWord(shown))
	case a.Method == mcp.MethodSample:
		line = fmt.Sprintf("%s asked to use the model, which only a person can approve; run chat on a terminal", terminal.OneLine(a.Server))
	default:
		line = fmt.Sprintf("%s was not run, since only a person can approve it; run chat on a terminal. %s", terminal.OneLine(full), a.Reason)
	}
	if _, said := c.refusals.LoadOrStore(line, true); !said {
		c.Screen.Say("%s", line)
	}
	return host.Unasked, nil
}

func (c *chat) askApproval(ctx context.Context, a guard.Approval) (host.Verdict, error) {
	defer c.takeFloor(ctx)()
	tty, err := terminal.OpenTerminal()
	if err != nil {
		return host.No, err
	}
	defer tty.Close()
	d := terminal.Dialog{In: c.In, Out: tty}
	d.Print("\n" + a.Question() + "\n")
	for {
		line, err := d.Ask(ctx, choicesFor(a))
		if err != nil && !errors.Is(err, io.EOF) {
			return host.No, err
		}
		switch strings.ToLower(line) {
		case "y", "yes", "once":
			return host.Once, nil
		case "a", "always":
			if !a.Flow {
				return host.Always, nil
			}
		case "s", "script":
			if a.CanAllowForScript() {
				return host.ForScript, nil
			}
		case "d", "destination":
			if len(a.Destinations) > 0 {
				return host.AllowDestinations, nil
			}
		case "", "n", "no":
			return host.No, nil
		}
	}
}

// choicesFor returns the prompt that lists the answers to an approval.
func choicesFor(a guard.Approval) string {
	if a.Change != "" {
		return "[y]es; [N]o: "
	}
	choices := "[y]es, once; "
	switch {
	case !a.CanAllowForScript():
	case a.Flow:
		choices += "this tool and destination for the rest of this [s]cript; "
	default:
		choices += "this tool for the rest of this [s]cript; "
	}
	switch {
	case len(a.Destinations) > 0:
		choices += "this [d]estination in this conversation; "
	case !a.Flow:
		choices += "[a]lways in this conversation; "
	}
	return choices + "[N]o: "
}

// askFor returns a callback of the host that puts a server's question as the other commands do.
func askFor[T any](c *chat, ask func(*terminal.Asker, context.Context, *mcp.Elicitation) (T, error)) func(context.Context, string, *mcp.Elicitation) (T, error) {
	return func(ctx context.Context, server string, e *mcp.Elicitation) (T, error) {
		defer c.takeFloor(ctx)()
		return ask(&terminal.Asker{Server: safetext.Line(server), Screen: c.Screen, In: c.In}, ctx, e)
	}
}

// takeFloor sets aside, until release, other calls' news and what the user had typed before the question.
func (c *chat) takeFloor(ctx context.Context) (release func()) {
	c.view.hold(true)
	ahead := c.In.ClearTerminal(ctx)
	return func() {
		c.view.hold(false)
		c.In.PutBack(ahead)
	}
}

func (c *chat) toolNames() (tools []string) {
	for _, s := range c.talk.Servers() {
		tools = append(tools, s.Tools...)
	}
	return tools
}

func (c *chat) warnOfIdleAllows() {
	tools := c.toolNames()
	for _, pattern := range c.Allow {
		var alias string
		if server, own, ok := strings.Cut(pattern, names.Separator); ok && server != "" {
			alias = names.Shown(server, own)
		}
		if !slices.ContainsFunc(tools, func(name string) bool { return name == alias || names.Match(pattern, name) }) {
			c.Screen.Say("warning: --allow %s fits no name that the model is offered; '%s' shows them, as SERVER__NAME", safetext.ShellWord(pattern), c.Suggestion("list"))
		}
	}
}
