package hosts

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// An entry is one server in a host's file.
type entry struct {
	host, file, name string
	spec             spec
	self             bool     // it runs Toolbus
	unusable         string   // why it cannot be imported
	limits           []string // what the host does for it that Toolbus cannot, even wrapped
	filters          []string // its tool filters, which a wrapped entry keeps, and the config's entry can have too
	written          []byte   // as JSON

	kept    []string // keys that the host acts on, and that a wrapped entry keeps
	dropped []string // keys that Toolbus has no use for

	// needsHost says why the server works only wrapped, or is empty. In an
	// entry of the config it is set by "merge": false, and the gateway leaves the server out.
	needsHost string

	// supplied holds the variables of spec whose values only the host knows, each with the
	// host's own spelling, such as ${input:key}. A wrapped entry must have them in its env.
	supplied map[string]string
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
	if project != "" {
		for _, path := range h.projectPaths(env, project) {
			add(path)
		}
	}
	return entries, err
}

func (h *Host) entries(env Env, file *fileedit.File, project string, within ...string) (entries []entry, err error) {
	if !files.IsText(file.Content) {
		return nil, fmt.Errorf("%s: the file is not UTF-8 text; save it with the encoding UTF-8", file.Path)
	}
	plain, err := h.format.plain(file.Content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	plain = rawjson.Get(plain, within...)
	var servers []byte
	for key, value := range rawjson.Members(plain) {
		if string(key) == h.section { // Of two with one name, hosts use the last.
			servers = withoutRepeats(value)
		}
	}
	if !rawjson.IsNull(servers) && rawjson.Kind(servers) != '{' {
		return nil, fmt.Errorf("%s: %s must map names to servers", file.Path, h.section)
	}
	switchedOff := h.switchedOff(env, file.Path, project, plain)
	for name, value := range rawjson.Members(servers) {
		c := converter{entry{host: h.Name, file: file.Path, name: string(name), written: value}, env, h.variables, project}
		c.convert(value)
		if project != "" {
			c.needsHost = "it belongs to the project " + project
		}
		c.spec.Disabled = c.spec.Disabled || switchedOff(c.name)
		c.self = env.runsToolbus(c.name, c.spec)
		entries = append(entries, c.entry)
	}
	return entries, nil
}

var (
	toolbusProgram = lazy.Regexp(`(?i)(^|[\\/])toolbus(\.exe)?$`)
	// toolbusLine also finds it behind a shell, `go run` or a container, and under another name.
	toolbusLine = lazy.Regexp(`(?i)(^|[\\/\s"'])toolbus([@:.]\S*)?["']?\s+(--\S+\s+(\S+\s+)?)*(serve|proxy)\b|\s(serve|proxy)\s.*--config[ =].*toolbus\.json`)
)

func (env Env) runsToolbus(name string, s spec) bool {
	if s.Command == "" {
		return strings.EqualFold(name, gatewayName)
	}
	s = s.expanded(env)
	program, err := exec.LookPath(s.Command)
	return toolbusProgram().MatchString(s.Command) || err == nil && sameFile(program, env.Executable) ||
		toolbusLine().MatchString(s.Command+" "+strings.Join(s.Args, " "))
}
