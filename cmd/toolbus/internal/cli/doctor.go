package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/advice"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// parallelChecks keeps the servers from slowing each other's start too much.
const parallelChecks = 8

// A diagnosis is what doctor found, in the shape of its JSON.
type diagnosis struct {
	Config   string       `json:"config"`
	Servers  []*checkup   `json:"servers"`
	Redis    string       `json:"redis,omitzero"` // "ok", if there is one and it works
	Faults   []string     `json:"faults"`
	Warnings []string     `json:"warnings"`
	Advice   []serverNote `json:"advice,omitzero"`

	named         bool // The command line named the server.
	adviceCommand string
	search        config.Search
}

func (a *app) doctorCommand() *cobra.Command {
	var limit time.Duration
	var project bool
	cmd := &cobra.Command{
		Use:   "doctor [SERVER]",
		Short: "Check the configured servers, and say how to mend them",
		Long: `Start each configured server as the gateway would, and show its state, revision,
start-up time, round trip, tools and token cost. No tool is called. The gateway's
cached catalog of each server that works is renewed, and a new server is pinned.

With SERVER, also tell its author what hosts will trip on.

Exit status: 0 nothing but warnings, 1 a fault, 2 wrong usage or a config that does not load.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return classify(a.doctor(cmd.Context(), args, limit, project))
		},
	}
	cmd.Flags().BoolVar(&a.out.JSON, "json", false, "print JSON, for scripts")
	cmd.Flags().BoolVar(&project, "project", false, "also check the hosts' files in the working folder, such as .mcp.json")
	cmd.Flags().DurationVar(&limit, "timeout", 30*time.Second, "give up on a server after this `DURATION`")
	return cmd
}

func (a *app) doctor(ctx context.Context, args []string, limit time.Duration, project bool) error {
	if limit <= 0 {
		return terminal.Usagef("--timeout must be above zero, such as 30s")
	}
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	folder, err := projectFolder(project)
	if err != nil {
		return err
	}
	servers, err := chooseServers(c, args)
	if err != nil {
		return err
	}
	d := diagnosis{Config: c.Path, Servers: make([]*checkup, len(servers)), Warnings: c.Warnings, named: len(args) > 0, search: c.Search}
	d.adviceCommand = a.suggestion("doctor NAME")
	h, err := hub.Open(ctx, c, a.hubOptions(hub.Inspect))
	if err != nil {
		d.Faults = []string{"serve will not start, and no server was checked: " + err.Error()}
		d.Servers = nil
		servers = nil
	} else {
		defer h.Close()
		h.Parts().Pins.Logger = slog.New(slog.DiscardHandler) // What is withheld becomes a warning.
		d.checkRedis(ctx, h)
	}
	var wg sync.WaitGroup
	turns := make(chan struct{}, parallelChecks)
	for i, s := range servers {
		turns <- struct{}{}
		wg.Go(func() {
			d.Servers[i] = a.check(ctx, h, s, limit)
			d.Servers[i].Warnings = append(d.Servers[i].Warnings, d.Servers[i].exposedSecrets(c.Servers)...)
			<-turns
		})
	}
	if wg.Wait(); ctx.Err() != nil {
		return ctx.Err()
	}
	for _, what := range c.Unenforced {
		d.Faults = append(d.Faults, "serve will not start, since Toolbus does not enforce "+what+"; remove it")
	}
	if h != nil {
		idle, mistakes := h.CheckRules()
		if d.Warnings = slices.Concat(d.Warnings, idle); mistakes != nil {
			d.Faults = append(d.Faults, mistakes.Error())
		}
	}
	if len(c.Servers) == 0 {
		d.Warnings = append(d.Warnings, "the config has no servers; "+a.waysToAdd()+" adds some")
	}
	d.Warnings = slices.Concat(d.Warnings, collisions(d.Servers), a.hostWarnings(c, servers, folder), aliasWarnings(d.Servers, folder),
		hosts.ScriptWarnings(a.hostsEnv(), folder, c), appWarnings(d.Servers, hosts.OnlyWrapped(hosts.System(), folder)))
	for _, c := range d.Servers {
		d.Advice = append(d.Advice, notesOn(c.Name, a.advise(c.Name, c.ownTools()))...)
	}
	d.hideSecrets(a.screen.Secrets)
	if a.out.JSON {
		a.out.PrintJSON(rawjson.MustMarshal(d))
	} else {
		a.out.Lines(d.text())
	}
	if err := a.out.Finish(a.screen); err != nil {
		return err
	}
	if len(d.Faults) > 0 || slices.ContainsFunc(d.Servers, func(c *checkup) bool { return c.Fault != "" }) {
		return &terminal.ExitError{Status: terminal.StatusFailed, Err: errors.New("there are faults to mend")}
	}
	return nil
}

func chooseServers(c *config.Config, args []string) ([]config.Server, error) {
	if len(args) == 0 {
		return c.Servers, nil
	}
	if s, ok := c.Server(args[0]); ok {
		return []config.Server{s}, nil
	}
	if meant, ok := names.Closest(args[0], c.Names()); ok {
		return nil, terminal.Usagef("no configured server has that name; did you mean %q?", meant)
	}
	return nil, terminal.Usagef("no configured server has that name; leave it out to check them all")
}

// collisions tells, for each pair of servers, of the URIs that one hides from the other.
func collisions(checkups []*checkup) (warnings []string) {
	owners := map[string]string{}
	for _, c := range slices.SortedFunc(slices.Values(checkups), func(a, b *checkup) int { return strings.Compare(a.Name, b.Name) }) {
		lost := map[string][]string{}
		for _, uri := range c.uris {
			if owner, taken := owners[uri]; !taken {
				owners[uri] = c.Name
			} else if owner != c.Name {
				lost[owner] = append(lost[owner], uri)
			}
		}
		for _, owner := range slices.Sorted(maps.Keys(lost)) {
			warnings = append(warnings, fmt.Sprintf("%q and %q both offer %s; the gateway reads %[1]q, and only a profile without it reaches %[2]q",
				owner, c.Name, terminal.Examples(lost[owner])))
		}
	}
	return warnings
}

// hostWarnings tells where a host goes around Toolbus's guards, and where Toolbus goes around the host's.
func (a *app) hostWarnings(c *config.Config, servers []config.Server, project string) (warnings []string) {
	env := hosts.System()
	found, err := hosts.Duplicates(env, project, servers)
	for _, d := range found {
		warnings = append(warnings, fmt.Sprintf("%s uses %q without Toolbus's guards, through the entry %q in %s; to guard it, run: %s",
			d.Host, d.Server, d.Name, d.Path, a.suggestion(d.Cure)))
	}
	for _, v := range hosts.VoidedRules(env, project, c) {
		warnings = append(warnings, fmt.Sprintf("%s has no effect, because the tools of %q got new names when it was merged; to give them their names back, run: %s",
			v.Rule, v.Entry, a.suggestion("install "+v.Host)))
	}
	for _, d := range hosts.ReachedTwice(env, project, c) {
		cure := a.suggestion(d.Cure)
		if d.ProjectCure != "" {
			cure = a.suggestion(d.ProjectCure) + " in that project, then " + cure
		}
		warnings = append(warnings, fmt.Sprintf("%s reaches %q through the entry toolbus as well as through %q in %s, whose rules hold only there; to mend that, run: %s",
			d.Host, d.Server, d.Name, d.Path, cure))
	}
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("not every host's config could be read: %v", err))
	}
	return warnings
}

// aliasWarnings tells of the hosts' rules that name a tool by an alias which it no longer has.
func aliasWarnings(checkups []*checkup, project string) []string {
	tools := map[string][]string{}
	for _, c := range checkups {
		tools[c.Name] = c.toolNames
	}
	return hosts.StaleRules(hosts.System(), project, tools)
}

func (d *diagnosis) hideSecrets(s *hub.Secrets) {
	hide := func(texts []string) {
		for i := range texts {
			texts[i] = s.Replace(texts[i])
		}
	}
	hide(d.Faults)
	hide(d.Warnings)
	for _, c := range d.Servers {
		c.Fault = s.Replace(c.Fault)
		hide(c.Warnings)
	}
}

func (d *diagnosis) text() string {
	var out, secrets, findings strings.Builder
	// Further lines are indented, so that a server's text cannot pass for a finding.
	report := func(label string, texts ...string) {
		for _, text := range texts {
			fmt.Fprintf(&findings, "%s: %s\n", label, strings.ReplaceAll(strings.TrimSpace(safetext.Block(text)), "\n", "\n    "))
		}
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tSTATE\tREVISION\tSTART-UP\tROUND TRIP\tTOOLS\tTOKENS")
	tools, tokens := 0, 0
	for _, c := range d.Servers {
		name, figures := safetext.Line(c.Name), "-\t-\t-\t-\t-"
		if c.State == stateOK {
			figures = fmt.Sprintf("%s\t%.0f ms\t%.1f ms\t%d\t~%d", c.Revision, c.StartupMS, c.RoundTripMS, c.Tools, c.Tokens)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", name, c.State, figures)
		tools, tokens = tools+c.Tools, tokens+c.Tokens
		if c.Secrets != nil {
			fmt.Fprintf(&secrets, "  %s: %s\n", name, safetext.Line(strings.Join(c.Secrets, ", ")))
		}
		if c.Fault != "" {
			report("fault: "+name, c.Fault+"\n"+c.Cure)
		}
		report("warning: "+name, c.Warnings...)
	}
	table.Flush()
	if d.Redis != "" {
		fmt.Fprintf(&out, "\nRedis: %s\n", d.Redis)
	}
	if tokens > 0 {
		fmt.Fprintf(&out, "\nThe tools cost about %d tokens in each request to a model, estimated as one token\nfor every %d bytes of their names, descriptions and input schemas.\n", tokens, catalog.BytesPerToken)
		out.WriteString(terminal.Indent(searchNote(d.search, tools, tokens), ""))
	}
	if secrets.Len() > 0 {
		out.WriteString("\nThese settings count as secrets, and are taken out of every server's results:\n" + secrets.String())
	}
	report("fault", d.Faults...)
	report("warning", d.Warnings...)
	if findings.Len() > 0 {
		out.WriteString("\n" + findings.String())
	}
	// The warnings have told of the schemas.
	notes := slices.DeleteFunc(slices.Clone(d.Advice), func(n serverNote) bool { return n.Kind == advice.Schemas })
	if text := adviceText(notes, d.named, d.adviceCommand); text != "" {
		out.WriteString("\n" + text)
	}
	return out.String()
}
