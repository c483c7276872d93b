package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

const catalogServers = 10

// configureCatalogs writes a config whose servers have this many tools between them.
func (s *stage) configureCatalogs(total int) error {
	return s.configureServers(catalogServers, total, "auto")
}

func (s *stage) configureServers(count, total int, search string) error {
	known, err := knownTools()
	if err != nil {
		return err
	}
	servers := map[string]any{}
	for server := range count {
		var tools [][]byte
		taken := map[string]bool{}
		for i := server * total / count; i < (server+1)*total/count; i++ {
			tool := known[i%len(known)]
			name := tool.Text("name")
			if taken[name] || i >= len(known) {
				name += "_" + strconv.Itoa(i)
			}
			taken[name] = true
			tools = append(tools, tool.With("name", rawjson.Quote(name)).JSON())
		}
		name := "catalog" + strconv.Itoa(server)
		path := filepath.Join(s.dir, name+".json")
		if err := os.WriteFile(path, rawjson.Array(tools), 0o600); err != nil {
			return err
		}
		servers[name] = map[string]any{"command": s.self, "args": []string{"catalog", path}}
	}
	return s.configure(servers, search)
}

func (s *stage) configure(servers map[string]any, search string) error {
	return os.WriteFile(filepath.Join(s.dir, "toolbus.json"), rawjson.MustMarshal(map[string]any{"mcpServers": servers, "search": search}), 0o600)
}

// knownTools returns the real tools in the data folder, or else one that is made up.
var knownTools = sync.OnceValues(func() (tools []mcp.Object, err error) {
	paths, err := filepath.Glob(filepath.Join(*dataDir, "catalogs", "*.jsonl"))
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(data) {
			for tool := range rawjson.Elements(rawjson.Get(line, "tools")) {
				tools = append(tools, mcp.Split(tool))
			}
		}
	}
	if len(tools) == 0 {
		log.Printf("%s has no catalogs, so the tools are generated", *dataDir)
		tools = append(tools, mcp.Split([]byte(`{"name":"search_logbook",
			"description":"Search the operations logbook for past entries. Use this when the user asks how something was handled before.",
			"inputSchema":{"type":"object","required":["query"],"properties":{
				"query":{"type":"string","description":"Words to look for"},
				"limit":{"type":"integer","description":"Most entries to return","default":5}}}}`)))
	}
	return tools, nil
})

// serveCatalog lists the tools in a file exactly as they are there.
func serveCatalog(path string) error {
	tools, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return stdio.Serve(context.Background(), mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
		switch req.Method {
		case mcp.MethodDiscover:
			return &mcp.Result{Fields: mcp.Object{{Name: "capabilities", Value: json.RawMessage(`{"tools":{}}`)}}}, nil
		case mcp.MethodListTools:
			return &mcp.Result{Fields: mcp.Object{{Name: "tools", Value: bytes.ReplaceAll(tools, []byte("\n"), nil)}}}, nil
		}
		return nil, mcp.Errorf(mcp.CodeMethodNotFound, "no method %s", req.Method)
	}))
}
