package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
)

// summaryWidth is how much of a prompt's description /help shows.
const summaryWidth = 80

// A slashCommand is one of chat's own commands. It returns [io.EOF] to leave.
type slashCommand struct {
	name, usage, help string
	run               func(c *chat, ctx context.Context, args []string) error
	offer             func(c *chat, earlier []string) []string
}

func slashCommands() []slashCommand {
	return []slashCommand{
		{"help", "", "Show this, and the servers' prompts.", (*chat).showHelp, nil},
		{"servers", "[on|off NAME...]", "Show the servers, or switch some.", (*chat).switchServers, (*chat).offerServers},
		{"tools", "", "Show the model's tools.", (*chat).showTools, nil},
		{"usage", "", "Show the tokens used.", (*chat).showUsage, nil},
		{"save", "[NAME]", "Name this conversation. It is saved in any case.", (*chat).saveAs, nil},
		{"resume", "[NAME]", "Show the saved conversations, or go on with one.", (*chat).resumeSaved, func(c *chat, _ []string) []string { return c.folder.Names() }},
		{"new", "", "Start a new conversation.", (*chat).startNew, nil},
		{"exit", "", "Leave.", func(*chat, context.Context, []string) error { return io.EOF }, nil},
	}
}

func findSlash(name string) *slashCommand {
	for _, command := range slashCommands() {
		if command.name == name || command.name == "exit" && name == "quit" {
			return &command
		}
	}
	return nil
}

// cutSlash splits a message that was typed as /NAME and more. A path such as /etc/hosts is no command.
func cutSlash(text, typed string) (name, rest string, ok bool) {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), " ")
	if !strings.HasPrefix(strings.TrimSpace(typed), "/") || strings.Count(first, "/") > 1 {
		return "", "", false
	}
	return first[1:], rest, true
}

func (c *chat) showHelp(ctx context.Context, _ []string) error {
	var b strings.Builder
	row := func(usage, help string) {
		fmt.Fprintf(&b, "%-26s  %s\n", terminal.OneLine(usage), terminal.Clip(terminal.OneLine(help), summaryWidth))
	}
	for _, command := range slashCommands() {
		row("/"+command.name+" "+command.usage, command.help)
	}
	prompts, err := c.talk.Prompts(ctx)
	for _, p := range prompts {
		row(promptUsage(p), p.Description)
	}
	row("@URI", "Attach a resource to the message.")
	c.Screen.Show(b.String() + "Tab completes, Up recalls, Ctrl-C ends a turn, and Ctrl-D leaves.")
	return err
}

func (c *chat) switchServers(ctx context.Context, args []string) error {
	if len(args) == 1 || len(args) > 0 && args[0] != "on" && args[0] != "off" {
		return errors.New("write /servers on NAME or /servers off NAME")
	}
	for _, name := range args[min(len(args), 1):] {
		if err := c.talk.SetServer(ctx, name, args[0] == "on"); err != nil {
			return err
		}
	}
	servers := c.talk.Servers()
	if len(servers) == 0 {
		c.Screen.Show("There are no servers.")
	}
	for _, s := range servers {
		state := "off"
		if s.On {
			state = fmt.Sprintf("on, %d tools", len(s.Tools))
		}
		if s.On && len(s.Tools) == 0 && slices.Contains(args, s.Name) && len(c.talk.Messages()) > 0 {
			state += "; a conversation keeps the tools that it began with, and /new starts another"
		}
		c.Screen.Show(fmt.Sprintf("%-16s %s", terminal.OneLine(s.Name), state))
	}
	return c.save()
}

func (c *chat) offerServers(earlier []string) []string {
	if len(earlier) == 0 {
		return []string{"on ", "off "}
	}
	return c.serversSwitched(earlier[0] != "on")
}

func (c *chat) serversSwitched(on bool) (names []string) {
	for _, s := range c.talk.Servers() {
		if s.On == on {
			names = append(names, s.Name)
		}
	}
	return names
}

func (c *chat) showTools(context.Context, []string) error {
	for _, s := range c.talk.Servers() {
		for _, name := range s.Tools {
			if !s.On {
				name += " (off)"
			}
			c.Screen.Show(terminal.OneLine(name))
		}
	}
	for _, name := range c.talk.BuiltIn() {
		c.Screen.Show(terminal.OneLine(name) + " (built in)")
	}
	for _, t := range c.talk.LeftOut() {
		c.Screen.Show(terminal.OneLine(t.Tool + " is left out: " + t.Reason))
	}
	return nil
}

func (c *chat) showUsage(context.Context, []string) error {
	u := c.talk.Usage()
	c.Screen.Show(fmt.Sprintf("%d tokens in (%d read from the cache, %d written to it), %d out", u.Input, u.CacheRead, u.CacheWrite, u.Output))
	return nil
}

func (c *chat) saveAs(_ context.Context, args []string) error {
	name := c.file.Name
	if len(args) > 0 {
		name = strings.Join(args, " ")
	}
	data, err := c.marshal()
	if err == nil {
		err = c.file.Move(name, data)
	}
	if err == nil {
		c.Screen.Show("Saved as " + c.file.Path())
	}
	return err
}

func (c *chat) resumeSaved(_ context.Context, args []string) error {
	const most = 20
	if entries := c.folder.List(); len(args) == 0 && len(entries) > 0 {
		for _, e := range entries[:min(len(entries), most)] {
			c.Screen.Show(fmt.Sprintf("%-26s %s", e.Name, e.Time.Format(time.DateTime)))
		}
		return nil
	}
	if err := c.save(); err != nil {
		return err
	}
	file, saved, err := c.folder.Open(strings.Join(args, " "))
	if err == nil {
		err = c.restore(file, saved)
	}
	if err == nil {
		c.recap()
	}
	return err
}

// startNew keeps the profile, and leaves off the servers that are off.
func (c *chat) startNew(ctx context.Context, _ []string) error {
	if err := c.leave(); err != nil {
		return err
	}
	return c.start(ctx, c.serversSwitched(false))
}
