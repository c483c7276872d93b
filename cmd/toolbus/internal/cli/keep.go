package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

const (
	keeperName      = "keeper"
	maxSessionBytes = 100
)

func (a *app) keeperCommand() *cobra.Command {
	return &cobra.Command{
		Use:    keeperName,
		Short:  "Keep one server alive for the toolbus process that starts this one",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return classify(hub.RunKeeper(cmd.Context())) },
	}
}

// keepOptions returns the options that make this program the keeper of a hub's servers, or nil in CI.
func keepOptions() (*hub.KeepOptions, error) {
	if inCI() {
		return nil, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, to keep servers alive with it: %w; set CI=true to keep none", err)
	}
	return &hub.KeepOptions{Command: []string{self, keeperName}}, nil
}

// inCI reports whether this is an automated job, which must leave no process behind.
func inCI() bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv("CI")))
}

// keeping says whether a command's server stays alive, and for whom.
type keeping struct {
	session string
	fresh   bool

	started atomic.Pointer[hub.KeptServer] // the keeper that this command started, if any
}

func (f *keeping) register(cmd *cobra.Command) {
	registerSession(cmd, &f.session, "use a separate process of the server, which is kept under this `NAME`")
	cmd.Flags().BoolVar(&f.fresh, "fresh", false, "start the server for this command alone, and do not keep it alive")
	cmd.MarkFlagsMutuallyExclusive("session", "fresh")
}

func registerSession(cmd *cobra.Command, session *string, usage string) {
	cmd.Flags().Func("session", usage, func(name string) error {
		// An unset variable must not join the session that everyone else uses.
		if name == "" || len(name) > maxSessionBytes || safetext.Line(name) != name {
			return fmt.Errorf("want a name of 1 to %d bytes, with no control characters", maxSessionBytes)
		}
		*session = name
		return nil
	})
	cmd.RegisterFlagCompletionFunc("session", completeKept(func(k hub.KeptServer) string { return k.Session }))
}

// keepFor returns how t is kept alive after this command, or nil if it is not.
func (s *session) keepFor(t target) (*hub.KeepOptions, error) {
	reason := ""
	switch {
	case s.keep.fresh:
		return nil, nil
	case t.entry.Name == "" || t.entry.Command == "":
		reason = `only a server that has a "command" in the config is kept alive`
	case inCI():
		reason = "no server is kept alive while the variable CI is set"
	}
	if reason != "" {
		if s.keep.session != "" {
			s.screen.Say("warning: --session has no effect: %s", reason)
		}
		return nil, nil
	}
	keep, err := keepOptions()
	if err != nil {
		return nil, err
	}
	keep.Session = s.keep.session
	keep.OnStart = func(k hub.KeptServer) { s.keep.started.Store(&k) }
	return keep, nil
}

// settleKeeper is for the end of a command. If that has started a keeper, it tells the user,
// or ends the keeper if its server does not run.
func (s *session) settleKeeper(ctx context.Context) {
	started := s.keep.started.Load()
	if started == nil {
		return
	}
	kept, _ := hub.Kept() // Another keeper's trouble is not this command's.
	i := slices.IndexFunc(kept, func(k hub.KeptServer) bool { return k.PID == started.PID })
	if i < 0 {
		return
	}
	own := kept[i]
	if len(own.ServerPIDs) == 0 && own.Clients <= 1 { // The keeper may still count this command.
		own.Stop(context.WithoutCancel(ctx)) // If this fails, it ends when it has been idle.
		return
	}
	s.announceKept(own)
	if slices.ContainsFunc(kept[:i], func(k hub.KeptServer) bool { return isKeptForSameUse(k, own) }) {
		s.screen.Say("warning: this is a second process of %s, without the state of the first, which was started with other flags, variables or another build of Toolbus", own.Name)
	}
}

func isKeptForSameUse(a, b hub.KeptServer) bool {
	return a.Name == b.Name && a.Config == b.Config && a.Folder == b.Folder && a.Session == b.Session
}

func (a *app) announceKept(k hub.KeptServer) {
	stop := "stop " + safetext.ShellWord(k.Name)
	if k.Session != "" {
		stop += " --session " + safetext.ShellWord(k.Session)
	}
	a.screen.Say("keeping %s alive for your next commands, until it has been idle for %s; to end it: %s", k.Name, briefDuration(k.Idle), a.suggestion(stop))
}

// completeKept completes one field of the kept servers.
func completeKept(field func(hub.KeptServer) string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		kept, _ := hub.Kept() // A shell has no place for an error.
		var words []string
		for _, k := range kept {
			if word := field(k); word != "" && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
		return completeWords(words, typed), cobra.ShellCompDirectiveNoFileComp
	}
}
