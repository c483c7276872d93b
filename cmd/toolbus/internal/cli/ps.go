package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

func (a *app) psCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ps",
		Short: "Show the servers that are kept alive",
		Long: `Show the servers that are kept alive.

A configured server stays alive after 'toolbus call', so that the next command in
the same folder finds it as the last one left it. 'toolbus stop' ends it.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return classify(a.ps()) },
	}
	cmd.Flags().BoolVar(&a.out.JSON, "json", false, "print one JSON array, for scripts")
	return cmd
}

func (a *app) ps() error {
	kept, err := hub.Kept()
	switch {
	case err != nil:
		return err
	case a.out.JSON:
		a.out.PrintJSON(keptJSON(kept))
	case len(kept) == 0:
		a.out.Lines("No server is kept alive.")
	default:
		a.out.Lines(keptTable(kept))
	}
	return a.out.Finish(a.screen)
}

func keptJSON(kept []hub.KeptServer) []byte {
	type row struct {
		Server      string    `json:"server"`
		Config      string    `json:"config"`
		Folder      string    `json:"folder"`
		Session     string    `json:"session"`
		Shared      bool      `json:"shared"`
		KeeperPID   int       `json:"keeperPid"`
		PIDs        []int     `json:"pids"`
		Started     time.Time `json:"started"`
		LastUsed    time.Time `json:"lastUsed"`
		IdleSeconds float64   `json:"maxIdleSeconds"`
		Clients     int       `json:"clients"`
	}
	rows := []row{}
	for _, k := range kept {
		rows = append(rows, row{
			Server: k.Name, Config: k.Config, Folder: k.Folder, Session: k.Session, Shared: k.Shared,
			KeeperPID: k.PID, PIDs: append([]int{}, k.ServerPIDs...),
			Started: k.Started, LastUsed: k.LastUsed, IdleSeconds: k.Idle.Seconds(), Clients: k.Clients,
		})
	}
	return rawjson.MustMarshal(rows)
}

func keptTable(kept []hub.KeptServer) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tSESSION\tPID\tUP\tSTATE\tFOLDER")
	for _, k := range kept {
		pids := strings.Trim(fmt.Sprint(k.ServerPIDs), "[]")
		state := "idle " + briefDuration(time.Since(k.LastUsed))
		if k.Clients > 0 {
			state = fmt.Sprintf("used by %d", k.Clients)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", safetext.Line(k.Name), cmp.Or(safetext.Line(k.Session), "-"), cmp.Or(pids, "-"),
			briefDuration(time.Since(k.Started)), state, safetext.Line(k.Folder))
	}
	table.Flush()
	return b.String()
}

// briefDuration spells d to the second, as in 15m or 1h0m5s.
func briefDuration(d time.Duration) string {
	text := max(d, 0).Round(time.Second).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
