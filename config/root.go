package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
)

func (l *loader) readRoot(root member) {
	if root.kind() != '{' {
		l.fail(root, `the config must be an object, as in {"mcpServers": {...}}`)
		return
	}
	members := l.object(root)
	// First, since a newer file's other keys would only mislead.
	if i := slices.IndexFunc(members, func(m member) bool { return m.key == "version" }); i >= 0 && !l.checkVersion(members[i]) {
		return
	}
	members = l.known(slices.DeleteFunc(members, l.refuseStrayServers), rootKeys)
	// Servers inherit settings, and patterns name servers, whatever their order in the file.
	for _, read := range []func(member){l.readSetting, l.serverReader(), l.readPatterns} {
		for _, m := range members {
			read(m)
		}
	}
	l.finishSharedSecrets()
	l.reserveTokenNames()
}

func (l *loader) readSetting(m member) {
	switch m.key {
	case "sandbox":
		e := &entry{loader: l}
		box := e.readSandbox(m, "the config")
		l.defaults = Server{Sandbox: box, Problem: e.server.Problem, PrivateWorkspace: e.server.PrivateWorkspace}
	case "secrets":
		l.sharedSecrets = l.texts(m)
		l.secretNamed = make([]bool, len(l.sharedSecrets))
	case "auth":
		l.readAuth(m)
	case "audit":
		l.readAudit(m)
	case "redis":
		l.readRedis(m)
	case "metrics":
		l.readMetrics(m)
	case "scripts":
		l.readScripts(m)
	case "model":
		l.readModel(m)
	case "$schema":
		l.text(m)
	}
}

// readModel leaves the name's form to chat: a config that came from another host may hold
// that host's setting here, which must not stop the other commands.
func (l *loader) readModel(m member) {
	if m.kind() != '{' {
		l.Model = l.text(m)
	}
}

func (l *loader) serverReader() func(member) {
	named := map[string]member{}
	return func(m member) {
		if !slices.Contains(sections, m.key) {
			return
		}
		for _, entry := range l.object(m) {
			if first, repeated := named[entry.key]; repeated {
				l.fail(entry, "the server %q is already on line %d; rename or remove one", entry.key, l.line(first))
			}
			named[entry.key] = entry
			l.Servers = append(l.Servers, l.readServer(entry))
		}
	}
}

func (l *loader) readPatterns(m member) {
	switch m.key {
	case "rules":
		for _, rule := range l.list(m) {
			l.readRule(rule)
		}
	case "rateLimits":
		for _, limit := range l.list(m) {
			l.readLimit(limit)
		}
	case "search":
		l.readSearch(m)
	case "profiles":
		for _, profile := range l.object(m) {
			l.readProfile(profile)
		}
	}
}

func (l *loader) checkVersion(m member) bool {
	n := 0
	if m.kind() == '0' {
		n, _ = strconv.Atoi(l.scalar(m))
	}
	switch {
	case n > version:
		l.fail(m, "the config is of version %d, and this Toolbus reads version %d; install a newer Toolbus", n, version)
	case n != version:
		l.fail(m, `"version" must be the number %d, or be left out`, version)
	}
	return n == version
}

// refuseStrayServers reports whether a member of the root holds servers that would go unread.
func (l *loader) refuseStrayServers(m member) bool {
	switch {
	case slices.Contains(rootKeys.own, m.key):
		return false
	case m.key == "context_servers", m.has(sections...):
		l.fail(m, `the servers under %q would not be read; move them to "mcpServers" at the top level`, m.key)
	case m.has("command", "url", "serverUrl", "httpUrl"):
		l.fail(m, `%q looks like a server; move it inside "mcpServers": {...}`, m.key)
	default:
		return false
	}
	return true
}

func (l *loader) readProfile(profile member) {
	if profile.key == "" || strings.Contains(profile.key, "/") {
		l.fail(profile, "a profile's name becomes part of a URL, so it cannot be empty or hold a /; rename it")
	}
	if profile.kind() == '{' {
		l.readSelectingProfile(profile)
		return
	}
	l.Profiles[profile.key] = l.patterns(profile, "profile "+strconv.Quote(profile.key))
}

// patterns returns a list of patterns for SERVER__NAME, and warns of each that cannot match.
func (l *loader) patterns(list member, owner string) []string {
	patterns := []string{}
	for _, element := range l.list(list) {
		pattern := l.text(element)
		patterns = append(patterns, pattern)
		l.checkReach(element, pattern, owner)
	}
	return patterns
}

// ReachedBy reports whether a pattern for SERVER__NAME can match anything of s.
func (s Server) ReachedBy(pattern string) bool {
	return names.MatchesSome(pattern, s.Name+names.Separator) || s.Name != "" && names.MatchesSome(pattern, names.Short(s.Name)+names.Separator)
}

// checkReach warns of a pattern that can match nothing of any server.
func (l *loader) checkReach(m member, pattern, owner string) {
	if slices.ContainsFunc(l.Servers, func(s Server) bool { return s.ReachedBy(pattern) }) {
		return
	}
	cure := "write SERVER__NAME or SERVER__*"
	server, _, _ := strings.Cut(pattern, "__")
	if meant, ok := names.Closest(server, l.Names()); ok {
		cure = "did you mean to start it with " + strconv.Quote(meant+"__") + "?"
	}
	l.warn(m, "the pattern %q of %s names no configured server; %s", pattern, owner, cure)
}
