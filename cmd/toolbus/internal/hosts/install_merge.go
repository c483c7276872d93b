package hosts

import (
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// denyListKeys holds, by host, the key of an entry that lists tools to hide, by their exact names.
var denyListKeys = map[string]string{"codex": "disabled_tools", "gemini": "excludeTools"}

// allowListKeys holds, by host, the key of an entry that lists the only tools to show.
var allowListKeys = map[string]string{"codex": "enabled_tools", "gemini": "includeTools"}

// searchingHosts load tools on demand by themselves, so Toolbus's search would be a second one behind theirs.
var searchingHosts = []string{"claude-code", "codex", "vscode"}

// whyNotMerge says what the host would lose if an entry's tools came through the merged one, or "" if nothing.
func (i *installer) whyNotMerge(e, server entry) string {
	if e.spec.Disabled {
		return "it is disabled in " + i.host.Name
	}
	if server.needsHost != "" {
		if len(e.filters) > 0 && len(server.filters) == 0 {
			return server.needsHost + "; to merge it, remove that and copy its tool filter there"
		}
		return server.needsHost
	}
	if at := slices.IndexFunc(i.inProjects, func(other entry) bool { return other.resembles(i.env, server) }); at >= 0 {
		return "a project has an entry for it too, in " + i.inProjects[at].file
	}
	loaded, _ := i.Config.Server(server.name)
	for _, r := range i.host.rulesLostByMerging(i.env, i.project, e) {
		if !r.isEnforcedBy(loaded) {
			return r.String() + " needs the tools' own names"
		}
	}
	for _, r := range i.host.bareExclusions(i.env) {
		if r.isEnforcedBy(loaded) {
			continue
		}
		if tools := i.toolsOf(server.name); tools == nil || slices.ContainsFunc(tools, r.covers) {
			return r.String() + " may need the tools' own names"
		}
	}
	for _, filter := range e.filters {
		isCarried := strings.Contains(filter, `"`+denyListKeys[i.host.Name]+`"`)
		if !isCarried && !slices.Contains(server.filters, filter) {
			return "the config lacks " + filter
		}
	}
	if i.routeBefore(e.name) != merged && !server.spec.same(i.env, e.spec) {
		return "its settings differ from the config's"
	}
	if len(e.supplied) > 0 {
		return i.host.Name + " supplies some of its values"
	}
	return ""
}

// carryDenials notes the tools that an entry hides and the config does not, for the merged entry to hide.
func (i *installer) carryDenials(e, server entry) {
	key, ok := denyListKeys[i.host.Name]
	if !ok {
		return
	}
	loaded, _ := i.Config.Server(server.name)
	for _, tool := range texts(rawjson.Get(e.written, key)) {
		if loaded.Tools.Shows(tool) {
			i.denied = append(i.denied, names.Shown(server.name, tool))
		}
	}
}

// registerMerged writes the entry for the servers that have none of their own, or takes it out if there are none.
func (i *installer) registerMerged() error {
	var served []entry
	isHeldBack := slices.ContainsFunc(i.record.Taken, func(t takenEntry) bool { return t.Server != "" && i.hasMergedRules(t.Server) })
	args := []string{"serve"}
	for _, s := range i.servers {
		if slices.Contains(i.reached, s.name) {
			args = append(args, "--without", s.name)
			continue
		}
		if s.spec.Disabled || s.needsHost != "" {
			isHeldBack = isHeldBack || i.hasMergedRules(s.name)
			continue
		}
		if reason := i.whyNotServe(s); reason != "" {
			isHeldBack = true
			i.say("%s does not serve %s: %s", gatewayName, s.name, reason)
			args = append(args, "--without", s.name)
			continue
		}
		served = append(served, s)
	}
	at := slices.IndexFunc(i.own, func(e entry) bool { return e.name == gatewayName })
	exists := at >= 0 && i.own[at].spec.Command != "" && (i.own[at].self || i.wrote(i.own[at]))
	// An entry with nothing to serve stays while a server waits to come back to it, so that its rules are not forgotten.
	isNeeded := len(served) > 0 || i.Merge && len(i.reached) == 0 || exists && isHeldBack
	switch {
	case exists && !isNeeded:
		return i.unregister(gatewayName)
	case !exists && (!isNeeded || i.Server != ""):
		return nil
	case !exists && i.value(gatewayName) != nil:
		return errNameTaken(gatewayName)
	}
	if err := i.checkStarts(gatewayName); err != nil {
		if i.Merge {
			return err
		}
		i.say("the config's other servers were left out: %v", err)
		return nil
	}

	profile := i.Profile
	if exists && !i.Merge {
		profile = i.own[at].flag("--profile")
	}
	if profile != "" {
		args = append(args, "--profile", profile)
	}
	// Behind search, a tool is called through call_tool, where the host's deny list would not see it.
	searchOff := len(i.denied) > 0 || slices.Contains(searchingHosts, i.host.Name) && i.Config.Search.Mode != gateway.SearchOn
	if searchOff {
		args = append(args, "--search", "off")
	}
	args = append(args, i.scriptFlags(served, searchOff)...)
	for _, s := range served {
		i.Merged = append(i.Merged, s.name)
	}
	value := i.launching(i.value(gatewayName), args...)
	value = i.withVariables(gatewayName, value, nil, served...)
	value = i.withDenials(i.withPath(value, served...))
	if err := i.register(gatewayName, value.JSON()); err != nil {
		return err
	}
	if len(served) > 0 {
		i.say("%s serves %s", gatewayName, strings.Join(i.Merged, ", "))
	}
	if len(i.denied) > 0 {
		i.say("%s denies %s, as the entries did", gatewayName, strings.Join(i.denied, ", "))
	}
	if i.Merge && slices.ContainsFunc(i.record.Taken, func(t takenEntry) bool { return t.Server != "" }) {
		i.say("merged tools are named SERVER__TOOL, so rules for their old names no longer apply; Toolbus cannot see those in %s", i.host.unseenRules())
	}
	return nil
}

// isMerged reports whether the merged entry stands in for an entry that the host had for a server.
func (i *installer) isMerged(server string) bool {
	return slices.ContainsFunc(i.record.Taken, func(t takenEntry) bool { return t.Server == server })
}

func (i *installer) hasMergedRules(server string) bool {
	return len(i.host.mergedRules(i.env, "", i.own, server)) > 0
}

// withDenials replaces the denials that an earlier install carried over. Those that the user added stay.
func (i *installer) withDenials(value mcp.Object) mcp.Object {
	key, ok := denyListKeys[i.host.Name]
	if !ok {
		return value
	}
	isCarried := func(tool string) bool {
		return slices.Contains(i.earlier.Denied, tool) || slices.Contains(i.denied, tool)
	}
	tools := append(slices.DeleteFunc(texts(value.Get(key)), isCarried), i.denied...)
	i.record.Denied = i.denied
	i.public = append(i.public, i.denied...)
	if len(tools) == 0 {
		return value.Without(key)
	}
	return value.With(key, rawjson.MustMarshal(tools))
}
