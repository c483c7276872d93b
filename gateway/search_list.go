package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/search/signature"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	maxNamedServers = 40
	maxNamesBytes   = 1400                         // of all those names together
	maxToolNames    = 1500 * catalog.BytesPerToken // bytes

	searchInstructions = "Most tools here are not listed. Look for one with " + FindTools + " before you conclude that something cannot be done."

	findDefinition = `{"name":"` + FindTools + `","description":%s,"inputSchema":{"type":"object","properties":{` +
		`"query":{"type":"string","description":"What you want to do, in a few words. A tool's exact name gives its whole definition."},` +
		`"limit":{"type":"integer","default":5,"minimum":1,"maximum":50}},"required":["query"]},` +
		`"outputSchema":{"type":"object","properties":{"tools":{"type":"array","items":{"type":"object","properties":{` +
		`"name":{"type":"string"},"description":{"type":"string"},"signature":{"type":"string"},"returns":{"type":"string"},"call":{"type":"string"},` +
		`"inputSchema":{"type":"object"},"instructions":{"type":"string"}},"required":["name","signature","call"]}}},"required":["tools"]},` +
		`"annotations":{"readOnlyHint":true,"openWorldHint":false}}`

	callSchema = `"inputSchema":{"type":"object","properties":{"name":{"type":"string"},` +
		`"arguments":{"type":"object","additionalProperties":true,"description":"The tool's own arguments, as in its signature."}},"required":["name"]}`

	callReadDefinition = `{"name":"` + CallReadTool + `","description":"Run a read-only tool: one for which ` + FindTools + ` gave call: ` + CallReadTool + `.",` +
		callSchema + `,"annotations":{"readOnlyHint":true,"destructiveHint":false}}`

	callDefinition = `{"name":"` + CallTool + `","description":"Run a tool for which ` + FindTools + ` gave call: ` + CallTool + `. It may change or delete things.",` +
		callSchema + `,"annotations":{"readOnlyHint":false,"destructiveHint":true}}`
)

// searchToolCount is the number of [searchTools], and so the fewest tools with which a model can search.
const searchToolCount = 3

// searchTools returns the tools that stand in for all others.
func searchTools() []ownTool {
	return []ownTool{
		{name: FindTools, define: defineFindTools, call: profile.findTools},
		{name: CallReadTool, define: fixed([]byte(callReadDefinition)), call: profile.callFound},
		{name: CallTool, define: fixed([]byte(callDefinition)), call: profile.callFound},
	}
}

func defineFindTools(toolsByServer map[string][]string) []byte {
	description := "Search the tools that are not listed, best first. " +
		"Each comes with its signature (? marks what is optional) and the tool to call it with. Search once for each step of a task. "
	return fmt.Appendf(nil, findDefinition, rawjson.Quote(description+nameServers(toolsByServer)+nameTools(toolsByServer)))
}

// prepareSearch returns the names of the tools that a search finds, by server, and tells the scope of those that are not listed.
// A search is now likely, so it has the index built.
func (p profile) prepareSearch(ctx context.Context, s *Search, offerings []offering, isListed func(*upstream, catalog.Entry) bool) map[string][]string {
	scope, _ := scopeFrom(ctx)
	toolsByServer := map[string][]string{}
	for i, e := range p.tools(offerings) {
		server := offerings[i].Name
		toolsByServer[server] = append(toolsByServer[server], e.Shown)
		if scope.Unlisted != nil && !isListed(offerings[i].upstream, e) {
			scope.Unlisted(e.Shown)
		}
	}
	p.index(ctx, s, offerings)
	return toolsByServer
}

// nameServers names the servers that have the most tools, and counts the rest.
func nameServers(tools map[string][]string) string {
	if len(tools) == 0 {
		return "No server has tools now."
	}
	servers := slices.SortedFunc(maps.Keys(tools), func(a, b string) int { return cmp.Or(len(tools[b])-len(tools[a]), cmp.Compare(a, b)) })
	servers = servers[:min(len(servers), maxNamedServers)]
	slices.Sort(servers)
	text := strings.Join(servers, ", ")
	for longest := 128; len(text) > maxNamesBytes; longest -= 4 {
		for i, name := range servers {
			servers[i] = signature.Brief(name, longest)
		}
		text = strings.Join(servers, ", ")
	}
	if rest := len(tools) - len(servers); rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return "Servers: " + text + "."
}

// nameTools names every tool, or none if they do not fit: a model would take some for all.
// The names are sorted, so that a server's changing order does not spoil a prompt cache.
func nameTools(toolsByServer map[string][]string) string {
	if len(toolsByServer) == 0 {
		return ""
	}
	byPrefix := map[string][]string{}
	for _, tools := range toolsByServer {
		for _, shown := range tools {
			prefix, rest, _ := strings.Cut(shown, separator)
			byPrefix[prefix] = append(byPrefix[prefix], rest)
		}
	}
	var text strings.Builder
	text.WriteString("\nAll tools. A full name is its line's prefix and one word; search for that to get the definition.")
	for _, prefix := range slices.Sorted(maps.Keys(byPrefix)) {
		slices.Sort(byPrefix[prefix])
		fmt.Fprintf(&text, "\n%s%s: %s", prefix, separator, strings.Join(byPrefix[prefix], " "))
		if text.Len() > maxToolNames {
			return ""
		}
	}
	return text.String()
}

// inView returns the offerings that have a tool which stays listed.
func (p profile) inView(s *Search, offerings []offering, drawsPages bool) []offering {
	return slices.DeleteFunc(offerings, func(o offering) bool {
		return !slices.ContainsFunc(o.Lists[catalog.Tools].Entries, func(e catalog.Entry) bool {
			return p.showsModel(o.upstream, e) && s.staysListed(o.upstream, e, drawsPages)
		})
	})
}
