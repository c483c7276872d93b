package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func (a *app) searchCommand() *cobra.Command {
	var limit int
	var profile string
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Show the tools that a model would find",
		Long: `Show the tools that a model would find.

This is the answer of find_tools, best first, whether or not 'toolbus serve' has so
many tools that it searches. A tool's exact name shows its whole definition.`,
		Example: `  toolbus search close a ticket
  toolbus search --json --limit 10 --profile oncall "recent deploys"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			query := strings.TrimSpace(strings.Join(args, " "))
			switch {
			case query == "":
				return terminal.Usagef("say what to look for, as in: toolbus search close a ticket")
			case limit < 1 || limit > gateway.MaxHits:
				return terminal.Usagef("--limit must be from 1 to %d", gateway.MaxHits)
			case cmd.Flags().Changed("profile") && profile == "":
				return terminal.Usagef("--profile needs a name; leave it out to search everything")
			}
			return classify(a.search(cmd.Context(), query, limit, profile))
		},
	}
	cmd.Flags().IntVar(&limit, "limit", gateway.DefaultHits, "the most tools to show")
	cmd.Flags().StringVar(&profile, "profile", "", "search only what the config's profile of this `NAME` chooses")
	cmd.Flags().BoolVar(&a.out.JSON, "json", false, "print exactly what the model would get")
	cmd.RegisterFlagCompletionFunc("profile", a.completeProfile)
	return cmd
}

func (a *app) search(ctx context.Context, query string, limit int, profile string) error {
	c, err := a.loadServable(profile)
	if err != nil {
		return err
	}
	opts := a.hubOptions(hub.Inspect)
	opts.ListWait = listWait
	h, err := hub.Open(ctx, c, opts)
	if err != nil {
		return err
	}
	defer h.Close()
	finder := client.New(h.Handler(profile))
	finder.Timeout, finder.IdleTimeout = -1, -1 // The first vectors of a large catalog can take minutes.
	ctx = gateway.WithScope(ctx, gateway.Scope{Patient: true})
	res, err := finder.CallTool(ctx, gateway.FindTools, map[string]any{"query": query, "limit": limit})
	switch {
	case err != nil:
		return err
	case res.IsError:
		return terminal.Usagef("%s", res.Text())
	case a.out.JSON:
		a.out.PrintJSON(res.StructuredContent)
	default:
		a.out.Lines(a.hitsText(res.StructuredContent))
	}
	return a.out.Finish(a.screen)
}

func (a *app) hitsText(found []byte) string {
	var hits []string
	for raw := range rawjson.Elements(rawjson.Get(found, "tools")) {
		hit := mcp.Split(raw)
		text := fmt.Sprintf("%s (%s)\n", safetext.Line(hit.Text("name")), hit.Text("call"))
		for _, part := range []string{hit.Text("description"), hit.Text("signature"), string(hit.Get("inputSchema"))} {
			text += terminal.Indent(safetext.Block(part), "    ")
		}
		if returns := hit.Text("returns"); returns != "" {
			text += terminal.Indent("Returns "+safetext.Block(returns), "    ")
		}
		if instructions := hit.Text("instructions"); instructions != "" {
			text += terminal.Indent("Its server says: "+safetext.Block(instructions), "    ")
		}
		hits = append(hits, text)
	}
	if hits == nil {
		return "No tool matches. '" + a.suggestion("list") + "' shows them all."
	}
	return strings.Join(hits, "\n")
}

// searchNote says whether serve lists so many tools or searches them.
func searchNote(c config.Search, tools, tokens int) string {
	maxTools, maxTokens := cmp.Or(c.MaxTools, gateway.DefaultMaxTools), cmp.Or(c.MaxTokens, gateway.DefaultMaxTokens)
	switch many := tools > maxTools || tokens > maxTokens; {
	case c.Mode == gateway.SearchOn:
		return "Search is on, so a model gets find_tools in their place."
	case many && c.Mode == gateway.SearchAuto:
		return fmt.Sprintf("That is past %d tools or %d tokens, so a model gets find_tools in their place.", maxTools, maxTokens)
	case many:
		return `With "search": "auto" in the config, a model would get find_tools in their place.`
	}
	return ""
}
