package config

import (
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/toolfilter"
)

// A keySet says which keys one kind of object may have.
type keySet struct {
	own      []string
	borrowed []string // other hosts' keys that are read too; a key that only looks like one is no slip
	harmless []string // other hosts' keys that are skipped without a word
	foreign  []string // other hosts' keys that get a warning, however like ours they look
	closed   bool     // any other key is an error
}

var (
	sections = []string{"mcpServers", "servers"}

	rootKeys = keySet{
		own:      []string{"mcpServers", "servers", "rules", "rateLimits", "audit", "auth", "secrets", "profiles", "search", "scripts", "sandbox", "model", "metrics", "redis", "version", "$schema"},
		harmless: []string{"inputs", "globalShortcut", "preferences", "theme", "$comment"},
		foreign:  []string{"tools", "hooks", "projects"},
	}
	serverKeys = keySet{
		own: slices.Concat([]string{
			"command", "args", "env", "envFile", "cwd", "shared", "idle", "watch", "url", "serverUrl", "httpUrl", "headers", "oauth", "auth",
			"type", "transport", "transportType", "protocol", "roots", "disabled", "enabled", "sandbox", "sandboxEnabled", "readOnly",
			"pins", "labels", "secrets", "notSecrets", "perCaller", "audience", "maxMessageMB", "merge", "overrides",
		}, toolfilter.AllowKeys, toolfilter.DenyKeys, []string{"openapi"}, openAPIKeys),
		borrowed: []string{"timeout", "tool_timeout_sec"},
		harmless: []string{
			"name", "description", "icon", "source", "version", "gallery", "dev", "trust", "autoApprove", "alwaysAllow",
			"startup_timeout_sec", "$comment",
		},
		foreign: []string{"headersHelper", "http_headers", "env_http_headers", "env_vars", "bearer_token_env_var"},
	}
	oauthKeys = keySet{
		own:      []string{"clientId", "clientSecret", "scopes", "issuer", "callbackPort", "assumePKCE", "params", "authorizationUrl", "tokenUrl", "CLIENT_ID", "CLIENT_SECRET"},
		harmless: []string{"enabled"},
	}
	ruleKeys       = keySet{own: []string{"tool", "args", "action", "caller", "group", "scope"}, closed: true}
	routeKeys      = keySet{own: []string{"labels", "url", "to"}, closed: true}
	limitKeys      = keySet{own: []string{"tool", "caller", "group", "scope", "calls", "per"}, closed: true}
	auditKeys      = keySet{own: []string{"arguments", "maxMB"}, closed: true}
	searchKeys     = keySet{own: []string{"mode", "keep", "readOnly", "maxTools", "maxTokens", "embeddings"}, closed: true}
	embeddingsKeys = keySet{own: []string{"url", "model", "apiKey"}, closed: true}
	sandboxKeys    = keySet{own: []string{"read", "write", "network", "filesystem"}, closed: true}
)

// known returns the members that are Toolbus's own, and reports the others.
func (l *loader) known(members []member, keys keySet) []member {
	return slices.DeleteFunc(members, func(m member) bool {
		if slices.Contains(keys.own, m.key) || slices.Contains(keys.borrowed, m.key) {
			return false
		}
		if !slices.Contains(keys.harmless, m.key) {
			l.reportUnknown(m, keys)
		}
		return true
	})
}

// places says where Toolbus's own keys belong.
var places = []struct {
	keys  []string
	where string
}{
	{rootKeys.own, "to the top level"},
	{serverKeys.own, `into a server's entry under "mcpServers"`},
	{oauthKeys.own, `into a server's "oauth"`},
	{ruleKeys.own, `into one of the "rules"`},
	{sandboxKeys.own, `into "sandbox"`},
	{[]string{"embeddings"}, `into "search"`},
}

func (l *loader) reportUnknown(m member, keys keySet) {
	if !slices.Contains(keys.foreign, m.key) && l.refuseUnknown(m, keys) {
		return
	}
	l.warn(m, "%q is not a key of Toolbus and has no effect; remove it", m.key)
}

// refuseUnknown reports whether a key was meant to have an effect, which makes it a fault.
func (l *loader) refuseUnknown(m member, keys keySet) bool {
	meant, isSlip := names.Closest(m.key, keys.own)
	// A key that only begins or ends like one of ours is some host's own.
	isSlip = isSlip && (keys.closed || names.Slips(m.key, meant) <= 3 || strings.HasPrefix(m.key, meant) && meant == "env")
	misplaced, where := findPlace(m.key)
	switch {
	case where != "" && misplaced == m.key && !keys.closed:
		l.fail(m, "%q is in the wrong place; move it %s", m.key, where)
	case isSlip:
		l.fail(m, "unknown key %q; did you mean %q?", m.key, meant)
	case keys.closed:
		l.fail(m, "unknown key %q; the keys here are %s", m.key, strings.Join(keys.own, ", "))
	case misplaced != "":
		l.fail(m, "unknown key %q; if you mean %q, write that and move it %s", m.key, misplaced, where)
	case looksLikeToolFilter(m.key) && !m.isFlag():
		l.fail(m, `%q looks like a tool filter, and would hide nothing; write "includeTools" or "excludeTools" in a server's entry, or remove it`, m.key)
	default:
		return false
	}
	return true
}

// findPlace returns the key of ours, from any place, that is at most one slip from key, and where it belongs.
func findPlace(key string) (meant, where string) {
	for _, place := range places {
		if meant, ok := names.Closest(key, place.keys); ok && names.Slips(strings.ToLower(key), strings.ToLower(meant)) <= 1 {
			return meant, place.where
		}
	}
	return "", ""
}

func looksLikeToolFilter(key string) bool {
	key = strings.ToLower(key)
	return strings.HasSuffix(key, "tools") || strings.HasPrefix(key, "tool") && strings.Contains(key, "filter")
}
