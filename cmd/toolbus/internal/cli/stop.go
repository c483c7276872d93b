package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// A stopScope chooses kept servers.
type stopScope struct {
	server  string // empty for any
	session string
	all     bool
}

func (a *app) stopCommand() *cobra.Command {
	var scope stopScope
	cmd := &cobra.Command{
		Use:   "stop [SERVER | --all]",
		Short: "End servers that are kept alive",
		Long: `End servers that are kept alive. What they hold in memory is lost.

This ends the servers that 'toolbus call' would reach from this folder, or only
SERVER. Other folders and sessions keep theirs, unless you add --all.`,
		Example: `  toolbus stop playwright
  toolbus stop --session review
  toolbus stop --all`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeKept(func(k hub.KeptServer) string { return k.Name }),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				scope.server = args[0]
			}
			if len(args) > 0 && scope.server == "" { // An unset variable must not widen what is stopped.
				return errors.New("the server's name is empty")
			}
			return classify(a.stop(cmd.Context(), scope))
		},
	}
	registerSession(cmd, &scope.session, "end the servers of the session of this `NAME`")
	cmd.Flags().BoolVar(&scope.all, "all", false, "end them in every folder and session")
	cmd.MarkFlagsMutuallyExclusive("session", "all")
	return cmd
}

func (a *app) stop(ctx context.Context, scope stopScope) error {
	kept, err := hub.Kept()
	if err != nil {
		return err
	}
	if scope.server != "" {
		kept = slices.DeleteFunc(kept, func(k hub.KeptServer) bool { return k.Name != scope.server })
	}
	if scope.server != "" && len(kept) == 0 {
		if err := a.checkServerName(scope.server); err != nil {
			return err
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(kept), func(k hub.KeptServer) bool { return !a.reaches(scope, k) })

	failures := make([]error, len(chosen))
	var stopping sync.WaitGroup
	for i, k := range chosen {
		stopping.Go(func() { failures[i] = k.Stop(ctx) })
	}
	stopping.Wait()
	for i, k := range chosen {
		if failures[i] != nil {
			failures[i] = fmt.Errorf("stopping %s: %w", describeKept(k), failures[i])
		} else {
			a.out.Lines("Stopped " + describeKept(k) + ".")
		}
	}
	if len(chosen) == 0 {
		a.out.Lines("There was nothing to stop.")
	}
	if others := len(kept) - len(chosen); others > 0 {
		a.out.Lines(fmt.Sprintf("Still kept for other folders or sessions: %d. See 'toolbus ps', or add --all.", others))
	}
	return errors.Join(errors.Join(failures...), a.out.Finish(a.screen))
}

// checkServerName returns an error for a name that the config lacks, which is likely a typo.
func (a *app) checkServerName(name string) error {
	c, err := a.loadConfigOrEmpty()
	if err != nil {
		return err
	}
	if _, ok := c.Server(name); ok {
		return nil
	}
	_, err = a.findServer(name)
	return err
}

// reaches reports whether k is kept for the scope's folder and session.
func (a *app) reaches(scope stopScope, k hub.KeptServer) bool {
	switch {
	case scope.all:
		return true
	case k.Session != scope.session:
		return false
	case isSameFile(k.Folder, "."):
		return true
	case k.Session == "" && !k.Shared:
		return false
	}
	// The others are kept for the folder that they run in, which their entry may name.
	c, err := a.loadConfig()
	if err != nil {
		return false // No call would reach it either.
	}
	entry, _ := c.Server(k.Name)
	return isSameFile(k.Config, c.Path) && isSameFile(k.Folder, entry.Dir)
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func describeKept(k hub.KeptServer) string {
	text := k.Name
	if k.Session != "" {
		text += " (session " + k.Session + ")"
	}
	if k.Folder != "" {
		text += " in " + k.Folder
	}
	return safetext.Line(text)
}
