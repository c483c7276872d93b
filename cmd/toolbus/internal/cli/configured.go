package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/suggest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func (a *app) configPath() (string, error) {
	path, err := config.Path(a.configFlag)
	if err != nil {
		return "", terminal.Usagef("%w", err)
	}
	return path, nil
}

// suggestion returns a toolbus command for a message to suggest, which uses the same config as this one.
func (a *app) suggestion(args string) string {
	return suggest.Command(args, a.suggestedConfig())
}

// suggestedConfig returns the full path that --config names, or "" without that flag.
func (a *app) suggestedConfig() string {
	if full, err := a.configPath(); a.configFlag != "" && err == nil {
		return full
	}
	return a.configFlag
}

// hostsEnv returns this machine, with the config that suggested commands are to use.
func (a *app) hostsEnv() hosts.Env {
	env := hosts.System()
	env.ConfigPath = a.suggestedConfig()
	return env
}

// waysToAdd names the commands that put servers in the config.
func (a *app) waysToAdd() string {
	return fmt.Sprintf("'%s' or '%s'", a.suggestion("add"), a.suggestion("import"))
}

// loadConfig reads the config. The error for a missing one wraps [fs.ErrNotExist].
func (a *app) loadConfig() (*config.Config, error) {
	path, err := a.configPath()
	if err != nil {
		return nil, err
	}
	c, err := config.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = noConfigError{path, a.waysToAdd()}
	}
	if err != nil {
		return nil, terminal.Usagef("%w", err)
	}
	a.screen.Secrets.Add(c.Auth.Secrets()...)
	return c, nil
}

// loadConfigOrEmpty takes a missing config for an empty one, unless --config names it.
func (a *app) loadConfigOrEmpty() (*config.Config, error) {
	c, err := a.loadConfig()
	if errors.Is(err, fs.ErrNotExist) && a.configFlag == "" {
		path, _ := a.configPath() // It was found a moment ago.
		return &config.Config{Path: path}, nil
	}
	return c, err
}

// loadServable returns the config, unless it lacks the profile or asks for protection that the gateway would not give.
func (a *app) loadServable(profile string) (*config.Config, error) {
	c, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	a.showWarnings(c)
	return c, hub.Check(c, profile)
}

func (a *app) showWarnings(c *config.Config) {
	for _, warning := range c.Warnings {
		a.screen.Say("warning: %s", warning)
	}
}

// hubOptions returns the options that have a hub talk to the user through the screen.
func (a *app) hubOptions(mode hub.Mode) hub.Options {
	return hub.Options{
		Mode:       mode,
		Info:       identity(),
		Logger:     a.screen.Logger(),
		Report:     func(message string) { a.screen.Say("%s", message) },
		Secrets:    a.screen.Secrets,
		ConfigFlag: a.configFlag,
	}
}

// identity is what the command calls itself to servers and clients.
func identity() mcp.Implementation {
	return mcp.Implementation{Name: "toolbus", Version: version()}
}

// findConfigured returns the server that has a name in the config.
func (a *app) findConfigured(name string) (target, error) {
	c, err := a.loadConfigOrEmpty()
	if err != nil {
		return target{}, err
	}
	if s, ok := c.Server(name); ok {
		if s.Disabled {
			return target{}, terminal.Usagef("the server %q is disabled in %s; enable it there to use it", name, c.Path)
		}
		a.screen.Secrets.AddServer(s)
		if s.Problem != nil {
			return target{}, terminal.Usagef("%w", s.Problem)
		}
		return target{entry: s, config: c}, nil
	}
	if closest, ok := names.Closest(name, serverNames(c)); ok {
		return target{}, terminal.Usagef("%q is not a server; did you mean %q?", name, closest)
	}
	return target{}, terminal.Usagef("%q is not a server; %s", name, serverHint)
}

// editConfig saves a change to one server's entry, or shows it. The two formats take the server's name and the file's.
// A preview hides every value but the public ones.
func (a *app) editConfig(name string, dryRun bool, changed, unchanged string, edit func(path string, doc []byte) ([]byte, error), public ...string) error {
	path, err := a.configPath()
	if err != nil {
		return err
	}
	file, err := fileedit.Open(path)
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	edited, err := edit(path, file.Content)
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	var report string
	switch {
	case bytes.Equal(edited, file.Content):
		report = fmt.Sprintf(unchanged+"; nothing was changed.", name, path)
	case dryRun:
		report = file.Diff(edited, public...)
	default:
		backup, err := file.Save(edited)
		if err != nil {
			return terminal.Usagef("%w", err)
		}
		if report = fmt.Sprintf(changed+".", name, path); backup != "" {
			report += "\nThe file as it was is " + backup + "."
		}
	}
	a.out.Lines(safetext.Block(report))
	return classify(a.out.Finish(a.screen))
}

// A noConfigError tells of a config that is not there.
type noConfigError struct{ path, waysToAdd string }

func (e noConfigError) Error() string {
	return fmt.Sprintf("there is no config at %s; %s makes one", e.path, e.waysToAdd)
}

func (noConfigError) Unwrap() error { return fs.ErrNotExist }

// serverNames leaves out the servers that are disabled.
func serverNames(c *config.Config) (names []string) {
	for _, s := range c.Servers {
		if !s.Disabled {
			names = append(names, s.Name)
		}
	}
	return names
}
