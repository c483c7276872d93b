package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	stateOK       = "ok"
	stateDisabled = "disabled"
	stateConfig   = "misconfigured"
	stateLogin    = "needs login"
	stateSilent   = "no answer"
	stateFailed   = "failed"

	slowStart = 5 * time.Second // how long a gateway's list waits
)

// A checkup is what doctor found of one server.
type checkup struct {
	Name        string   `json:"name"`
	State       string   `json:"state"`
	Revision    string   `json:"revision,omitzero"`
	StartupMS   float64  `json:"startupMs,omitzero"`
	RoundTripMS float64  `json:"roundTripMs,omitzero"`
	Tools       int      `json:"tools"`
	Tokens      int      `json:"tokens"`
	Fault       string   `json:"fault,omitzero"`
	Cure        string   `json:"cure,omitzero"`    // absent where Fault names it
	Secrets     []string `json:"secrets,omitzero"` // the settings that count as such
	Warnings    []string `json:"warnings"`

	toolNames []string     // without its prefix
	uris      []string     // of resources and templates
	pages     []mcp.Object // of its lists, as it sent them
}

func (a *app) check(ctx context.Context, h *hub.Hub, s config.Server, limit time.Duration) *checkup {
	c := &checkup{Name: s.Name, State: stateOK, Secrets: s.Credentials.Names()}
	if s.Disabled {
		c.State = stateDisabled
		return c
	}
	var log warningLog
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if probe, err := h.Probe(ctx, s, log.logger()); err != nil {
		c.blame(s, err, limit, a.suggestion("list --verbose "+safetext.ShellWord(s.Name)))
	} else {
		c.examine(s, probe, h.ApproveCommand())
		c.Warnings = append(c.Warnings, apiWarnings(ctx, h, s)...)
	}
	c.Warnings = slices.Concat(c.Warnings, strippedSettings(s), log.warnings())
	return c
}

func (c *checkup) blame(s config.Server, err error, limit time.Duration, logCommand string) {
	c.State, c.Fault = stateFailed, err.Error()
	_, dirErr := os.Stat(s.Dir)
	_, misconfigured := errors.AsType[*hub.SetupError](err)
	switch {
	case misconfigured:
		c.State = stateConfig
	case errors.Is(err, auth.ErrLoginRequired):
		c.State = stateLogin
	case s.OpenAPI != nil:
		c.Cure = `Check that "openapi" is the URL of the document itself, and that its server is up.`
	case errors.Is(err, context.DeadlineExceeded):
		c.State, c.Fault = stateSilent, fmt.Sprintf("no answer within %v", limit)
		c.Cure = "Give a longer --timeout if it is still being downloaded; else check that this is an MCP server, and that it waits for no input."
	case s.URL != "":
		c.Cure = `Check that the server is up, and its "url" and "headers".`
	case dirErr != nil: // The system blames the command for this.
		c.Fault, c.Cure = dirErr.Error(), `Correct "cwd"; a relative path counts from the config's folder.`
	case !errors.Is(err, child.ErrStart):
		c.Cure = `Check its "args" and "env": it inherits no credentials. For its whole log, run: ` + logCommand
	case strings.Contains(s.Command, " ") && s.Args == nil:
		c.Cure = `"command" is the program alone; put its arguments in "args".`
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		c.Cure = `Make "command" name an executable file; a relative path counts from the config's folder.`
	}
}

// examine notes what a server that works has shown.
func (c *checkup) examine(s config.Server, p *hub.Probe, approveCommand string) {
	c.StartupMS = milliseconds(p.Startup)
	c.RoundTripMS = milliseconds(p.RoundTrip)
	c.Revision = p.Revision
	for _, own := range p.Tools {
		c.toolNames = append(c.toolNames, s.Overrides.Offered(own))
	}
	if err := errors.Join(p.OverrideMistakes...); err != nil {
		c.Fault = err.Error()
	}
	c.uris = p.URIs
	c.pages = p.Pages
	var listed []mcp.Object
	for _, f := range p.Features {
		if f.Kind == "tool" && catalog.UIOf(f.Definition).ForModel {
			listed = append(listed, mcp.Split(f.Definition))
		}
	}
	c.weigh(listed, c.toolNames)
	c.noteRepairs(p.Features)
	if len(p.Withheld) > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("withheld: %s; to see why, run: %s %s", terminal.Examples(p.Withheld), approveCommand, safetext.ShellWord(s.Name)))
	}
	if p.Startup > slowStart {
		c.Warnings = append(c.Warnings, "it is slow to start, and its first call waits that long; if npx or uvx fetches it each time, install it and name its own command")
	}
	if p.CacheErr != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("its cached catalog was not renewed: %v", p.CacheErr))
	}
	c.Warnings = append(c.Warnings, idleFilters(s, p.UnfilteredTools)...)
}

// ownTools returns the tools as the server listed them, before any guard or repair.
func (c *checkup) ownTools() (tools []mcp.Object) {
	for _, page := range c.pages {
		for tool := range rawjson.Elements(page.Get("tools")) {
			tools = append(tools, mcp.Split(tool))
		}
	}
	return tools
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// weigh counts the tools that the gateway lists to a model, and names those of the server's own that get an alias.
func (c *checkup) weigh(listed []mcp.Object, own []string) {
	var aliases []string
	for _, name := range own {
		if shown := names.Shown(c.Name, name); shown != c.Name+names.Separator+name {
			aliases = append(aliases, name+" as "+shown)
		}
	}
	c.Tools, c.Tokens = len(listed), catalog.Tokens(listed...)
	if aliases != nil {
		c.Warnings = append(c.Warnings, "names that hosts would refuse get aliases, and a short, plain server name makes for fewer: "+terminal.Examples(aliases))
	}
}

// strippedSettings tells of each variable that s inherits without the credentials in it.
func strippedSettings(s config.Server) (warnings []string) {
	if s.Command == "" {
		return nil
	}
	for _, setting := range child.Inherited(s.Env) {
		if setting.Stripped && !s.Unsets(setting.Name) {
			warnings = append(warnings, fmt.Sprintf(`it gets %s without the credentials in it; if it needs them, add "%[1]s": "${%[1]s}" to its "env"`, setting.Name))
		}
	}
	return warnings
}
