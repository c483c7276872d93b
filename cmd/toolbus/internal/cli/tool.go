package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// looksShown reports whether a word has the form SERVER__TOOL. A URL, even a mistyped one, does not.
func looksShown(word string) bool {
	server, tool, _ := strings.Cut(word, names.Separator)
	return server != "" && tool != "" && !strings.ContainsAny(server, ":@?/")
}

// splitShownName turns a leading SERVER__TOOL into SERVER TOOL, unless a server has that whole name.
// If the word is an alias, TOOL is only the alias's end, and findTool finds the tool by s.shownName.
func (s *session) splitShownName(args []string) []string {
	if len(args) == 0 || !looksShown(args[0]) {
		return args
	}
	c, err := s.loadConfigOrEmpty()
	if err != nil {
		return args // Looking for the server reports it.
	}
	if _, ok := c.Server(args[0]); ok {
		return args
	}
	server, tool, _ := strings.Cut(args[0], names.Separator)
	for _, name := range c.Names() {
		if name != "" && names.Short(name) == server {
			server = name
			break
		}
	}
	s.shownName = args[0]
	return append([]string{server, tool}, args[1:]...)
}

// findTool returns the server's own name for a tool, and its definition, which is nil if the list cannot tell.
func (s *session) findTool(ctx context.Context, c *client.Client, name string) (string, mcp.Object, error) {
	tool, err := tools.find(ctx, c, name)
	_, unlisted := errors.AsType[*terminal.ExitError](err)
	if tool == nil && s.shownName != "" && (unlisted || err == nil) {
		entries, _ := tools.entries(ctx, c) // If this fails, the first answer stands.
		if i := slices.IndexFunc(entries, s.hasShownName); i >= 0 {
			return entries[i].Text("name"), entries[i], nil
		}
	}
	if unlisted && s.target.entry.ReadOnly {
		err = terminal.Usagef("%w\nThe server is set to \"readOnly\", so only the tools that are pinned as read-only count.", err)
	}
	return name, tool, err
}

func (s *session) hasShownName(tool mcp.Object) bool {
	server, own := s.target.entry.Name, tool.Text("name")
	return s.shownName == names.Shown(server, own) || s.shownName == names.Former(server, own)
}

// showTool shows the tool that args start with, and how to call it.
func (s *session) showTool(ctx context.Context, c *client.Client, args []string) error {
	name, tool, err := s.findTool(ctx, c, args[0])
	switch {
	case err != nil:
		return err
	case tool == nil:
		return terminal.Usagef("the server does not list a tool %q", name)
	case s.out.JSON:
		s.out.PrintJSON(tool.JSON())
		return nil
	}
	schema := tools.schemaOf(tool)
	text := tools.title(tool) + "\n" + terminal.Indent(safetext.Block(tools.describe(tool)), "  ")
	if fields := schema.Fields(); len(fields) > 0 {
		text += "\nArguments\n" + terminal.Indent(terminal.FieldTable(fields), "  ")
	}
	s.out.Lines(text + "\nExample\n  " + s.exampleCall(name, schema.Example()))
	return nil
}

// exampleCall returns a command line that is safe to paste. It spells out no URL or command, which may hold a secret.
func (s *session) exampleCall(tool string, pairs []string) string {
	words := []string{"toolbus call"}
	entry := s.target.entry
	switch {
	case entry.Name != "":
		words = []string{s.suggestion("call"), safetext.ShellWord(entry.Name)}
	case entry.URL != "":
		words = append(words, "URL")
	}
	for _, word := range append([]string{tool}, pairs...) {
		// A server must not get a flag, or the reading of a file, into the line.
		if strings.HasPrefix(word, "-") {
			word = "NAME"
		}
		if strings.Contains(word, "=@") && !slices.Contains(words, "--literal") {
			words = append(words, "--literal")
		}
		words = append(words, safetext.ShellWord(word))
	}
	if entry.Name == "" && entry.URL == "" {
		words = append(words, "--", "COMMAND")
	}
	return safetext.Line(strings.Join(words, " "))
}
