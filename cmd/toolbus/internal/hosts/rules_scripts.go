package hosts

import (
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/script"
)

// A host sees a script as one call of run_script, and cannot apply its rules to the calls inside.
// So the merged entry offers scripts only where they get round no rule that would otherwise hold.

// searchMode returns how the merged entry searches, given whether it has --search off.
func searchMode(c *config.Config, searchOff bool) gateway.SearchMode {
	if searchOff {
		return gateway.SearchOff
	}
	return c.Search.Mode
}

// ruleLostToScripts returns one of the merged entry's rules that a script could get round, though call_tool cannot.
func ruleLostToScripts(rules []rule, c *config.Config, search gateway.SearchMode, servers []string) (rule, bool) {
	always := c.Scripts == config.ScriptsAlways
	offered := always || c.Scripts == config.ScriptsWithSearch && search != gateway.SearchOff
	if !offered || slices.ContainsFunc(rules, rule.namesScripts) {
		return rule{}, false
	}
	withoutCallTool := always && search != gateway.SearchOn
	for _, r := range rules {
		if !r.covers(script.RunScript) && (r.covers(gateway.CallTool) || withoutCallTool && slices.ContainsFunc(servers, r.reaches)) {
			return r, true
		}
	}
	return rule{}, false
}

// namesScripts reports whether the rule is the user's own decision about scripts.
func (r rule) namesScripts() bool {
	return r.pattern == r.prefix+script.RunScript || slices.Contains(r.except, script.RunScript)
}

// reaches reports whether a rule on the merged entry may restrict some tool of a server.
func (r rule) reaches(server string) bool {
	return names.MatchesSome(r.pattern, r.prefix+server+names.Separator) ||
		names.MatchesSome(r.pattern, r.prefix+names.Short(server)+names.Separator)
}

// scriptFlags returns the flags that make the merged entry offer or withhold scripts. By itself, --search off withholds them.
func (i *installer) scriptFlags(served []entry, searchOff bool) []string {
	var servers []string
	for _, s := range served {
		servers = append(servers, s.name)
	}
	merged, _ := mergedEntry(i.own)
	merged.name = gatewayName // The host's settings may have rules for it before it exists.
	rules := i.host.restrictions(i.env, i.project, merged)
	prefix := i.host.toolPrefix(gatewayName)
	for _, tool := range i.denied {
		rules = append(rules, rule{text: "against " + tool, file: i.host.Name, prefix: prefix, pattern: prefix + tool})
	}
	if r, lost := ruleLostToScripts(rules, i.Config, searchMode(i.Config, searchOff), servers); lost {
		i.say("%s offers no scripts, since %s cannot apply %s to a script's calls", gatewayName, i.host.Name, r)
		return []string{"--scripts", "off"}
	}
	if searchOff && i.Config.Scripts == config.ScriptsAlways {
		return []string{"--scripts", "auto"}
	}
	return nil
}

// ScriptWarnings describes the hosts' rules that a script could get round, and the entries that withhold
// the scripts which the config asks for. It passes over the files that cannot be read, which [Duplicates] reports.
func ScriptWarnings(env Env, project string, c *config.Config) (found []string) {
	for _, h := range All {
		entries, _ := h.read(env, "")
		merged, ok := mergedEntry(entries)
		if !ok || merged.flag("--scripts") == "off" {
			continue
		}
		searchOff := merged.flag("--search") == "off"
		if searchOff && merged.flag("--scripts") == "" {
			if c.Scripts == config.ScriptsAlways {
				found = append(found, fmt.Sprintf(`%s gets no scripts, since its entry has --search off; for "scripts": true to apply, run: %s`,
					h.Name, env.command("install "+h.Name)))
			}
			continue
		}
		if r, lost := ruleLostToScripts(h.restrictions(env, project, merged), c, searchMode(c, searchOff), c.Names()); lost {
			found = append(found, fmt.Sprintf(`%s cannot apply %s to a script's calls; add the same rule for %s, or put "scripts": false in the config`, h.Name, r, script.RunScript))
		}
	}
	return found
}
