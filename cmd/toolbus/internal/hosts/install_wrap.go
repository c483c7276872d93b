package hosts

import (
	"bytes"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// remoteKeys are the settings of an entry at a URL. Toolbus's config has them, and Codex refuses them beside a command.
var remoteKeys = []string{
	"url", "httpUrl", "serverUrl", "transport", "transportType", "headers", "http_headers", "env_http_headers", "bearer_token_env_var",
	"oauth", "oauth_resource", "auth", "scopes",
}

// processKeys are the settings of an entry that runs a command, beside the command line.
var processKeys = []string{"env", "env_vars", "envFile", "cwd"}

// wrap has an entry run its server through `toolbus proxy`, and saves what the entry was.
func (i *installer) wrap(e, server entry) error {
	original, err := i.text(e.name)
	if err != nil {
		return err
	}
	old := e.written
	if registered := i.valueIn(i.file.Content, e.name); registered != nil {
		old = registered // If it is wrapped already, it may have variables that only Toolbus needs.
	}
	value := i.launching(old, "proxy", server.name, "--inherit").Without(remoteKeys...)
	written := i.withVariables(e.name, value, e.supplied, server).JSON()

	i.record.Wrapped = append(i.record.Wrapped, wrappedEntry{Name: e.name, Server: server.name, Text: string(original), Written: written})
	if !e.spec.Disabled && !server.spec.Disabled {
		i.Wrapped = append(i.Wrapped, server.name)
	}
	return i.update(e.name, i.spell(e.name, written), nil)
}

// overriddenVariables returns those that a wrapped entry sets otherwise than the config, as after a key was changed in one place.
func (i *installer) overriddenVariables(e, server entry) (names []string) {
	configured := server.spec.expanded(i.env).Env
	for name, value := range e.spec.expanded(i.env).Env {
		if other, ok := configured[name]; ok && other != value {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// unwrap gives the wrapped entries their own commands and URLs back, and returns their names.
// One that the user has since removed or replaced is forgotten, unless it is only commented out.
func (e *Edit) unwrap() (restored []string, err error) {
	entries, err := e.entries()
	if err != nil {
		return nil, err
	}
	e.wasWrapped = map[string]string{}
	for _, found := range entries {
		saved, ok := e.record.originalOf(found)
		if !ok || !found.inherits() {
			continue
		}
		text, err := e.unwrapped(saved, found)
		if err != nil {
			return nil, err
		}
		if err := e.update(found.name, text, []byte(saved.Text)); err != nil {
			return nil, err
		}
		e.wasWrapped[found.name] = found.proxied()
		restored = append(restored, found.name)
	}
	e.record.Wrapped = slices.DeleteFunc(e.record.Wrapped, func(w wrappedEntry) bool { return !e.isCommentedOut(w) })
	return restored, nil
}

// isCommentedOut reports whether a wrapped entry is gone from the list, but its command line is still in the file.
func (e *Edit) isCommentedOut(w wrappedEntry) bool {
	return e.wasWrapped[w.Name] == "" && bytes.Contains(e.content, []byte(`"--inherit"`)) && bytes.Contains(e.content, rawjson.Quote(w.Server))
}

// unwrapped returns the text of the entry that w saved, with the changes that were made to it while it was wrapped.
func (e *Edit) unwrapped(w wrappedEntry, now entry) ([]byte, error) {
	original, err := e.parse(w.Name, []byte(w.Text))
	if err != nil {
		return nil, err
	}
	ours := []string{"type", "command", "args"}
	if rawjson.Get(original, "command") == nil {
		ours = append(ours, processKeys...)
	}
	base := mcp.Split(original)
	before := mcp.Split(w.Written).Without(ours...)
	after := mcp.Split(now.written).Without(ours...)
	if command := mcp.Split(base.Get("command")); command != nil { // Zed's older shape has its variables in there.
		base = base.With("command", withChanges(command, onlyEnv(before), onlyEnv(after)).JSON())
		before = before.Without("env")
		after = after.Without("env")
	}
	value := withChanges(base, before, after).JSON()
	if now.name == w.Name && sameJSON(value, original) {
		return []byte(w.Text), nil
	}
	return e.spell(now.name, value), nil
}

func onlyEnv(settings mcp.Object) mcp.Object {
	return slices.DeleteFunc(slices.Clone(settings), func(m mcp.Member) bool { return m.Name != "env" })
}

// withChanges makes to base the changes that lead from before to after.
func withChanges(base, before, after mcp.Object) mcp.Object {
	for _, m := range before {
		if after.Get(m.Name) == nil {
			base = base.Without(m.Name)
		}
	}
	for _, m := range after {
		switch was := before.Get(m.Name); {
		case sameJSON(was, m.Value):
		case rawjson.Kind(was) == '{' && rawjson.Kind(m.Value) == '{':
			base = base.With(m.Name, withChanges(mcp.Split(base.Get(m.Name)), mcp.Split(was), mcp.Split(m.Value)).JSON())
		default:
			base = base.With(m.Name, m.Value)
		}
	}
	return base
}

// proxied returns the server that an entry serves through `toolbus proxy`, or "".
func (e entry) proxied() string {
	if args := e.spec.Args; len(args) > 1 && args[0] == "proxy" && (e.self || slices.Contains(args, "--config")) {
		return args[1]
	}
	return ""
}

// inherits reports whether an entry is a wrapped one.
func (e entry) inherits() bool { return e.proxied() != "" && slices.Contains(e.spec.Args, "--inherit") }

// flag returns the argument that follows a flag in an entry's command line, or "".
func (e entry) flag(name string) string {
	if at := slices.Index(e.spec.Args, name); at >= 0 && at+1 < len(e.spec.Args) {
		return e.spec.Args[at+1]
	}
	return ""
}
