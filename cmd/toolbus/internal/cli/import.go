package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

func (a *app) importCommand() *cobra.Command {
	var project, dryRun bool
	cmd := &cobra.Command{
		Use:   "import [HOST...]",
		Short: "Copy the servers of this machine's hosts into the config",
		Long: `Copy the servers of this machine's hosts into the config. The hosts' files are only read.

The hosts are ` + strings.Join(hosts.Names(), ", ") + `.`,
		Example: `  toolbus import
  toolbus import cursor codex --dry-run`,
		ValidArgs: hosts.Names(),
		RunE: func(_ *cobra.Command, names []string) error {
			return a.importServers(names, project, dryRun)
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "also read the working folder's own files, such as .mcp.json; they name programs to start")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the change, and write nothing")
	return cmd
}

func (a *app) importServers(names []string, project, dryRun bool) error {
	if len(names) == 0 {
		names = hosts.Names()
	}
	var from []*hosts.Host
	for _, name := range names {
		host, err := hosts.Find(name)
		if err != nil {
			return terminal.Usagef("%w", err)
		}
		from = append(from, host)
	}
	path, err := a.configPath()
	if err != nil {
		return err
	}
	file, err := fileedit.Open(path)
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	folder, err := projectFolder(project)
	if err != nil {
		return err
	}
	plan, err := hosts.PlanImport(hosts.System(), from, folder, file)
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	outcome := "Nothing to add to " + path
	if plan.Report == nil {
		outcome = "No server was found in the hosts' files; '" + a.suggestion("add") + "' puts one in the config."
	}
	if diff := file.Diff(plan.Content); diff != "" && dryRun {
		outcome = diff + nothingWritten
	} else if diff != "" {
		if _, err := file.Save(plan.Content); err != nil {
			return terminal.Usagef("%w", err)
		}
		outcome = "Wrote " + path + "; '" + a.suggestion("install HOST") + "' puts Toolbus between a host and its servers."
	}
	a.printReport(plan.Report, "")
	a.out.Lines(outcome)
	if err := a.out.Finish(a.screen); err != nil || plan.Unreadable == nil {
		return classify(err)
	}
	return &terminal.ExitError{Status: terminal.StatusFailed, Err: fmt.Errorf("these files were passed over; mend them, and import again:\n%w", errors.Join(plan.Unreadable...))}
}

const nothingWritten = "Nothing was written (--dry-run); *** stands for a value that may be secret."

// printReport keeps each item to one line, since it holds names from other programs' files.
func (a *app) printReport(report []string, margin string) {
	for _, item := range report {
		a.out.Lines(margin + safetext.Line(item))
	}
}
