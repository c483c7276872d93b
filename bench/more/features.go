package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi"
)

// featureCases have no peers. The rows that end in -direct, and those of the plain gateway, are what the others add to.
func featureCases() []benchCase {
	return []benchCase{
		{"call-direct", 5, "records", alone(searchThrough(direct))},
		{"call-gateway", 5, "records", alone(searchThrough(merged))},
		{"call-wrapped", 5, "records", alone(searchThrough(wrapped))},
		{"call-override", 5, "records", alone(callOverridden)},
		{"call-kept", 5, "records", alone(callKept)},
		{"openapi-library", 5, "records", alone(callAPILibrary)},
		{"openapi-gateway", 5, "records", alone(callAPIGateway)},
		{"result-direct", 1000, "records", alone(searchThrough(direct))},
		{"result-whole", 1000, "records", alone(searchThrough(merged))},
		{"result-store", 1000, "records", alone(storeResult)},
		{"result-page", 1000, "records", alone(readResult(lastPage))},
		{"result-path", 1000, "records", alone(readResult(lastByPath))},
		{"result-search", 1000, "records", alone(readResult(lastBySearch))},
		{"script-calls", 10, "calls", alone(scriptAsTool(manyCalls))},
		{"script-data", 1000, "records", alone(scriptAsTool(oneLargeCall))},
		{"script-load", 1000, "records", alone(loadInScript)},
		{"script-run-calls", 10, "calls", alone(scriptAsCommand(manyCalls))},
		{"script-run-data", 1000, "records", alone(scriptAsCommand(oneLargeCall))},
		{"skills-list-direct", 20, "skills", alone(listSkills(direct))},
		{"skills-list-gateway", 20, "skills", alone(listSkills(merged))},
		{"skills-read-direct", 20, "skills", alone(readSkill(direct))},
		{"skills-read-gateway", 20, "skills", alone(readSkill(merged))},
		{"page-direct", 4000, "lines", alone(readPage(direct))},
		{"page-wrapped", 4000, "lines", alone(readPage(wrapped))},
		{"page-gateway", 4000, "lines", alone(readPage(merged))},
		{"start-wrapped", 100, "tools", alone(startWrapped)},
		{"diff", 1000, "tools", alone(diffTools)},
	}
}

// upstream is the name of the config's only server.
const upstream = "up"

// A route is a way for a host to reach a server on stdio.
type route struct {
	args   []string // of toolbus, if it stands between them
	search string
	prefix string // before the server's tool names
}

var (
	direct    = route{search: "off"}
	wrapped   = route{args: []string{"proxy", upstream, "--inherit"}, search: "off"}
	merged    = route{args: []string{"serve"}, search: "off", prefix: upstream + "__"}
	searching = route{args: []string{"serve"}, search: "on", prefix: upstream + "__"}
)

func entryOf(command []string) map[string]any {
	return map[string]any{"command": command[0], "args": command[1:]}
}

func (s *stage) workload() []string { return s.server(toolbusName, 0)("") }

// reach connects Toolbus's client to the server that a command starts.
func (s *stage) reach(ctx context.Context, r route, command []string) (toolbusSession, error) {
	if r.args == nil {
		return s.dial(ctx, command)
	}
	return s.reachEntry(ctx, r, entryOf(command))
}

func (s *stage) reachEntry(ctx context.Context, r route, entry map[string]any) (toolbusSession, error) {
	if err := s.configure(map[string]any{upstream: entry}, r.search); err != nil {
		return toolbusSession{}, err
	}
	return s.dial(ctx, append([]string{s.toolbus}, r.args...))
}

func (s *stage) dial(ctx context.Context, command []string) (toolbusSession, error) {
	c, err := s.connect(ctx, toolbusName, target{command: command, env: s.env()}, nil)
	return c.(toolbusSession), err
}

func searchThrough(r route) setup {
	return func(ctx context.Context, s *stage, records int) (round, error) {
		c, err := s.reach(ctx, r, s.workload())
		return repeat(1, callText(c, r.prefix+searchTool, amount{records}, searchText(records))), err
	}
}

func callOverridden(ctx context.Context, s *stage, records int) (round, error) {
	entry := entryOf(s.workload())
	entry["overrides"] = map[string]any{searchTool: map[string]any{"name": "find", "args": amount{records}}}
	c, err := s.reachEntry(ctx, merged, entry)
	return repeat(1, callText(c, merged.prefix+"find", struct{}{}, searchText(records))), err
}

// keepWorkload configures a server for commands to keep alive, until the case ends.
func (s *stage) keepWorkload(ctx context.Context) error {
	s.later(func() error { return s.run(context.WithoutCancel(ctx), nil, "stop", "--all") })
	return s.configure(map[string]any{upstream: entryOf(s.workload())}, "auto")
}

func callKept(ctx context.Context, s *stage, records int) (round, error) {
	return repeat(1, func(ctx context.Context) error {
		var out strings.Builder
		err := s.run(ctx, &out, "call", upstream, searchTool, "n="+strconv.Itoa(records))
		return expect(strings.Count(out.String(), `"author"`), records, err)
	}), s.keepWorkload(ctx)
}

const apiDocument = `{"openapi": "3.1.0", "info": {"title": "Logbook", "version": "1"}, "paths": {"/entries": {"get": {
	"operationId": "search",
	"parameters": [{"name": "n", "in": "query", "required": true, "schema": {"type": "integer"}}],
	"responses": {"200": {"description": "The entries."}}}}}}`

// serveAPI answers the operation of apiDocument on loopback, and returns its URL.
func (s *stage) serveAPI() string {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		records, _ := strconv.Atoi(r.FormValue("n")) // The caller checks the reply.
		w.Header().Set("Content-Type", "application/json")
		w.Write([]byte(searchText(records)))
	}))
	s.later(func() error {
		api.Close()
		return nil
	})
	return api.URL
}

func callAPILibrary(ctx context.Context, s *stage, records int) (round, error) {
	api, err := openapi.New(ctx, []byte(apiDocument), openapi.Options{BaseURL: s.serveAPI()})
	if err != nil {
		return nil, err
	}
	return repeat(1, callSearch(toolbusSession{client.New(api)}, records)), nil
}

func callAPIGateway(ctx context.Context, s *stage, records int) (round, error) {
	document := filepath.Join(s.dir, "api.json")
	if err := os.WriteFile(document, []byte(apiDocument), 0o600); err != nil {
		return nil, err
	}
	c, err := s.reachEntry(ctx, merged, map[string]any{"openapi": document, "baseUrl": s.serveAPI()})
	return repeat(1, callText(c, merged.prefix+searchTool, amount{records}, searchText(records))), err
}

// startWrapped times a wrapped entry from its start to its first list, which comes from the cache.
func startWrapped(ctx context.Context, s *stage, tools int) (round, error) {
	if err := s.configureServers(1, tools, wrapped.search); err != nil {
		return nil, err
	}
	catalog := filepath.Join(s.dir, "catalog0.json")
	if err := s.configure(map[string]any{upstream: entryOf([]string{s.self, "catalog", catalog})}, wrapped.search); err != nil {
		return nil, err
	}
	// The guards may withhold a few of the real tools.
	check := func(list []byte) error { return expect(countTools(list) >= tools*9/10, true, nil) }
	run := func(ctx context.Context, _ time.Duration) (time.Duration, error) {
		return s.listOnce(ctx, check, func(int) {}, wrapped.args...)
	}
	if _, err := run(ctx, 0); err != nil {
		return nil, err
	}
	return run, os.Remove(catalog) // The server can no longer start.
}

// diffTools compares servers with their pins, after each of one server's tools has got a new description.
func diffTools(ctx context.Context, s *stage, tools int) (round, error) {
	if err := s.configureCatalogs(tools); err != nil {
		return nil, err
	}
	if err := s.run(ctx, nil, "approve", "--yes"); err != nil {
		return nil, err
	}
	path := filepath.Join(s.dir, "catalog0.json")
	catalog, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var reworded [][]byte
	for tool := range rawjson.Elements(catalog) {
		reworded = append(reworded, mcp.Split(tool).With("description", rawjson.Quote(description)).JSON())
	}
	return repeat(1, func(ctx context.Context) error {
		var out strings.Builder
		err := s.run(ctx, &out, "diff")
		return expect(strings.Count(out.String(), "description: "), len(reworded), err)
	}), os.WriteFile(path, rawjson.Array(reworded), 0o600)
}
