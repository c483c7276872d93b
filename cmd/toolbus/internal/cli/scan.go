package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/config/presets"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// scanTimeout keeps one silent server from holding up the report on the others.
const scanTimeout = 30 * time.Second

func (a *app) scanCommand() *cobra.Command {
	spec := &clientCommand{Command: cobra.Command{
		Use:   "scan [SERVER]",
		Short: "Look for poisoned and over-broad tools",
		Long: `Read all that a server shows a model, and report hidden characters, hidden orders,
over-broad tools and look-alike names. No tool is called, and nothing is pinned.

With no SERVER, scan each configured server, and each profile. With one, also tell
its author what hosts will trip on. That advice never changes the exit status.

Exit status: 0 nothing but notes, 1 something is blocked, 2 wrong usage or config,
3 nothing is blocked but a server could not be scanned.`,
		Example: `  toolbus scan
  toolbus scan --json -- npx -y some-server`,
	}}
	run := &session{app: a}
	cmd := run.command(spec)
	cmd.Flags().Lookup("json").Usage = "print JSON, for scripts"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && cmd.ArgsLenAtDash() < 0 {
			return classify(a.scanConfig(cmd.Context(), &run.dial))
		}
		t, _, err := a.splitTarget(args, cmd.ArgsLenAtDash())
		if err != nil {
			return err
		}
		s := &scanned{server: t.entry, configName: t.entry.Name}
		s.server.Name = cmp.Or(s.server.Name, t.label())
		spec.run = func(_ *session, ctx context.Context, c *client.Client, _ []string) error { return s.read(ctx, c) }
		if s.err = run.runClient(spec, args); s.err != nil && s.findings == nil {
			return classify(s.err)
		}
		return classify(a.reportScan([]*scanned{s}, nil, true))
	}
	return cmd
}

// scanned is what was found of one server.
type scanned struct {
	server     config.Server
	configName string // empty for a URL or a command, whose server.Name is only a label

	findings []guard.Finding
	tools    []mcp.Object
	names    []string // of all that it offers
	skills   []mcp.Object
	noted    map[guard.Finding]bool
	err      error
}

func (a *app) scanConfig(ctx context.Context, dial *dialFlags) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	opts := a.hubOptions(hub.Direct)
	if err := dial.apply(&opts, a.screen, true); err != nil {
		return err
	}
	if len(opts.Overrides.Header) > 0 {
		return terminal.Usagef("--header and --bearer-env are for one server; name it")
	}
	h, err := hub.Open(ctx, c, opts)
	if err != nil {
		return err
	}
	defer h.Close()
	var all []*scanned
	var wg sync.WaitGroup
	turns := make(chan struct{}, parallelChecks)
	for _, server := range c.Servers {
		if server.Disabled {
			continue
		}
		s := &scanned{server: server, configName: server.Name}
		all = append(all, s)
		turns <- struct{}{}
		wg.Go(func() {
			if err := s.readConfigured(ctx, h, cmp.Or(dial.timeout, scanTimeout)); err != nil {
				s.err = fmt.Errorf("%q was not scanned in full: %v", server.Name, err)
			}
			<-turns
		})
	}
	if wg.Wait(); ctx.Err() != nil {
		return ctx.Err()
	}
	return a.reportScan(all, c.Profiles, false)
}

func (s *scanned) readConfigured(ctx context.Context, h *hub.Hub, timeout time.Duration) error {
	conn, err := h.Dial(s.server)
	if err != nil {
		return err
	}
	c := client.New(conn)
	defer c.Close()
	c.Info = identity()
	c.Timeout = timeout
	c.IdleTimeout = -1
	return s.read(ctx, c)
}

// A scanReport is the shape of scan's JSON.
type scanReport struct {
	Findings []guard.Finding `json:"findings"`
	Advice   []serverNote    `json:"advice,omitzero"`
}

// reportScan gives the advice in full if the command line named the server.
func (a *app) reportScan(all []*scanned, profiles map[string][]string, named bool) error {
	findings := []guard.Finding{}
	var toolNames []guard.ToolName
	var notes []serverNote
	var failures error
	for _, s := range all {
		notes = append(notes, notesOn(s.server.Name, a.advise(s.configName, s.tools))...)
		findings, failures = append(findings, s.findings...), errors.Join(failures, s.err)
		for _, tool := range s.tools {
			toolNames = append(toolNames, guard.ToolName{Server: s.server.Name, Tool: tool.Text("name")})
		}
	}
	findings = slices.Concat(findings, guard.LookAlikes(toolNames), flowNote("The gateway", []string{"*"}, all))
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		findings = append(findings, flowNote(fmt.Sprintf("The profile %q", name), profiles[name], all)...)
	}
	slices.SortStableFunc(findings, func(a, b guard.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	blocks := 0
	for i, f := range findings {
		findings[i].Excerpt = a.screen.Secrets.Replace(f.Excerpt)
		if f.Severity == guard.SeverityBlock {
			blocks++
		}
	}
	if a.out.JSON {
		a.out.PrintJSON(rawjson.MustMarshal(scanReport{findings, notes}))
	} else {
		for _, f := range findings {
			a.out.Lines(findingText(f))
		}
		if text := adviceText(notes, named, a.suggestion("scan NAME")); text != "" {
			a.out.Lines(text + "\n")
		}
		a.out.Lines(fmt.Sprintf("Tools scanned: %d. Blocking findings: %d. Notes: %d.", len(toolNames), blocks, len(findings)-blocks))
	}
	if failures = errors.Join(failures, a.out.Finish(a.screen)); blocks > 0 {
		return &terminal.ExitError{Status: terminal.StatusFailed, Err: errors.Join(failures, errors.New("the scan found signs of poisoning"))}
	}
	return failures
}

func findingText(f guard.Finding) string {
	text := fmt.Sprintf("%s: %s", f.Severity, f.Kind)
	if f.Server != "" {
		text += ": " + safetext.Line(safetext.RevealTags(strings.TrimSpace(f.Server+" "+f.Tool))) + " (" + f.Where + ")"
	}
	if f.Excerpt != "" {
		text += "\n    > " + f.Excerpt
	}
	return text + "\n    " + safetext.Line(f.Advice) + "\n\n"
}

// flowNote returns a finding if what the patterns choose holds all three flow labels.
func flowNote(holder string, patterns []string, all []*scanned) []guard.Finding {
	labels := []guard.Label{guard.Untrusted, guard.Private, guard.Outbound}
	witnesses := make([]string, len(labels))
	for _, s := range all {
		labelings := presets.Labels(s.server)
		for _, name := range s.names {
			chooses := func(pattern string) bool {
				return slices.ContainsFunc([]string{name, s.server.Overrides.Offered(name)}, func(name string) bool {
					return names.Chooses(pattern, s.server.Name, name, names.Shown(s.server.Name, name))
				})
			}
			first := slices.IndexFunc(labelings, func(l guard.Labeling) bool { return names.Match(l.Pattern, name) })
			if first < 0 || !slices.ContainsFunc(patterns, chooses) {
				continue
			}
			for i, label := range labels {
				if labelings[first].Labels&label != 0 {
					witnesses[i] = cmp.Or(witnesses[i], s.server.Name+names.Separator+name)
				}
			}
		}
	}
	if slices.Contains(witnesses, "") {
		return nil
	}
	return []guard.Finding{{Kind: "flow", Severity: guard.SeverityNote, Advice: fmt.Sprintf(
		"%s reads untrusted text (%s), reads private data (%s) and sends outbound (%s), so planted text could have data sent out. Serve profiles that each lack one of the three.",
		holder, witnesses[0], witnesses[1], witnesses[2])}}
}
