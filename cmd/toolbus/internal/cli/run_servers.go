package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A scriptServer is one server that a script has named. It is reached in a session of its own, just as call
// reaches it, so that both commands find the same kept process.
type scriptServer struct {
	*session
	client *client.Client

	mu    sync.Mutex
	tools []string // as the server was last listed
}

// callTool makes one of a script's calls, whose tool is named SERVER__TOOL.
func (r *scriptRun) callTool(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	entry, err := r.entryFor(req.Name)
	if err != nil {
		return nil, err
	}
	s, err := r.connect(ctx, entry)
	if err != nil {
		return nil, err
	}
	var res *mcp.Result
	tool, err := s.find(ctx, req.Name, r.offers)
	if err == nil {
		res, err = s.request(ctx, s.client, &mcp.Request{Method: mcp.MethodCallTool, Name: tool, Params: argumentParams(mcp.Split(req.Arguments()))})
	}
	if errors.Is(err, auth.ErrLoginRequired) { // Call would log in and start over, which a script must never do.
		err = fmt.Errorf("%w\nRun: %s", err, s.hub.LoginCommand(entry))
	}
	return res, err
}

// entryFor returns the server whose prefix a tool's name has.
func (r *scriptRun) entryFor(tool string) (config.Server, error) {
	prefix, _, found := strings.Cut(tool, names.Separator)
	if !found {
		return config.Server{}, terminal.Usagef("unknown tool %.200q; names here have the form SERVER__TOOL", tool)
	}
	var known []string
	for _, s := range r.config.Servers {
		if s.Name != "" && !s.Disabled && (r.profile == "" || slices.ContainsFunc(r.config.Profiles[r.profile], s.ReachedBy)) {
			known = append(known, s.Name)
		}
	}
	if name, ok := pickName(known, prefix, func(name string) bool { return names.Short(name) == prefix }); ok {
		s, _ := r.config.Server(name)
		return s, nil
	}
	if closest, ok := names.Closest(prefix, known); ok {
		return config.Server{}, terminal.Usagef("unknown server %.200q; did you mean %q?", prefix, closest)
	}
	return config.Server{}, terminal.Usagef("unknown server %.200q; '%s' shows the tools that there are", prefix, r.suggestion("list"))
}

// offers reports whether the profile, if one was given, has a server's tool.
func (r *scriptRun) offers(s config.Server, tool string) bool {
	return r.profile == "" || slices.ContainsFunc(r.config.Profiles[r.profile], func(pattern string) bool {
		chooses := func(name string) bool { return names.Chooses(pattern, s.Name, name, names.Shown(s.Name, name)) }
		return chooses(tool) || chooses(s.Overrides.Own(tool))
	})
}

// connect returns the script's one connection to a server, which starts at its first request.
func (r *scriptRun) connect(ctx context.Context, entry config.Server) (*scriptServer, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.servers[entry.Name]; s != nil {
		return s, nil
	}
	if err := context.Cause(ctx); err != nil { // The script has ended, and nothing would close the connection.
		return nil, err
	}
	s := &session{app: r.app, dial: r.dial, keep: keeping{session: r.keep.session, fresh: r.keep.fresh}, yes: r.yes, answers: r.answers}
	t := target{entry: entry, config: r.config}
	keep, err := s.keepFor(t)
	if err != nil {
		return nil, err
	}
	s.approve = s.refuseHeld
	if err := s.open(ctx, t, keep); err != nil {
		return nil, err
	}
	c, err := s.newClient()
	if err != nil {
		s.hub.Close()
		return nil, err
	}
	c.Elicit = inTurn(&r.asking, c.Elicit)
	c.ElicitURL = inTurn(&r.asking, c.ElicitURL)
	r.servers[entry.Name] = &scriptServer{session: s, client: c}
	return r.servers[entry.Name], nil
}

// inTurn has the questions of parallel calls come to the terminal one at a time.
func inTurn[Answer any](turn *sync.Mutex, ask func(context.Context, *mcp.Elicitation) (Answer, error)) func(context.Context, *mcp.Elicitation) (Answer, error) {
	return func(ctx context.Context, question *mcp.Elicitation) (none Answer, _ error) {
		turn.Lock()
		defer turn.Unlock()
		if err := context.Cause(ctx); err != nil {
			return none, err
		}
		return ask(ctx, question)
	}
}

// disconnect ends the servers that are not kept.
func (r *scriptRun) disconnect(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var closing sync.WaitGroup
	for _, s := range r.servers {
		closing.Go(func() {
			s.client.Close()
			s.hub.Close()
			s.settleKeeper(ctx)
		})
	}
	closing.Wait()
}

// find returns the server's own name for the tool that a script calls SERVER__TOOL, or by its alias.
// It lists the server again before it gives up, since an earlier call may have added the tool.
func (s *scriptServer) find(ctx context.Context, name string, offers func(config.Server, string) bool) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.target.entry
	_, own, _ := strings.Cut(name, names.Separator)
	isAlias := func(tool string) bool {
		return name == names.Shown(entry.Name, tool) || name == names.Former(entry.Name, tool)
	}
	if tool, ok := pickName(s.tools, own, isAlias); ok {
		return tool, nil
	}
	listed, err := tools.entries(ctx, s.client)
	if err != nil && !catalog.LacksMethod(err) {
		return "", err
	}
	s.tools = nil
	for _, tool := range listed {
		if offers(entry, tool.Text("name")) && catalog.UIOf(tool.JSON()).ForModel {
			s.tools = append(s.tools, tool.Text("name"))
		}
	}
	if tool, ok := pickName(s.tools, own, isAlias); ok {
		return tool, nil
	}
	return "", tools.notFound(own, s.tools)
}

// asIdentifier spells a name as it can be written in tools.SERVER.TOOL.
var asIdentifier = strings.NewReplacer("-", "_", ".", "_")

// pickName returns the one known name that a script means: the one that it wrote, else one with that alias, else the only one that is spelled so.
func pickName(known []string, written string, hasAlias func(string) bool) (string, bool) {
	if slices.Contains(known, written) {
		return written, true
	}
	if i := slices.IndexFunc(known, hasAlias); i >= 0 {
		return known[i], true
	}
	alike := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return asIdentifier.Replace(name) != asIdentifier.Replace(written) })
	if len(alike) != 1 {
		return "", false
	}
	return alike[0], true
}
