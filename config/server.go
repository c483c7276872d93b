package config

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/toolfilter"
	"github.com/toolbus-mcp/toolbus/mcp"
)

var (
	stdioKeys = []string{"args", "env", "envFile", "cwd", "shared", "watch"}
	httpKeys  = []string{"headers", "oauth", "auth"}
)

// An entry reads one server.
type entry struct {
	*loader
	server  Server
	address member // the command, the URL or the OpenAPI document
	env     map[string]string
	envFile map[string]string
	sandbox member // its own setting, if it has one

	loginAddresses []member // in "oauth"

	secrets    []member
	notSecrets []member
	settings   []setting // that may hold credentials
}

func (l *loader) readServer(root member) Server {
	if strings.TrimSpace(root.key) == "" || strings.ContainsFunc(root.key, unicode.IsControl) {
		l.fail(root, "a server's name cannot be blank or hold control characters; rename it")
	}
	e := &entry{loader: l, server: Server{Name: root.key}, env: map[string]string{}, envFile: map[string]string{}}
	before := len(l.faults)
	members := l.known(l.object(root), serverKeys)
	members = slices.DeleteFunc(members, func(m member) bool { return m.kind() == 'n' })
	for _, m := range members {
		e.read(m)
	}
	e.readOpenAPI(members)
	if len(l.faults) > before {
		return e.server
	}
	switch e.address.key {
	case "":
		l.fail(root, `the server %q needs a "command" to start, or a "url"`, root.key)
	case "command":
		e.checkTransport(members, "stdio", httpKeys)
		e.finishStdio()
	case "openapi":
		e.checkTransport(members, "http", mcpKeys)
	default:
		e.checkTransport(members, "http", stdioKeys)
	}
	e.finishPerCaller(root)
	e.chooseSandbox()
	e.finishOverrides()
	e.finishCredentials()
	return e.server
}

func (e *entry) read(m member) {
	s := &e.server
	switch m.key {
	case "command":
		e.setAddress(m)
		if s.Command = e.expand(m, e.text(m)); strings.ContainsAny(s.Command, "/"+string(filepath.Separator)) {
			s.Command = e.path(m, s.Command)
		}
	case "url", "serverUrl", "httpUrl":
		e.readURL(m)
	case "openapi":
		e.readDocument(m)
	case "args":
		for _, arg := range e.list(m) {
			s.Args = append(s.Args, e.expand(arg, e.scalar(arg)))
		}
		e.hideArgs(s.Args)
		e.noteArgs(s.Args)
	case "env":
		e.readEnv(m)
	case "envFile":
		e.readEnvFile(m)
	case "cwd":
		if dir := e.expand(m, e.text(m)); dir != "" {
			s.Dir = e.path(m, dir)
		}
	case "roots":
		e.readRoots(m)
	case "headers":
		e.readHeaders(m)
	case "oauth", "auth":
		e.readOAuth(m)
	case "perCaller":
		s.PerCaller.Mode = e.choice(m, "exchange", "login")
	case "audience":
		s.PerCaller.Audience = e.expand(m, e.text(m))
	case "protocol":
		s.Protocol = e.choice(m, mcp.Versions()...)
	case "timeout", "tool_timeout_sec":
		e.readTimeout(m)
	case "maxMessageMB":
		s.MessageMB = e.count(m, MaxMessageMB)
	case "shared":
		s.Shared = e.flag(m)
		s.Unshared = !s.Shared
	case "idle":
		s.Idle = e.idle(m)
	case "watch":
		s.Watch = e.flag(m)
	case "disabled":
		s.Disabled = e.flag(m) || s.Disabled
	case "enabled":
		s.Disabled = !e.flag(m) || s.Disabled
	case "merge":
		s.WrappedOnly = !e.flag(m)
	case "readOnly":
		s.ReadOnly = e.flag(m)
	case "pins":
		s.Unpinned = !e.flag(m)
	case "labels":
		e.readLabels(m)
	case "overrides":
		e.readOverrides(m)
	case "secrets":
		e.secrets = e.texts(m)
	case "notSecrets":
		e.notSecrets = e.texts(m)
	case "sandboxEnabled": // VS Code's. Its false is that host's default, and lifts no sandbox of ours.
		if e.flag(m) && (e.sandbox.key == "" || e.sandbox.isFlag()) {
			e.sandbox = m
		}
	case "sandbox":
		if e.sandbox.key == "" || !m.isFlag() {
			e.sandbox = m
		}
	default:
		if toolfilter.IsKey(m.key) {
			e.readToolFilter(m)
		}
	}
}

func (e *entry) readRoots(m member) {
	s := &e.server
	for _, root := range e.list(m) {
		folder := e.expand(root, e.text(root))
		if folder == "" || strings.Contains(folder, "://") {
			e.problem(root, "a root is empty or a URL; give the path of a folder")
		}
		s.Roots = append(s.Roots, e.path(root, folder))
	}
}

// problem records the first reason why the server cannot be used.
func (e *entry) problem(m member, format string, args ...any) {
	if e.server.Problem == nil {
		e.server.Problem = errors.New(e.at(m, format, args...))
	}
}

func (e *entry) setAddress(m member) {
	if e.address.key != "" {
		e.fail(m, "the server %q has both %q and %q; keep one", e.server.Name, e.address.key, m.key)
	}
	if m.kind() == '"' && !m.isSet() {
		e.fail(m, "%q is empty; fill it in, or remove it", m.key)
	}
	e.address = m
}

// transports maps the spellings of "type", in lower case and without separators.
var transports = map[string]string{
	"stdio": "stdio", "local": "stdio",
	"http": "http", "streamablehttp": "http", "sse": "http", "remote": "http",
	"ws": "ws", "websocket": "ws",
}

// checkTransport holds the entry's other keys against the transport that its address implies.
func (e *entry) checkTransport(members []member, transport string, useless []string) {
	for _, m := range members {
		if slices.Contains(useless, m.key) && m.isSet() {
			e.warn(m, "%q has no effect on a server that has a %q; remove it", m.key, e.address.key)
		}
		if m.key != "type" && !strings.HasPrefix(m.key, "transport") {
			continue
		}
		switch transports[strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(e.text(m)))] {
		case transport:
		case "":
			e.fail(m, "%q must be stdio, http or sse, or be left out", m.key)
		case "ws":
			e.server.Problem = errors.New(e.at(m, "Toolbus does not speak WebSocket; use the server's HTTP address"))
		default:
			e.fail(m, "%q does not fit a server that has a %q; remove it", m.key, e.address.key)
		}
	}
}

func (e *entry) finishStdio() {
	s := &e.server
	maps.Copy(e.envFile, e.env)
	for _, name := range slices.Sorted(maps.Keys(e.envFile)) {
		s.Env = append(s.Env, name+"="+e.envFile[name])
		e.hideVariable(name, e.envFile[name])
	}
	s.Unset = slices.DeleteFunc(s.Unset, e.sets)
	if s.Dir != "" {
		return
	}
	s.Dir = e.defaultDir(e.address)
	if e.inOwnFolder {
		e.anchorPaths(s.Args)
		e.anchorPaths(s.Env)
	}
}

// sets reports whether the entry gives a variable a value, in any letter case.
func (e *entry) sets(name string) bool {
	for set := range e.envFile {
		if strings.EqualFold(set, name) {
			return true
		}
	}
	return false
}

// path makes a path absolute: ~ is the user's folder, and a relative one counts from the config's.
// The path "." is where servers start by default, so it never hands over Toolbus's own folder.
func (e *entry) path(m member, path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		return filepath.Join(e.expand(m, "${userHome}"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	if filepath.Clean(path) == "." {
		return e.defaultDir(m)
	}
	return filepath.Join(filepath.Dir(e.Path), path)
}

func (e *entry) readEnv(env member) {
	for _, m := range e.object(env) {
		switch {
		case m.key == "" || strings.ContainsAny(m.key, "=\x00"):
			e.fail(m, `a name in "env" is empty or holds a =; write "NAME": "VALUE"`)
		case m.kind() == 'n':
			e.server.Unset = append(e.server.Unset, m.key)
		default:
			e.env[m.key] = e.setting(m)
		}
	}
}
