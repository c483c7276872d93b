package hub

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func (h *Hub) dialCommand(s config.Server, options mcp.DialOptions) (mcp.Conn, error) {
	if len(h.options.Overrides.Header) > 0 {
		return nil, setupErrorf("--header and --bearer-env are for a URL; a -- COMMAND takes its keys from the environment")
	}
	options.Lifetime = h.processLifetime(s)
	dialer := stdio.Dialer{
		DialOptions: options,
		Env:         s.Env,
		Dir:         s.Dir,
		Shared:      s.Shared,
		Watch:       s.Watch,
		Changed:     func() { h.programChanged(s) },
		Prepare:     h.prepareStart(s, options.Logger),
		QuoteStderr: new(!h.options.HTTP), // Any other caller is the person who runs this program.
	}
	if isAdHoc(s) { // The user typed this command, so it gets the environment that the shell would give it.
		dialer.Env = append(os.Environ(), s.Env...)
	}
	if h.options.Stderr != nil {
		dialer.Stderr = h.options.Stderr()
	}
	return dialer.Dial(s.Command, s.Args...), nil
}

// prepareStart returns the [stdio.Dialer.Prepare] for s.
func (h *Hub) prepareStart(s config.Server, logger *slog.Logger) func(*exec.Cmd) (func(error) error, error) {
	confine := h.confine(s, logger)
	return func(cmd *exec.Cmd) (func(error) error, error) {
		if err := makeWorkspace(s); err != nil {
			return nil, err
		}
		cmd.Env = slices.DeleteFunc(cmd.Env, func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return s.Unsets(name)
		})
		if confine == nil {
			return nil, nil
		}
		return confine(cmd)
	}
}

// makeWorkspace makes the private workspace, if s needs it.
func makeWorkspace(s config.Server) error {
	if s.PrivateWorkspace == "" {
		return nil
	}
	if err := os.MkdirAll(s.PrivateWorkspace, 0o700); err != nil {
		return fmt.Errorf(`cannot make a folder for the server to work in: %w; start Toolbus in a project, or set "cwd"`, err)
	}
	return nil
}
