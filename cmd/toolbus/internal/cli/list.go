package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/keyvalue"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func (a *app) listCommand() *cobra.Command {
	s := &session{app: a}
	var brief, full bool
	cmd := s.command(&clientCommand{
		Command: cobra.Command{
			Use:   "list [SERVER [TOOL | SKILL]]",
			Short: "Show a server's tools, resources, templates, prompts and skills",
			Long: `Show a server's tools, resources, templates, prompts and skills.

With no SERVER, show all that 'toolbus serve' would offer, be it listed or found by search.
With TOOL, or SERVER__TOOL, show that tool's arguments and an example of a call.
With a SKILL's name or URI, show its frontmatter and its files.`,
			Example: `  toolbus list http://localhost:8080/mcp
  toolbus list --json -- go run ./examples/shop
  toolbus list search_docs -- go run ./examples/shop`,
			PreRunE: func(cmd *cobra.Command, args []string) error {
				switch given := cmd.Flags().Changed("profile"); {
				case given && s.profile == "":
					return terminal.Usagef("--profile needs a name; leave it out to list everything")
				case given && len(args) > 0:
					return terminal.Usagef("--profile chooses among all your servers; leave out either it or the server")
				}
				return nil
			},
		},
		tool:  true,
		offer: tools.offer,
		run: func(s *session, ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				return s.showToolOrSkill(ctx, c, args)
			}
			return s.list(ctx, c, brief || s.out.IsTerminal && !full)
		},
	})
	cmd.Flags().BoolVar(&brief, "brief", false, "show one line for each entry (the default on a terminal)")
	cmd.Flags().BoolVar(&full, "full", false, "show whole descriptions and arguments (the default elsewhere)")
	cmd.Flags().StringVar(&s.profile, "profile", "", "show only what the config's profile of this `NAME` chooses")
	cmd.MarkFlagsMutuallyExclusive("brief", "full")
	cmd.RegisterFlagCompletionFunc("profile", a.completeProfile)
	return cmd
}

func (s *session) list(ctx context.Context, c *client.Client, brief bool) error {
	server, err := c.Do(ctx, &mcp.Request{Method: mcp.MethodDiscover})
	if err != nil {
		return err
	}
	kinds := []listKind{tools, resources, templates, prompts}
	if !rawjson.IsNull(rawjson.Get(server.Fields.Get("capabilities"), "extensions", mcp.ExtensionSkills)) {
		kinds = append(kinds, skills)
	}
	listed := map[string][]mcp.Object{}
	var failures error
	for _, k := range kinds {
		if !rawjson.IsNull(rawjson.Get(server.Fields.Get("capabilities"), k.capability)) {
			listed[k.member], err = k.entries(ctx, c)
			if _, refused := errors.AsType[*mcp.Error](err); err != nil && !refused {
				return err // The server is gone or silent, and the other lists would fare no better.
			}
			if err != nil && !catalog.LacksMethod(err) {
				failures = errors.Join(failures, fmt.Errorf("listing %ss: %w", k.noun, err))
			}
		}
	}
	if !s.out.JSON {
		listed[resources.member] = withoutSkillFiles(listed[resources.member], listed[skills.member])
	}
	var lists mcp.Object
	var sections []string
	for _, k := range kinds {
		if entries := listed[k.member]; s.out.JSON {
			lists = lists.With(k.member, joinObjects(entries))
		} else if len(entries) > 0 && brief {
			sections = append(sections, k.briefSection(entries, s.briefColumns()))
		} else if len(entries) > 0 {
			sections = append(sections, k.section(entries))
		}
	}
	switch {
	case s.out.JSON && failures == nil: // A script would take a part for the whole.
		s.out.PrintJSON(lists.JSON())
	case !s.out.JSON && brief && sections != nil:
		s.out.Lines(strings.Join(sections, "\n") + "\nAdd a tool's name to see its arguments, or --full to see everything.")
	case !s.out.JSON:
		if sections == nil && failures == nil {
			sections = []string{"The server offers no tools, resources or prompts.\n"}
		}
		s.out.Lines(introduction(server) + strings.Join(sections, "\n"))
	}
	return failures
}

func joinObjects(objects []mcp.Object) json.RawMessage {
	elements := make([]json.RawMessage, len(objects))
	for i, o := range objects {
		elements[i] = o.JSON()
	}
	return rawjson.Array(elements)
}

func introduction(server *mcp.Result) string {
	info := mcp.Split(server.Meta.Get(mcp.MetaServerInfo))
	name := safetext.Line(strings.TrimSpace(info.Text("name") + " " + info.Text("version")))
	text := terminal.Indent(name, "") + terminal.Indent(safetext.Block(server.Fields.Text("instructions")), "  ")
	if text != "" {
		text += "\n"
	}
	return text
}

func (k listKind) section(entries []mcp.Object) string {
	var b strings.Builder
	b.WriteString(k.heading + "\n")
	for _, entry := range entries {
		b.WriteString("  " + k.title(entry) + "\n")
		b.WriteString(terminal.Indent(safetext.Block(k.describe(entry)), "      "))
		if k.schema != nil {
			b.WriteString(terminal.Indent(terminal.FieldTable(keyvalue.Read(k.schema(entry)).Fields()), "      "))
		}
	}
	return b.String()
}

// briefColumns is how wide a brief list may be. A pipe has no edge, and its reader needs enough to choose a tool by.
func (s *session) briefColumns() int {
	const pipeColumns = 160
	if s.out.IsTerminal {
		return terminal.ColumnsOf(os.Stdout)
	}
	return pipeColumns
}

// maxNameColumn is the widest that a brief list pads its names to.
const maxNameColumn = 40

// briefSection has one line for each entry. It clips descriptions to fit in so many columns, and never a name.
func (k listKind) briefSection(entries []mcp.Object, columns int) string {
	nameColumn := 0
	for _, entry := range entries {
		if width := len(safetext.Line(entry.Text(k.key))); width <= maxNameColumn {
			nameColumn = max(nameColumn, width)
		}
	}
	var b strings.Builder
	b.WriteString(k.heading + "\n")
	for _, entry := range entries {
		line := fmt.Sprintf("  %-*s  ", nameColumn, safetext.Line(entry.Text(k.key)))
		description := terminal.OneLine(k.describe(entry))
		if room := columns - len(line); terminal.Clip(description, room) != description {
			description = terminal.Clip(description, room-len("...")) + "..."
		}
		b.WriteString(strings.TrimRight(line+description, " ") + "\n")
	}
	return b.String()
}

// title returns an entry's name and its note, on one safe line.
func (k listKind) title(entry mcp.Object) string {
	name := entry.Text(k.key)
	if note := k.note(entry); note != "" {
		name += " (" + note + ")"
	}
	return safetext.Line(name)
}

// describe returns an entry's description. A URI says little, so a resource's own name comes first.
func (k listKind) describe(entry mcp.Object) string {
	if k.method == mcp.MethodListSkills {
		return skillOf(entry).Description()
	}
	title, description := entry.Text("title"), entry.Text("description")
	if name := cmp.Or(title, entry.Text("name")); k.method == mcp.MethodListResources && name != entry.Text(k.key) {
		return strings.TrimSpace(name + "\n" + description)
	}
	return cmp.Or(description, title)
}

func (k listKind) note(entry mcp.Object) string {
	if k.method == mcp.MethodListSkills {
		return skillNote(skillOf(entry))
	}
	if rawjson.Kind(rawjson.Get(entry.Get("annotations"), "readOnlyHint")) == 't' {
		return "read-only"
	}
	return entry.Text("mimeType")
}
