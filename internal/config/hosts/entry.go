package hosts

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/config"
	"github.com/toolbus-mcp/toolbus/internal/config/fileedit"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
)

// An entry is one server in a host's file.
type entry struct {
	host, file, name string
	spec             spec
	self             bool     // it runs Toolbus
	unusable         string   // why it cannot be imported
	limits           []string // what the host does for it that the gateway would not
	filters          []string // its tool filters, which the config's entry can have too
	notes            []string
}

// beyond returns what the host does for e that the gateway would not do for a configured server.
func (e entry) beyond(server entry) []string {
	missing := slices.DeleteFunc(slices.Clone(e.filters), func(filter string) bool { return slices.Contains(server.filters, filter) })
	return append(missing, e.limits...)
}

// read returns the entries of the host's user-level files, or those of a project if its folder is given.
// A file that cannot be read costs only its own.
func (h *Host) read(env Env, project string) (entries []entry, err error) {
	add := func(path string, within ...string) {
		file, fault := fileedit.Open(path)
		if fault == nil {
			var more []entry
			more, fault = h.entries(env, file, project, within...)
			entries = append(entries, more...)
		}
		err = errors.Join(err, fault)
	}
	for _, path := range h.Files(env) {
		if project == "" {
			add(path)
		} else if h.Name == "claude-code" {
			add(path, "projects", filepath.ToSlash(project))
		}
	}
	if project != "" && h.project != "" {
		add(filepath.Join(project, h.project))
	}
	return entries, err
}

func (h *Host) entries(env Env, file *fileedit.File, project string, within ...string) (entries []entry, err error) {
	plain, err := h.format.plain(file.Content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	plain = rawjson.Get(plain, within...)
	servers := rawjson.Get(plain, h.section)
	if !rawjson.IsNull(servers) && rawjson.Kind(servers) != '{' {
		return nil, fmt.Errorf("%s: %s must map names to servers", file.Path, h.section)
	}
	switchedOff := h.switchedOff(env, file.Path, project, plain)
	for name, value := range rawjson.Members(servers) {
		c := converter{entry{host: h.Name, file: file.Path, name: string(name)}, env, h.variables, project}
		c.convert(value)
		c.spec.Disabled = c.spec.Disabled || switchedOff(c.name)
		c.self = env.runsToolbus(c.name, c.spec)
		// Of two with one name, hosts use the last.
		entries = append(slices.DeleteFunc(entries, func(e entry) bool { return e.name == c.name }), c.entry)
	}
	return entries, nil
}

var (
	toolbusProgram = regexp.MustCompile(`(?i)(^|[\\/])toolbus(\.exe)?$`)
	// toolbusLine also finds it behind a shell, `go run` or a container, and under another name.
	toolbusLine = regexp.MustCompile(`(?i)(^|[\\/\s"'])toolbus([@:.]\S*)?["']?\s+(--\S+\s+(\S+\s+)?)*(serve|proxy)\b|\s(serve|proxy)\s.*--config[ =].*toolbus\.json`)
)

func (env Env) runsToolbus(name string, s spec) bool {
	if s.Command == "" {
		return strings.EqualFold(name, gatewayName)
	}
	s = s.expanded(env)
	program, err := exec.LookPath(s.Command)
	return toolbusProgram.MatchString(s.Command) || err == nil && sameFile(program, env.Executable) ||
		toolbusLine.MatchString(s.Command+" "+strings.Join(s.Args, " "))
}

// A Duplicate is a configured server that a host also reaches by itself, past the gateway.
type Duplicate struct {
	Host   string // the host's name
	Path   string // its file
	Name   string // the entry in that file
	Server string // the server's name in the config
}

// Duplicates looks through every host's user-level files. It returns what it found even if some could not be read.
func Duplicates(env Env, configured []config.Server) (found []Duplicate, err error) {
	for _, h := range All {
		entries, fault := h.read(env, "")
		err = errors.Join(err, fault)
		for _, e := range entries {
			i := slices.IndexFunc(configured, func(s config.Server) bool {
				return !s.Disabled && e.spec.expanded(env).sameTarget(spec{Command: s.Command, Args: s.Args, URL: s.URL})
			})
			if i >= 0 && !e.self && !e.spec.Disabled {
				found = append(found, Duplicate{h.Name, e.file, e.name, configured[i].Name})
			}
		}
	}
	return found, err
}
