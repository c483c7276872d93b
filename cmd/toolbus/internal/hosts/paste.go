package hosts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/jsonedit"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A Pasted is a server from a piece of JSON.
type Pasted struct {
	Name  string // empty if the JSON gives none
	Entry []byte // for the config
}

var (
	codeFence = lazy.Regexp("(?m)^\\s*```\\w*[ \t]*\r?$")
	// firstMember matches a text that starts with a member, perhaps after comments, and so lacks its outer braces.
	firstMember = lazy.Regexp(`^(\s|//.*\n)*"`)
)

// pasteSections are the places where hosts list their servers.
var pasteSections = [][]string{{"mcpServers"}, {"servers"}, {"context_servers"}, {"mcp", "servers"}, {opencodeSection}, {}}

// ParsePaste returns the servers in JSON as a README shows it: a host's whole file, "name": {...}
// with or without braces around it, or one bare entry. Entries keep all their keys, for the config's parser to judge.
func ParsePaste(text []byte) ([]Pasted, error) {
	text = codeFence().ReplaceAll(text, nil)
	if firstMember().Match(text) {
		text = slices.Concat([]byte("{"), text, []byte("\n}"))
	}
	plain, err := jsonedit.Standard(text)
	if err != nil {
		return nil, fmt.Errorf("the entry is not valid JSON: %w", err)
	}
	var compact bytes.Buffer // So that the entries get the config's indentation, not the README's.
	if err := json.Compact(&compact, plain); err != nil {
		return nil, err
	}
	plain = compact.Bytes()
	if isEntry(plain) {
		return []Pasted{{rawjson.String(rawjson.Get(plain, "name")), forConfig(plain)}}, nil
	}
	for _, section := range pasteSections {
		var servers []Pasted
		found := false
		for name, entry := range rawjson.Members(rawjson.Get(plain, section...)) {
			found = found || isEntry(entry)
			servers = append(servers, Pasted{string(name), forConfig(entry)})
		}
		if found {
			return servers, nil
		}
	}
	return nil, errors.New(`the JSON holds no server; an entry has a "command" or a "url"`)
}

func isEntry(value []byte) bool {
	return slices.ContainsFunc([]string{"command", "url", "serverUrl", "httpUrl", "openapi"}, func(key string) bool {
		kind := rawjson.Kind(rawjson.Get(value, key))
		return kind == '"' || kind == '['
	})
}

var opencodeEnv = lazy.Regexp(`\$?\{env:(\w+)\}`)

// forConfig respells what only opencode writes. The config reads the other hosts' spellings.
func forConfig(entry []byte) []byte {
	return opencodeEnv().ReplaceAll(fromOpencode(entry), []byte("$${$1}"))
}
