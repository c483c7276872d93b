package presets

import (
	"strings"

	"github.com/toolbus-mcp/toolbus/config"
)

// Name returns the name of the preset for s, or "" if there is none.
func Name(s config.Server) string {
	p, _ := find(s)
	return p.name
}

// Servers returns an entry for each program and host in the table, by the name of its preset.
func Servers() map[string][]config.Server {
	servers := map[string][]config.Server{}
	for _, p := range table {
		for program := range strings.FieldsSeq(p.programs) {
			servers[p.name] = append(servers[p.name], config.Server{Command: program})
		}
		for host := range strings.FieldsSeq(p.hosts) {
			servers[p.name] = append(servers[p.name], config.Server{URL: "https://" + host})
		}
	}
	return servers
}
