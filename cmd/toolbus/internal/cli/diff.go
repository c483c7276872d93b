package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const diffNeedsAName = "pins belong to a server in the config; add this one with '%s', pin it with '%s', and give its name"

// A serverDiff is how one server differs from its pins, in the shape of its JSON.
type serverDiff struct {
	Name     string         `json:"name"`
	Breaking bool           `json:"breaking"`
	Changes  []judgedChange `json:"changes"`
	Error    string         `json:"error,omitzero"` // why it was not compared

	err error
}

type judgedChange struct {
	Kind       string         `json:"kind"`
	Name       string         `json:"name"`
	Difference pin.Difference `json:"difference"`
	Breaks     bool           `json:"breaks"`
	Reasons    []pin.Reason   `json:"reasons"`

	text string
}

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [SERVER]",
		Short: "Compare servers with their pins, and say what breaks callers",
		Long: `Start a configured server afresh, and compare what it offers with its pins in the
lock file. No tool is called, and nothing is pinned. 'toolbus approve' pins the changes.

With no SERVER, compare each configured server.

Exit status: 0 the same or compatible, 1 a change breaks callers, 2 wrong usage or
config, or there are no pins, 3 nothing breaks but a server could not be listed.`,
		Example: `  toolbus diff shop
  toolbus diff --config toolbus.json --json`,
		ValidArgsFunction: a.completeServer,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() >= 0 || len(args) > 0 && terminal.IsURL(args[0]) {
				return terminal.Usagef(diffNeedsAName, a.suggestion("add"), a.suggestion("approve"))
			}
			return cobra.MaximumNArgs(1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return classify(a.diff(cmd.Context(), args)) },
	}
	cmd.Flags().BoolVar(&a.out.JSON, "json", false, "print JSON, for scripts")
	return cmd
}

func (a *app) diff(ctx context.Context, args []string) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	servers, err := a.serversToDiff(c, args)
	if err != nil {
		return err
	}
	c.Redis = config.Redis{} // The replicas' pins would be written over the lock file, and the file's given to them.
	h, err := hub.Open(ctx, c, a.hubOptions(hub.Inspect))
	if err != nil {
		return err
	}
	defer h.Close()
	diffs := make([]*serverDiff, len(servers))
	var wg sync.WaitGroup
	turns := make(chan struct{}, parallelChecks)
	for i, s := range servers {
		turns <- struct{}{}
		wg.Go(func() {
			diffs[i] = diffServer(ctx, h, s, c.LockPath())
			<-turns
		})
	}
	wg.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.reportDiffs(diffs)
}

// serversToDiff fails rather than return none, which would pass for a success.
func (a *app) serversToDiff(c *config.Config, args []string) ([]config.Server, error) {
	chosen, err := chooseServers(c, args)
	if err != nil {
		return nil, err
	}
	var servers []config.Server
	for _, s := range chosen {
		if reason := whyNotCompared(s); reason != "" {
			a.screen.Say("%s is not compared, since %s", safetext.Line(s.Name), reason)
		} else {
			servers = append(servers, s)
		}
	}
	if servers == nil {
		return nil, terminal.Usagef("there is no server to compare in %s", c.Path)
	}
	return servers, nil
}

func whyNotCompared(s config.Server) string {
	switch {
	case s.Disabled:
		return "it is disabled"
	case s.Unpinned:
		return `it has "pins": false`
	case s.PerCaller.Mode != "":
		return `with "perCaller" its pins are not in the lock file`
	}
	return ""
}

func diffServer(ctx context.Context, h *hub.Hub, s config.Server, lockPath string) *serverDiff {
	changes, err := h.CheckPins(ctx, s)
	if errors.Is(err, pin.ErrNotPinned) {
		err = terminal.Usagef("it has no pins in %s; to pin it as it is now, run: %s %s", lockPath, h.ApproveCommand(), safetext.ShellWord(s.Name))
	}
	d := &serverDiff{Name: s.Name, err: err}
	for _, c := range changes {
		d.Breaking = d.Breaking || c.Breaks()
		d.Changes = append(d.Changes, judgedChange{c.Kind, c.Name, c.Difference, c.Breaks(), c.Reasons(), c.Explain()})
	}
	return d
}

func (a *app) reportDiffs(diffs []*serverDiff) error {
	var failures error
	breaking := false
	for _, d := range diffs {
		breaking = breaking || d.Breaking
		if d.err != nil {
			d.Error = a.screen.Secrets.Replace(d.err.Error())
			failures = errors.Join(failures, fmt.Errorf("%s was not compared: %w", safetext.Line(d.Name), d.err))
		} else if !a.out.JSON {
			a.out.Lines(d.text())
		}
	}
	if a.out.JSON {
		a.out.PrintJSON(rawjson.MustMarshal(map[string][]*serverDiff{"servers": diffs}))
	}
	failures = errors.Join(failures, a.out.Finish(a.screen))
	if breaking {
		return &terminal.ExitError{Status: terminal.StatusFailed, Err: errors.Join(failures, errors.New("there are changes that break callers"))}
	}
	if exit, ok := errors.AsType[*terminal.ExitError](classify(failures)); ok {
		return &terminal.ExitError{Status: exit.Status, Err: failures} // It names every server, and not only the first.
	}
	return nil
}

func (d *serverDiff) text() string {
	name := safetext.Line(d.Name)
	if len(d.Changes) == 0 {
		return name + ": the same as its pins"
	}
	var out strings.Builder
	for _, c := range d.Changes {
		out.WriteString(name + ": " + c.text)
	}
	return out.String()
}
