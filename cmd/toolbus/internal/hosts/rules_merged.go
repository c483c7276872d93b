package hosts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
)

// mergedEntry returns the one among entries that runs `toolbus serve`.
func mergedEntry(entries []entry) (entry, bool) {
	at := slices.IndexFunc(entries, func(e entry) bool { return e.name == gatewayName && slices.Contains(e.spec.Args, "serve") })
	if at < 0 {
		return entry{}, false
	}
	return entries[at], true
}

// mergedRules returns what may restrict a server's tools under the names that the merged entry gives them.
func (h *Host) mergedRules(env Env, project string, entries []entry, server string) []rule {
	gateway, ok := mergedEntry(entries)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(h.restrictions(env, project, gateway), func(r rule) bool { return !r.reaches(server) })
}

func anyCovers(rules []rule, tool string) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.covers(tool) })
}

func (i *installer) toolsOf(server string) []string {
	if i.Tools == nil {
		return nil
	}
	return i.Tools(server)
}

// ruleLostByWrapping returns a rule on a merged server's tools that nothing would replace if they got their own names back.
func (i *installer) ruleLostByWrapping(e, server entry) (rule, bool) {
	restrictions := i.host.restrictions(i.env, "", e)
	for _, r := range i.host.mergedRules(i.env, "", i.own, server.name) {
		own := slices.DeleteFunc(slices.Clone(restrictions), func(other rule) bool { return other.isWeakerThan(r) })
		if slices.ContainsFunc(own, func(other rule) bool { return other.coversAll(other.prefix) }) {
			continue
		}
		// For most rules, the text alone shows that the entry has the same one.
		tool, isSpeltOut := strings.CutPrefix(r.pattern, r.prefix+server.name+names.Separator)
		isCarried := slices.Contains(i.earlier.Denied, strings.TrimPrefix(r.pattern, r.prefix))
		if isCarried || isSpeltOut && anyCovers(own, tool) {
			continue
		}
		isLost := func(tool string) bool {
			return !anyCovers(own, tool) && (r.covers(names.Shown(server.name, tool)) || r.covers(names.Former(server.name, tool)))
		}
		if tools := i.toolsOf(server.name); tools == nil || slices.ContainsFunc(tools, isLost) {
			return r, true
		}
	}
	return rule{}, false
}

// staleRules describes the rules that cover a tool by its alias of release 0.1.0, where none covers its present one.
func staleRules(rules []rule, server string, tools []string) (found []string) {
	for _, tool := range tools {
		former, shown := names.Former(server, tool), names.Shown(server, tool)
		at := slices.IndexFunc(rules, func(r rule) bool { return r.covers(former) })
		if at >= 0 && !anyCovers(rules, shown) {
			found = append(found, fmt.Sprintf("%s no longer matches %s, whose alias has changed; write %s in place of %s", rules[at], tool, shown, former))
		}
	}
	return found
}

// staleRule describes a rule that the merged entry would void by serving a server, or is "".
func (i *installer) staleRule(server string) string {
	rules := i.host.mergedRules(i.env, "", i.own, server)
	if slices.ContainsFunc(rules, func(r rule) bool { return r.coversAll(r.prefix + names.Short(server) + names.Separator) }) || len(rules) == 0 {
		return ""
	}
	for _, tool := range i.denied {
		prefix := i.host.toolPrefix(gatewayName)
		rules = append(rules, rule{prefix: prefix, pattern: prefix + tool})
	}
	return strings.Join(staleRules(rules, server, i.toolsOf(server)), "; ")
}

// StaleRules describes the hosts' rules that name a merged tool by an alias which it no longer has.
// Tools holds each server's own names for its tools. It passes over the files that cannot be read, which [Duplicates] reports.
func StaleRules(env Env, project string, tools map[string][]string) (found []string) {
	for _, h := range All {
		entries, _ := h.read(env, "")
		gateway, ok := mergedEntry(entries)
		if !ok {
			continue
		}
		rules := h.restrictions(env, project, gateway)
		for _, server := range slices.Sorted(maps.Keys(tools)) {
			found = append(found, staleRules(rules, server, tools[server])...)
		}
	}
	return found
}
