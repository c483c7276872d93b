//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/bench/workload"
)

// openAPICases are for servers that make their tools from an OpenAPI document.
var openAPICases = []benchCase{
	{name: "call-serial", version: modern, inFlight: 1, work: search, document: "logbook.json"},
	{name: "call-parallel", version: modern, inFlight: 32, work: search, document: "logbook.json"},
	startOn("start-small", "logbook.json", 1),
	startOn("start-github", "github.json", 1234),
	startOn("start-stripe", "stripe.json", 468),
	startOn("start-stripe-yaml", "stripe.yaml", 468),
	forLibrary(startOn("start-github-10x", "github-10x.json", 12340)),
}

func startOn(name, document string, operations int) benchCase {
	return benchCase{name: name, version: legacy, inFlight: 1, work: work{method: list.method}, coldOnly: true, document: document, operations: operations}
}

// forLibrary is for a list that passes the gateway's limit of 16 MiB for one server.
func forLibrary(c benchCase) benchCase {
	c.ownOnly = true
	return c
}

// logbookAPI starts the API that logbook.json describes, and returns its URL. It is the base URL of every document.
var logbookAPI = sync.OnceValue(func() string {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		limit, err := strconv.Atoi(query.Get("limit"))
		if err != nil || r.URL.Path != "/entries" {
			http.Error(w, "want /entries with a limit", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(workload.Search(workload.SearchArgs{Query: query.Get("query"), Limit: limit}))
	})).URL
})

// withDocument fills in {document}, {api} and {home} in a command. The home is a new folder, which the
// caller removes. It has a config for the document, with search off so that all tools are listed, and no cache.
func withDocument(command, name string) (line, home string, err error) {
	document, err := filepath.Abs(filepath.Join(*documents, name))
	if err != nil {
		return "", "", err
	}
	if home, err = os.MkdirTemp("", "toolbus-bench"); err != nil {
		return "", "", err
	}
	config := fmt.Appendf(nil, `{"search": "off", "mcpServers": {"up": {"openapi": %q, "baseUrl": %q}}}`, document, logbookAPI())
	line = strings.NewReplacer("{document}", document, "{api}", logbookAPI(), "{home}", home).Replace(command)
	return line, home, os.WriteFile(filepath.Join(home, "toolbus.json"), config, 0o600)
}
