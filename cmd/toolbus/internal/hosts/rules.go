package hosts

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A rule is a setting of a host that denies tools of an entry, or asks before them.
type rule struct {
	text string // as the user would look for it
	file string

	prefix  string   // what the host puts before the names of the entry's tools
	pattern string   // for those names, with the prefix
	except  []string // the tools that it lets pass, if it is an allow list

	asks  bool   // it lets a call through once the user agrees
	scope string // the project, agent or other condition that it is limited to, or ""
}

func (r rule) String() string { return fmt.Sprintf("the rule %s in %s", r.text, r.file) }

func (r rule) covers(tool string) bool {
	return names.Match(r.pattern, r.prefix+tool) && !slices.Contains(r.except, tool)
}

// coversAll reports whether the rule fits every name that starts with prefix.
func (r rule) coversAll(prefix string) bool {
	stem, open := strings.CutSuffix(r.pattern, "*")
	return open && r.except == nil && strings.HasPrefix(prefix, stem)
}

// isWeakerThan reports whether the rule, on the same tool, would let through a call that another stops.
func (r rule) isWeakerThan(other rule) bool {
	return r.asks && !other.asks || r.scope != "" && r.scope != other.scope
}

// isEnforcedBy reports whether the config hides all that the rule restricts.
func (r rule) isEnforcedBy(s config.Server) bool {
	return !strings.Contains(r.pattern, "*") && !s.Tools.Shows(strings.TrimPrefix(r.pattern, r.prefix))
}

// notInToolName matches what hosts replace with _ when they put an entry's name into a tool's.
var notInToolName = lazy.Regexp(`[^\w-]`)

// toolPrefix returns what the host's rules put before the names of an entry's tools.
func (h *Host) toolPrefix(entry string) string {
	switch h.Name {
	case "gemini":
		return "mcp_" + entry + "_"
	case "opencode":
		return notInToolName().ReplaceAllString(entry, "_") + "_"
	}
	return "mcp__" + notInToolName().ReplaceAllString(entry, "_") + "__"
}

// rulesFor returns the rules on an entry in the user's settings, and in a project's if its folder is given.
// The entry's own tool filters are not among them.
func (h *Host) rulesFor(env Env, project string, e entry) (rules []rule) {
	prefix := h.toolPrefix(e.name)
	switch h.Name {
	case "claude-code":
		rules = h.claudeRules(env, project, e.name)
	case "codex":
		rules = codexRules(e, prefix)
	case "gemini":
		rules = h.geminiRules(env, project, e.name)
	case "opencode":
		rules = h.opencodeRules(env, project)
	}
	for i := range rules {
		rules[i].prefix = prefix
	}
	return slices.DeleteFunc(rules, func(r rule) bool { return !names.MatchesSome(r.pattern, prefix) })
}

// rulesLostByMerging returns the rules on an entry that would miss its tools under the merged entry's names.
func (h *Host) rulesLostByMerging(env Env, project string, e entry) []rule {
	return slices.DeleteFunc(h.rulesFor(env, project, e), func(r rule) bool { return r.coversAll(h.toolPrefix(gatewayName)) })
}

// restrictions returns the rules on an entry together with its own tool filters.
func (h *Host) restrictions(env Env, project string, e entry) []rule {
	rules := h.rulesFor(env, project, e)
	prefix := h.toolPrefix(e.name)
	if key, ok := denyListKeys[h.Name]; ok {
		for _, tool := range texts(rawjson.Get(e.written, key)) {
			rules = append(rules, rule{text: fmt.Sprintf("%s = %q", key, tool), file: e.file, prefix: prefix, pattern: prefix + tool})
		}
	}
	if key, ok := allowListKeys[h.Name]; ok && rawjson.Kind(rawjson.Get(e.written, key)) == '[' {
		rules = append(rules, rule{text: key, file: e.file, prefix: prefix, pattern: prefix + "*", except: texts(rawjson.Get(e.written, key))})
	}
	return rules
}

// unseenRules says where the host may keep rules that [Host.rulesFor] does not find.
func (h *Host) unseenRules() string {
	switch h.Name {
	case "claude-code":
		return "other projects' settings, an administrator's, hooks, agents or command lines"
	case "codex", "gemini", "opencode":
		return "other projects' settings, an administrator's, agents' files or command lines"
	}
	return h.Name + "'s own settings"
}

// claudeRules follows Claude Code, where a rule is mcp__ENTRY or a pattern for mcp__ENTRY__TOOL.
func (h *Host) claudeRules(env Env, project, name string) (rules []rule) {
	paths := env.resolve("$CLAUDE_CONFIG_DIR/settings.json|~/.claude/settings.json")
	if project != "" {
		paths = append(paths, filepath.Join(project, ".claude", "settings.json"), filepath.Join(project, ".claude", "settings.local.json"))
	}
	prefix := h.toolPrefix(name)
	for _, path := range slices.Compact(paths) {
		permissions := rawjson.Get(readSettings(path), "permissions")
		denied := texts(rawjson.Get(permissions, "deny"))
		for _, pattern := range slices.Concat(denied, texts(rawjson.Get(permissions, "ask"))) {
			r := rule{text: pattern, file: path, pattern: pattern, asks: !slices.Contains(denied, pattern)}
			if pattern+"__" == prefix {
				r.pattern = prefix + "*"
			}
			rules = append(rules, r)
		}
	}
	for _, path := range h.Files(env) {
		for folder, settings := range rawjson.Members(rawjson.Get(readSettings(path), "projects")) {
			if slices.Contains(texts(rawjson.Get(settings, "disabledMcpServers")), name) {
				rules = append(rules, rule{text: "disabledMcpServers of " + string(folder), file: path, pattern: prefix + "*", scope: string(folder)})
			}
		}
	}
	return rules
}

// codexRules returns the approval modes of an entry that make Codex ask where it otherwise would not.
func codexRules(e entry, prefix string) (rules []rule) {
	asks := func(mode []byte) bool {
		return mode != nil && !slices.Contains([]string{"auto", "approve"}, rawjson.String(mode))
	}
	if asks(rawjson.Get(e.written, "default_tools_approval_mode")) {
		rules = append(rules, rule{text: "default_tools_approval_mode", file: e.file, pattern: prefix + "*", asks: true})
	}
	for tool, settings := range rawjson.Members(rawjson.Get(e.written, "tools")) {
		if asks(rawjson.Get(settings, "approval_mode")) {
			rules = append(rules, rule{text: "approval_mode of " + string(tool), file: e.file, pattern: prefix + string(tool), asks: true})
		}
	}
	return rules
}

// geminiRules reads tools.exclude in Gemini CLI's settings, and the files of its policy engine.
func (h *Host) geminiRules(env Env, project, name string) (rules []rule) {
	settings := h.Files(env)
	if project != "" {
		settings = append(settings, filepath.Join(project, ".gemini", "settings.json"))
	}
	for _, path := range slices.Compact(settings) {
		for _, pattern := range texts(rawjson.Get(readSettings(path), "tools", "exclude")) {
			r := rule{text: pattern, file: path, pattern: pattern}
			if name == gatewayName && isBareInGemini(pattern) && strings.Contains(pattern, names.Separator) {
				r.pattern = h.toolPrefix(name) + pattern
			}
			rules = append(rules, r)
		}
		folder := filepath.Join(filepath.Dir(path), "policies")
		policies, _ := os.ReadDir(folder)
		for _, policy := range policies {
			path := filepath.Join(folder, policy.Name())
			doc, _ := os.ReadFile(path)
			plain, _ := tomlFormat{}.plain(files.Text(doc)) // Gemini CLI could not read a broken one either.
			for r := range rawjson.Elements(rawjson.Get(plain, "rule")) {
				rules = append(rules, h.geminiPolicyRules(r, path, name)...)
			}
		}
	}
	return rules
}

// isBareInGemini reports whether a name lacks an entry's prefix. In tools.exclude, it then names the tool of any entry, or a built-in one.
func isBareInGemini(tool string) bool { return !strings.HasPrefix(tool, "mcp_") }

// bareExclusions returns the rules in Gemini CLI's tools.exclude that name a tool without its entry.
// Only a server's list of tools tells whether one is about that server.
func (h *Host) bareExclusions(env Env) (rules []rule) {
	if h.Name != "gemini" {
		return nil
	}
	for _, path := range h.Files(env) {
		for _, tool := range texts(rawjson.Get(readSettings(path), "tools", "exclude")) {
			if isBareInGemini(tool) {
				rules = append(rules, rule{text: tool, file: path, pattern: tool})
			}
		}
	}
	return rules
}

// geminiPolicyRules returns what one rule of a policy file says about an entry.
func (h *Host) geminiPolicyRules(policy []byte, path, name string) (rules []rule) {
	decision := rawjson.String(rawjson.Get(policy, "decision"))
	if decision == "allow" {
		return nil
	}
	asks := decision != "deny"
	var scope string
	for _, key := range []string{"modes", "subagent", "argsPattern", "toolAnnotations"} {
		scope += string(rawjson.Get(policy, key))
	}
	prefix := h.toolPrefix(name)
	server := rawjson.String(rawjson.Get(policy, "mcpName"))
	tools := texts(rawjson.Get(policy, "toolName"))
	if tools == nil {
		tools = []string{cmp.Or(rawjson.String(rawjson.Get(policy, "toolName")), "*")}
	}
	for _, tool := range tools {
		switch {
		case server == "":
			rules = append(rules, rule{text: tool, file: path, pattern: tool, asks: asks, scope: scope})
		case server == name, server == "*" && tool != "*":
			rules = append(rules, rule{text: fmt.Sprintf("mcpName = %q", server), file: path, pattern: prefix + strings.TrimPrefix(tool, prefix), asks: asks, scope: scope})
		}
	}
	return rules
}

// opencodeRules reads "tools" and "permission", also those of each agent, whose keys are patterns for ENTRY_TOOL.
func (h *Host) opencodeRules(env Env, project string) (rules []rule) {
	paths := h.Files(env)
	if project != "" {
		paths = append(paths, h.projectPaths(env, project)...)
	}
	for _, path := range paths {
		settings := readSettings(path)
		rules = append(rules, opencodeAgentRules(settings, path, "")...)
		for agent, settings := range rawjson.Members(rawjson.Get(settings, "agent")) {
			rules = append(rules, opencodeAgentRules(settings, path, string(agent))...)
		}
	}
	return rules
}

// opencodeAgentRules returns the rules in the settings of one agent, or in those for all if agent is "".
func opencodeAgentRules(settings []byte, path, agent string) (rules []rule) {
	for _, key := range []string{"tools", "permission"} {
		for pattern, action := range rawjson.Members(rawjson.Get(settings, key)) {
			if rawjson.Kind(action) == 't' || rawjson.String(action) == "allow" {
				continue
			}
			denies := rawjson.Kind(action) == 'f' || rawjson.String(action) == "deny"
			rules = append(rules, rule{text: string(pattern), file: path, pattern: strings.ReplaceAll(string(pattern), "?", "*"), asks: !denies, scope: agent})
		}
	}
	return rules
}

// A VoidedRule is a rule of a host that no longer applies, because an install merged the entry whose tools it names.
type VoidedRule struct {
	Host  string
	Entry string
	Rule  string // the rule and its file, in words
}

// VoidedRules looks in every host's user-level settings, and in a project's if its folder is given.
// It passes over the files that cannot be read, which [Duplicates] reports.
func VoidedRules(env Env, project string, c *config.Config) (voided []VoidedRule) {
	for _, h := range All {
		h.edits(env, "", func(edit *Edit) error {
			if edit.value(gatewayName) == nil {
				return nil
			}
			if _, err := edit.restore(); err != nil {
				return err
			}
			entries, err := edit.entries()
			for _, e := range entries {
				if edit.routeBefore(e.name) != merged {
					continue
				}
				same, _ := e.among(c.Servers)
				server, ok := c.Server(cmp.Or(edit.serverBefore(e.name), same, e.name))
				for _, r := range h.rulesLostByMerging(env, project, e) {
					if ok && !server.Disabled && !r.isEnforcedBy(server) {
						voided = append(voided, VoidedRule{h.Name, e.name, r.String()})
					}
				}
			}
			return err
		})
	}
	return voided
}
