package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/keyvalue"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

const (
	completionTime  = 3 * time.Second
	completionWidth = 80 // of a description
)

// completer completes SERVER and what follows it. A shell passes only the words before
// the cursor, so the server of a line that ends in -- COMMAND is not known.
func (s *session) completer(spec *clientCommand) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if slices.Contains(s.args, "--") {
			return nil, cobra.ShellCompDirectiveDefault
		}
		directive := cobra.ShellCompDirectiveNoFileComp
		if len(args) == 0 {
			return s.completeServer(cmd, args, typed)
		}
		if spec.offer == nil {
			return nil, directive
		}
		if spec.tool {
			args = s.splitShownName(args)
		}
		if len(args) > 1 && !spec.pairs && spec.tool {
			return nil, directive
		}
		t, err := s.findServer(args[0])
		if err != nil {
			return nil, directive
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
		defer cancel()
		if s.open(ctx, t, nil) != nil {
			return nil, directive
		}
		defer s.hub.Close()
		c, err := s.newClient()
		if err != nil {
			return nil, directive
		}
		defer c.Close()
		if s.shownName != "" {
			args[1], _, _ = s.findTool(ctx, c, args[1]) // A shell has no place for an error.
		}
		if len(args) > 1 && !strings.Contains(typed, "=") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return spec.offer(ctx, c, args[1:], typed), directive
	}
}

// completeServer completes a first argument with the names in the config.
func (a *app) completeServer(_ *cobra.Command, args []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := a.loadConfig(); err == nil && len(args) == 0 {
		offers = completeWords(serverNames(c), typed)
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// completeWords offers only plain words, since they land on a command line.
func completeWords(words []string, typed string) []cobra.Completion {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) || !safetext.IsPlainWord(word) })
}

// offer completes an entry's name, then the keys of its arguments, then the values that its schema lists.
func (k listKind) offer(ctx context.Context, c *client.Client, args []string, typed string) (offers []cobra.Completion) {
	add := func(word, description string) {
		if strings.HasPrefix(word, typed) && safetext.IsPlainWord(word) {
			offers = append(offers, cobra.CompletionWithDesc(word, terminal.Clip(terminal.OneLine(description), completionWidth)))
		}
	}
	if len(args) == 0 {
		entries, _ := k.entries(ctx, c) // A shell has no place for an error.
		for _, entry := range entries {
			add(entry.Text(k.key), k.describe(entry))
		}
		return offers
	}
	if k.schema == nil {
		return nil
	}
	entry, _ := k.find(ctx, c, args[0])
	schema := k.schemaOf(entry)
	for _, f := range schema.Fields() {
		key := f.Name + "="
		given := slices.ContainsFunc(args[1:], func(arg string) bool { return strings.HasPrefix(arg, key) })
		if strings.HasPrefix(typed, key) {
			for _, choice := range terminal.ChoicesOf(f) {
				add(key+keyvalue.Spell(choice.Value), choice.Title)
			}
		} else if !given || slices.Contains(f.Types(), "array") {
			add(key, f.Text("description"))
		}
	}
	return offers
}
