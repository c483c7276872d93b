package config

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/toolbus-mcp/toolbus/guard"
)

// maxAuditMB keeps a size in bytes from overflowing.
const maxAuditMB = 1 << 20

// Audit holds the settings of the audit log. The zero value is the default.
type Audit struct {
	Off       bool
	Arguments bool  // log the arguments of calls too
	MaxBytes  int64 // the most that the log takes on disk; zero for the default
}

// LockPath returns the path of the lock file, which holds the pins and lies beside the config.
func (c *Config) LockPath() string { return filepath.Join(filepath.Dir(c.Path), "toolbus.lock.json") }

func (l *loader) readRule(root member) {
	before := len(l.faults)
	members := l.known(l.object(root), ruleKeys)
	s := l.selector(members, "this rule")
	rule := guard.Rule{Tool: s.tool, Caller: s.caller, Group: s.group, Scope: s.scope}
	for _, m := range members {
		switch m.key {
		case "action":
			actions := map[string]guard.Action{"allow": guard.Allow, "ask": guard.Ask, "deny": guard.Deny}
			rule.Action = actions[l.choice(m, "allow", "ask", "deny")]
		case "args":
			rule.Args = map[string]json.RawMessage{}
			for _, arg := range l.object(m) {
				rule.Args[arg.key] = l.condition(arg)
			}
		}
	}
	if len(l.faults) == before && (rule.Tool == "" || !root.has("action")) {
		l.fail(root, `a rule needs "tool" and "action", as in {"tool": "ops__*", "action": "ask"}`)
	}
	l.Rules = append(l.Rules, rule)
}

// condition returns what a rule asks of one argument, as plain JSON with its variables filled in.
// One that cannot be filled in refuses the file, since the rule would match nothing.
func (l *loader) condition(arg member) json.RawMessage {
	return plainJSON(arg, func(text string) string {
		expanded, err := (&entry{loader: l}).substitute(text)
		if err != nil {
			l.fail(arg, "%v", err)
		}
		return expanded
	})
}

// A selector is the calls that a rule or a rate limit is for.
type selector struct{ tool, caller, group, scope string }

// selector reads its keys among members, and warns if its tool cannot match.
func (l *loader) selector(members []member, owner string) (s selector) {
	for _, m := range members {
		switch m.key {
		case "tool":
			if s.tool = l.text(m); s.tool != "" {
				l.checkReach(m, s.tool, owner)
			}
		case "caller":
			s.caller = l.text(m)
		case "group":
			s.group = l.filled(m)
		case "scope":
			s.scope = l.filled(m)
		}
	}
	return s
}

func (l *loader) readLimit(root member) {
	before := len(l.faults)
	members := l.known(l.object(root), limitKeys)
	s := l.selector(members, "this rate limit")
	limit := guard.Limit{Tool: s.tool, Caller: s.caller, Group: s.group, Scope: s.scope}
	if !root.has("tool") {
		limit.Tool = "*"
	}
	for _, m := range members {
		switch m.key {
		case "calls":
			limit.Calls = l.count(m, 1e9)
		case "per":
			if limit.Per, _ = time.ParseDuration(l.text(m)); limit.Per <= 0 && m.kind() == '"' {
				l.fail(m, `"per" must be a time above zero, such as "10s", "1m" or "24h"`)
			}
		}
	}
	if len(l.faults) == before && (limit.Tool == "" || limit.Calls == 0 || limit.Per == 0) {
		l.fail(root, `a rate limit needs "calls" and "per", as in {"tool": "ops__*", "calls": 60, "per": "1m"}`)
	}
	l.Limits = append(l.Limits, limit)
}

func (l *loader) count(m member, most int) (n int) {
	if m.kind() == '0' {
		n, _ = strconv.Atoi(l.scalar(m))
	}
	if n < 1 || n > most {
		l.fail(m, "%q must be a whole number from 1 to %d, without quotes", m.key, most)
	}
	return n
}

func (l *loader) readAudit(root member) {
	if root.isFlag() {
		l.Audit.Off = !l.flag(root)
		return
	}
	for _, m := range l.known(l.object(root), auditKeys) {
		switch m.key {
		case "arguments":
			l.Audit.Arguments = l.flag(m)
		case "maxMB":
			l.Audit.MaxBytes = int64(l.count(m, maxAuditMB)) << 20
		}
	}
}

// readLabels takes a list for the whole server, or lists by pattern.
func (e *entry) readLabels(root member) {
	lists := []member{{"*", root.offset, root.value}}
	if root.kind() != '[' {
		lists = e.object(root)
	}
	labels := map[string]guard.Label{"untrusted": guard.Untrusted, "private": guard.Private, "outbound": guard.Outbound}
	for _, list := range lists {
		labeling := guard.Labeling{Pattern: list.key}
		names := list
		if list.kind() == '{' {
			names, labeling.Route = e.readRoute(list)
		}
		for _, m := range e.list(names) {
			m.key = "labels"
			labeling.Labels |= labels[e.choice(m, "untrusted", "private", "outbound")]
		}
		if labeling.Route != nil && labeling.Labels&guard.Outbound == 0 {
			e.warn(list, `"url" and "to" have no effect without the label "outbound"`)
		}
		if prefix := e.server.Name + "__"; strings.HasPrefix(list.key, prefix) {
			e.warn(list, "labels go by the server's own names; leave %q out", prefix)
		}
		e.server.Labels = append(e.server.Labels, labeling)
	}
}

// readRoute reads the object that names a tool's destination, and returns its list of labels.
func (e *entry) readRoute(root member) (labels member, route *guard.Route) {
	labels = member{"labels", root.offset, hujson.Literal("null")}
	route = &guard.Route{Along: []string{"*"}}
	for _, m := range e.known(e.object(root), routeKeys) {
		switch m.key {
		case "labels":
			labels = m
		case "url":
			route.URL = e.text(m)
		case "to":
			for _, argument := range e.texts(m) {
				route.To = append(route.To, e.text(argument))
			}
		}
	}
	if !root.has("labels") || route.URL == "" && len(route.To) == 0 {
		e.fail(root, `this needs "labels", and "url" or "to", as in {"labels": ["outbound"], "url": "address"}`)
	}
	return labels, route
}
