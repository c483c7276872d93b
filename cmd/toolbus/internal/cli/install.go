package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/hub"
)

type installFlags struct {
	hosts.Install
	project, dryRun bool
}

func (a *app) installCommand() *cobra.Command {
	var flags installFlags
	cmd := &cobra.Command{
		Use:   "install HOST [SERVER]",
		Short: "Put Toolbus between a host and its servers",
		Long: `Put Toolbus between a host and its servers.

Each entry that was imported is wrapped: it keeps its name and settings, so the
host's permissions still hold, and runs its server through Toolbus. Configured
servers that the host lacks come through one more entry, named toolbus.
'toolbus uninstall' undoes it all.

The hosts are ` + strings.Join(hosts.Names(), ", ") + `.`,
		Example: `  toolbus install claude-code
  toolbus install cursor --merge
  toolbus install codex shop --dry-run`,
		Args:      hostAnd(1),
		ValidArgs: hosts.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("profile") && flags.Profile == "" {
				return terminal.Usagef("--profile needs a name")
			}
			flags.Merge = flags.Merge || flags.Profile != ""
			if flags.Merge && len(args) > 1 {
				return terminal.Usagef("--merge and --profile are for all servers together; leave SERVER out")
			}
			if flags.Merge && flags.project {
				return terminal.Usagef("a project's servers are only wrapped, so that they stay that project's; leave out --merge and --profile")
			}
			return classify(a.install(cmd.Context(), args, flags))
		},
	}
	cmd.Flags().BoolVar(&flags.Merge, "merge", false, "replace the host's entries with a single one, whose tools are named SERVER__TOOL")
	cmd.Flags().StringVar(&flags.Profile, "profile", "", "merge, and serve only what the config's profile of this `NAME` chooses")
	cmd.Flags().BoolVar(&flags.project, "project", false, "wrap the working folder's own entries, such as those in .mcp.json, in place of the user-level ones")
	cmd.Flags().BoolVar(&flags.Keep, "keep", false, "leave the host's own entries as they are, and only add the servers that it lacks")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show the change, and write nothing")
	cmd.Flags().BoolP("yes", "y", false, "has no effect, since install asks nothing")
	cmd.Flags().MarkHidden("yes")
	return cmd
}

// hostAnd checks for a HOST, and at most so many other arguments.
func hostAnd(others int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name a host: %s", strings.Join(hosts.Names(), ", "))
		}
		return cobra.MaximumNArgs(1+others)(cmd, args)
	}
}

// projectFolder returns the working folder for --project, and else "".
func projectFolder(asked bool) (string, error) {
	if !asked {
		return "", nil
	}
	// Hosts know a project by the system's name for it. os.Getwd gives the shell's, which may go through a link.
	folder, err := syscall.Getwd()
	if err != nil {
		return "", terminal.Usagef("%w", err)
	}
	return folder, nil
}

func (a *app) install(ctx context.Context, args []string, flags installFlags) error {
	host, err := hosts.Find(args[0])
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	if len(args) > 1 {
		flags.Server = args[1]
	}
	if flags.Project, err = projectFolder(flags.project); err != nil {
		return err
	}
	if flags.Config, err = a.loadConfig(); err != nil {
		return err
	}
	if len(args) > 1 && !slices.Contains(serverNames(flags.Config), flags.Server) {
		return terminal.Usagef("%s has no enabled server of that name; it has: %s", flags.Config.Path, strings.Join(serverNames(flags.Config), ", "))
	}
	if asked := flags.Config.Unenforced; len(asked) > 0 {
		return terminal.Usagef("%s asks for what this version cannot enforce, so it would not be served: %s", flags.Config.Path, strings.Join(asked, ", "))
	}
	if err := hub.Check(flags.Config, flags.Profile); err != nil {
		return err
	}
	if !flags.dryRun { // A server that is started gets pinned.
		flags.Tools = a.toolLister(ctx, flags.Config)
	}
	edits, err := host.PlanInstall(a.hostsEnv(), flags.Install)
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := a.applyEdits(host, edits, flags.dryRun); err != nil || flags.dryRun {
		return err
	}
	return a.fillCache(ctx, flags.Config, edits)
}

func (a *app) applyEdits(host *hosts.Host, edits []*hosts.Edit, dryRun bool) error {
	outcome := "Nothing to change."
	for _, edit := range edits {
		report := edit.Report
		if dryRun {
			a.out.Text(edit.Diff())
			outcome = nothingWritten
		} else {
			if edit.Changes() {
				outcome = "Restart " + host.Name + " for the change to take effect."
			}
			backup, err := edit.Apply()
			if err != nil {
				return terminal.Usagef("%w", errors.Join(err, a.out.Finish(a.screen)))
			}
			if backup != "" {
				report = append(report, "the backup is "+backup)
			}
		}
		a.out.Lines(edit.Path + ":")
		a.printReport(report, "  ")
	}
	a.out.Lines(outcome)
	return a.out.Finish(a.screen)
}
