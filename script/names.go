package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxNameBytes = 200
	maxSpellings = 4096 // that are tried for one name
	maxNamesTold = 20
)

// A resolver finds the tools that a script means by names which the gateway does not know.
type resolver struct {
	meant sync.Map // a tool's name, by the one that the script wrote
}

// mayBeUnknown reports whether err can be the gateway's answer to a name that it does not have.
func mayBeUnknown(err error) bool {
	refusal, ok := errors.AsType[*mcp.Error](err)
	return ok && refusal.Code == mcp.CodeInvalidParams && !refusal.FromPeer && !errors.Is(err, mcp.ErrInterrupted)
}

// recall returns the name to send for one that the script wrote.
func (r *resolver) recall(written string) string {
	if meant, ok := r.meant.Load(written); ok {
		return meant.(string)
	}
	return written
}

// resolve returns the one tool that written stands for, which is written itself if the fault lies elsewhere.
// An identifier has no hyphens or dots, so tools.SERVER.NAME has underscores in their place.
func (r *resolver) resolve(ctx context.Context, to route, written string) (string, error) {
	known := toolNames(ctx, to)
	if slices.Contains(known, written) || len(known) == 0 {
		return written, nil
	}
	written = names.Cut(written, maxNameBytes)
	aliases := aliasesOf(written)
	var matches []string
	for _, name := range known {
		if aliases[name] || strings.ReplaceAll(name, "-", "_") == strings.ReplaceAll(written, "-", "_") {
			matches = append(matches, name)
		}
	}
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("unknown tool %q; %s", written, suggest(written, known))
	case 1:
		r.meant.Store(written, matches[0])
		return matches[0], nil
	}
	return "", fmt.Errorf("%q could be any of %q; give call the exact name", written, matches)
}

// toolNames returns the names of the servers' tools that the caller may use.
func toolNames(ctx context.Context, to route) (known []string) {
	res, err := to.endpoint.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodListTools, Meta: to.meta})
	if err != nil {
		return nil
	}
	for tool := range rawjson.Elements(res.Fields.Get("tools")) {
		if name := rawjson.String(rawjson.Get(tool, "name")); strings.Contains(name, names.Separator) {
			known = append(known, name)
		}
	}
	slices.Sort(known)
	return known
}

// aliasesOf returns the names under which a gateway would show a tool, if any underscores in written stand for dots or hyphens.
func aliasesOf(written string) map[string]bool {
	server, tool, _ := strings.Cut(written, names.Separator)
	if server == "" || tool == "" {
		return nil
	}
	aliases := map[string]bool{}
	servers := spellings(server, maxSpellings/64)
	for _, t := range spellings(tool, maxSpellings/len(servers)) {
		for _, s := range servers {
			aliases[names.Shown(s, t)] = true
		}
	}
	return aliases
}

// spellings returns word with each choice of underscore, dot or hyphen for as many of its underscores as limit allows.
func spellings(word string, limit int) []string {
	all := []string{word}
	for i := range len(word) {
		if word[i] != '_' || 3*len(all) > limit {
			continue
		}
		for _, s := range all {
			all = append(all, s[:i]+"."+s[i+1:], s[:i]+"-"+s[i+1:])
		}
	}
	return all
}

// suggest says what to write instead of an unknown name.
func suggest(written string, known []string) string {
	var servers []string
	toolsByServer := map[string][]string{}
	for _, name := range known {
		server, tool, _ := strings.Cut(name, names.Separator)
		if tool == written {
			return fmt.Sprintf("did you mean %q?", name)
		}
		if toolsByServer[server] == nil {
			servers = append(servers, server)
		}
		toolsByServer[server] = append(toolsByServer[server], tool)
	}
	server, tool, _ := strings.Cut(written, names.Separator)
	server, hasServer := names.Closest(server, servers)
	tool, hasTool := names.Closest(tool, toolsByServer[server])
	switch {
	case hasServer && hasTool:
		return fmt.Sprintf("did you mean %q?", server+names.Separator+tool)
	case hasServer:
		return fmt.Sprintf("the server %s has %s", server, someOf(toolsByServer[server]))
	}
	return "names have the form SERVER__NAME, and the servers are " + someOf(servers)
}

func someOf(all []string) string {
	if len(all) <= maxNamesTold {
		return strings.Join(all, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(all[:maxNamesTold], ", "), len(all)-maxNamesTold)
}
