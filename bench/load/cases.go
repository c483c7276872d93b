//go:build linux

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/bench/workload"
)

const (
	modern = "2026-07-28"
	legacy = "2025-11-25"

	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + modern + `","io.modelcontextprotocol/clientInfo":{"name":"mcpload","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}`
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + legacy + `","capabilities":{},"clientInfo":{"name":"mcpload","version":"1"}}}`
	confirm    = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

type benchCase struct {
	name     string
	http     bool
	version  string
	inFlight int
	work     work
	coldOnly bool   // time from process start to the first reply, again and again
	prefix   string // before each tool name

	document   string // the OpenAPI document that the tools come from, if any
	operations int    // in the document
	ownOnly    bool   // Only the server that -own names takes part.
}

var cases = []benchCase{
	{name: "stdio-serial", version: modern, inFlight: 1, work: search},
	{name: "stdio-parallel", version: modern, inFlight: 32, work: search},
	{name: "stdio-legacy", version: legacy, inFlight: 32, work: search},
	{name: "stdio-1mb", version: modern, inFlight: 1, work: echo},
	{name: "http-serial", http: true, version: modern, inFlight: 1, work: search},
	{name: "http-parallel", http: true, version: modern, inFlight: 32, work: search},
	{name: "http-legacy", http: true, version: legacy, inFlight: 32, work: search},
	{name: "http-1mb", http: true, version: modern, inFlight: 2, work: echo},
	{name: "list-1000", http: true, version: modern, inFlight: 2, work: list},
	{name: "start-100", version: legacy, inFlight: 1, work: work{tools: 100, method: list.method}, coldOnly: true},
}

// work is one kind of request. Each call carries its own id inside the arguments, so no reply can be reused.
type work struct {
	tools  int
	method string
	tool   string
	args   func(id string) string
}

var page = strings.Repeat("func main() {\n\tfmt.Println(\"transfer <stalled> at Genève\") // retry the queue\n}\n", 12_500)

var escapedPage = func() string {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.Encode(page)
	return strings.Trim(strings.TrimSpace(b.String()), `"`)
}()

var (
	search = work{method: "tools/call", tool: "search_logbook", args: func(id string) string { return `{"query":"fts error ` + id + `","limit":5}` }}
	echo   = work{method: "tools/call", tool: "echo", args: func(id string) string { return `{"text":"` + id + escapedPage + `"}` }}
	list   = work{method: "tools/list", tools: 1000}
)

func (c benchCase) request(n int, params ...string) []byte {
	id := strconv.Itoa(n)
	if c.work.tool != "" {
		params = append(params, `"name":"`+c.prefix+c.work.tool+`"`, `"arguments":`+c.work.args(id))
	}
	if c.version == modern {
		params = append(params, modernMeta)
	}
	return []byte(`{"jsonrpc":"2.0","id":` + id + `,"method":"` + c.work.method + `","params":{` + strings.Join(params, ",") + "}}\n")
}

// check decodes a reply in full and compares it with what the workload must return.
func (c benchCase) check(reply []byte) error {
	var m struct {
		ID     int
		Result *struct {
			IsError           bool
			Content           []struct{ Text string }
			StructuredContent workload.SearchResult
		}
	}
	if err := json.Unmarshal(reply, &m); err != nil || m.Result == nil || m.Result.IsError {
		return fmt.Errorf("not a result: %s", reply)
	}
	r, id := m.Result, strconv.Itoa(m.ID)
	switch c.work.tool {
	case search.tool:
		want := workload.Search(workload.SearchArgs{Query: "fts error " + id, Limit: 5}).Hits
		if c.document != "" && len(r.Content) > 0 { // An API's response need only come as text.
			if err := json.Unmarshal([]byte(r.Content[0].Text), &r.StructuredContent); err != nil {
				return fmt.Errorf("not the API's response: %s", reply)
			}
		}
		got := r.StructuredContent.Hits
		if len(got) != len(want) || got[4] != want[4] || len(r.Content) == 0 || strings.Count(r.Content[0].Text, "fts error "+id) != len(want) {
			return fmt.Errorf("wrong hits: %s", reply)
		}
	case echo.tool:
		if len(r.Content) == 0 || !strings.Contains(r.Content[0].Text, id+page) {
			return errors.New("echo changed the text")
		}
	default:
		return c.checkList([][]byte{reply})
	}
	return nil
}

// checkList counts the tools on the pages of one list.
func (c benchCase) checkList(pages [][]byte) error {
	listed := 0
	for _, page := range pages {
		var m struct {
			Result *struct {
				Tools []struct{ InputSchema map[string]any }
			}
		}
		if err := json.Unmarshal(page, &m); err != nil || m.Result == nil {
			return fmt.Errorf("not a result: %s", page)
		}
		listed += len(m.Result.Tools)
	}
	// A server may leave out a few of a document's operations.
	if want := cmp.Or(c.operations-c.operations/100, c.work.tools+2); listed < want {
		return fmt.Errorf("listed %d tools, want %d", listed, want)
	}
	return nil
}
