package hosts

import (
	"errors"
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A Duplicate is a configured server that a host also reaches by itself, without Toolbus's guards.
type Duplicate struct {
	Host   string // the host's name
	Path   string // its file
	Name   string // the entry in that file
	Server string // the server's name in the config
	Cure   string // the arguments of the toolbus command that mends it

	ProjectCure string // those of a command to run before that, in the entry's project, or ""
}

// Duplicates looks through every host's user-level files, and a project's if its folder is given.
// It returns what it found even if some could not be read.
func Duplicates(env Env, project string, configured []config.Server) (found []Duplicate, err error) {
	for _, scope := range slices.Compact([]string{"", project}) {
		for _, h := range All {
			entries, fault := h.read(env, scope)
			err = errors.Join(err, fault)
			for _, e := range entries {
				// Two hosts can share a file.
				isKnown := slices.ContainsFunc(found, func(d Duplicate) bool { return d.Host != h.Name && d.Path == e.file })
				if e.self || e.spec.Disabled || isKnown {
					continue
				}
				if name, ok := e.among(configured); ok {
					found = append(found, Duplicate{Host: h.Name, Path: e.file, Name: e.name, Server: name, Cure: "install " + h.Name + projectFlag(scope)})
				}
			}
		}
	}
	return found, err
}

// among returns the enabled server that e is too. With other variables or headers,
// one command or URL is another server: it may reach another database or account.
func (e entry) among(configured []config.Server) (name string, ok bool) {
	alone, err := config.Parse(e.file, rawjson.MustMarshal(map[string]map[string]spec{"mcpServers": {"entry": e.spec}}))
	if err != nil {
		return "", false
	}
	own := alone.Servers[0]
	for _, s := range configured {
		if !s.Disabled && s.OpenAPI == nil && s.Command == own.Command && slices.Equal(s.Args, own.Args) && slices.Equal(s.Env, own.Env) &&
			(e.spec.Dir == "" || s.Dir == own.Dir) && s.URL == own.URL && maps.EqualFunc(s.Header, own.Header, slices.Equal) {
			return s.Name, true
		}
	}
	return "", false
}
