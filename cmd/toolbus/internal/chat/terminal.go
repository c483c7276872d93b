package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/term"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/lineedit"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// converse takes messages from the terminal until the user leaves.
func (c *chat) converse(ctx context.Context, cfg *config.Config) error {
	tty, err := terminal.OpenTerminal()
	if err != nil {
		return terminal.Usagef("%w; use -p TEXT", err)
	}
	defer tty.Close()
	history, _ := files.HomePath("history.jsonl") // The folder of conversations was found the same way.
	editor := &lineedit.Editor{History: lineedit.OpenHistory(history), Complete: func(line string) []string { return c.offers(ctx, line) }}

	// From here Ctrl-C ends a turn, and no longer the program.
	interrupts := make(chan os.Signal, 1)
	signal.Reset(os.Interrupt)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	c.Screen.Show(fmt.Sprintf("%s, with %d tools. /help lists the commands, and Ctrl-D leaves.", c.Model, len(c.toolNames())))
	if len(cfg.Servers) == 0 {
		c.Screen.Show(fmt.Sprintf("No server is set up yet; '%s' or '%s' does that.", c.Suggestion("add"), c.Suggestion("import")))
	}
	c.recap()
	for {
		message, err := c.readMessage(ctx, editor, tty)
		if err == nil {
			if err := editor.History.Add(message.Text); err != nil {
				c.Screen.Say("warning: no history is kept: %v", err)
			}
			err = c.turn(ctx, interrupts, message)
		}
		switch {
		case errors.Is(err, lineedit.ErrInterrupted):
			c.Screen.Show("Ctrl-D or /exit leaves.")
		case err == io.EOF:
			return c.leave()
		case err != nil:
			return errors.Join(err, c.leave())
		}
	}
}

func (c *chat) leave() error {
	if err := c.save(); err != nil {
		return err
	}
	if c.file.Saved() {
		c.sayHowToResume()
	}
	return nil
}

func (c *chat) readMessage(ctx context.Context, editor *lineedit.Editor, tty *os.File) (lineedit.Message, error) {
	if os.Getenv("TERM") == "dumb" {
		line, err := terminal.Dialog{In: c.In, Out: tty}.Ask(ctx, "\n> ")
		return lineedit.Message{Text: line, Typed: line}, err
	}
	fmt.Fprintln(tty)
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return lineedit.Message{}, err
	}
	defer term.Restore(fd, before)
	c.In.PutBack(lineedit.AsPaste(c.In.TakeTypedAhead(ctx)))
	return editor.Read(c.In.Keys(ctx), tty, "> ", terminal.ColumnsOf(tty))
}

// turn acts on one message, and shows what goes wrong. It returns an error only to end the chat.
func (c *chat) turn(parent context.Context, interrupts <-chan os.Signal, m lineedit.Message) (err error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	if len(interrupts) > 0 { // It came between two turns.
		<-interrupts
	}
	go func() {
		select {
		case <-interrupts:
			cancel()
		case <-ctx.Done():
		}
	}()
	name, rest, _ := cutSlash(m.Text, m.Typed)
	if command := findSlash(name); command != nil {
		if err = command.run(c, ctx, strings.Fields(rest)); err == io.EOF {
			return err
		}
	} else if strings.TrimSpace(m.Text) != "" {
		_, err = c.send(ctx, m.Text, m.Typed)
	}
	switch {
	case parent.Err() != nil:
		return parent.Err()
	case ctx.Err() != nil:
		c.In.TakeTypedAhead(parent) // As the terminal drops what it holds.
		c.Screen.Show("Interrupted.")
	case err != nil:
		c.Screen.Say("%v", err)
	}
	return nil
}

// recap shows where a resumed conversation had stopped.
func (c *chat) recap() {
	messages := c.talk.Messages()
	if len(messages) == 0 {
		return
	}
	c.Screen.Show(fmt.Sprintf("Resumed %s, with %d messages.", c.file.Name, len(messages)))
	if last := messages[len(messages)-1]; last.Role == mcp.Assistant {
		c.view.showAnswer((&mcp.ToolResult{Content: last.Content}).Text())
	}
}
