// Package hosts reads and edits the files in which MCP hosts list their servers.
package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/suggest"
)

// An Env is the machine that hosts are looked for on.
type Env struct {
	OS         string // as in GOOS
	Home       string // the user's home folder
	Executable string // this program
	Getenv     func(string) string
	ConfigPath string // for the commands that messages suggest, or "" if they need no --config
}

// command returns a toolbus command for a message to suggest.
func (env Env) command(args string) string { return suggest.Command(args, env.ConfigPath) }

// System returns the Env of this process.
func System() Env {
	home, _ := os.UserHomeDir()
	program, _ := os.Executable()
	// A package manager's link outlives the version that it points to.
	if link, err := exec.LookPath(os.Args[0]); err == nil && sameFile(link, program) {
		program, _ = filepath.Abs(link)
	}
	return Env{OS: runtime.GOOS, Home: home, Executable: program, Getenv: os.Getenv}
}

// sameFile does not count hard links, by which one binary can be several programs.
func sameFile(a, b string) bool {
	a, errA := filepath.EvalSymlinks(a)
	b, errB := filepath.EvalSymlinks(b)
	return errA == nil && errB == nil && a == b
}

// A Host is a program that starts MCP servers.
type Host struct {
	Name string

	// user lists the user-level files by system, where "" stands for any other.
	// Of alternatives, between |, the first whose variable is set counts.
	user      map[string][]string
	project   string
	section   string
	format    format
	variables dialect
	passOn    string // how an entry's env names a variable of the host's, as a format
	typed     bool   // whether a stdio entry says so

	otherProject []string // files that the host reads as well as project; see projectPaths
}

const (
	appSupport = "~/Library/Application Support/"
	appData    = "$APPDATA/%|~/AppData/Roaming/%"
	xdgConfig  = "$XDG_CONFIG_HOME/%|~/.config/%"
	codeium    = "~/.codeium/windsurf/mcp_config.json"
)

func under(folder, name string) string { return strings.ReplaceAll(folder, "%", name) }

// All lists the hosts, in the order in which their servers get their names.
var All = []*Host{{
	Name: "claude-desktop", section: "mcpServers", format: jsonFormat{}, variables: noVariables,
	user: map[string][]string{
		"darwin": {appSupport + "Claude/claude_desktop_config.json"},
		"windows": {under(appData, "Claude/claude_desktop_config.json"),
			"$LOCALAPPDATA/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json"},
		"": {under(xdgConfig, "Claude/claude_desktop_config.json")},
	},
}, {
	Name: "claude-code", section: "mcpServers", format: jsonFormat{}, variables: bracedVariables, passOn: "${%s:-}", typed: true,
	user:    map[string][]string{"": {"$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json"}},
	project: ".mcp.json",
}, {
	Name: "cursor", section: "mcpServers", format: jsonFormat{}, variables: editorVariables, passOn: "${env:%s}", typed: true,
	user:    map[string][]string{"": {"~/.cursor/mcp.json"}},
	project: ".cursor/mcp.json",
}, {
	Name: "vscode", section: "servers", format: jsonFormat{}, variables: editorVariables, passOn: "${env:%s}", typed: true,
	user: map[string][]string{
		"darwin":  {appSupport + "Code/User/mcp.json"},
		"windows": {under(appData, "Code/User/mcp.json")},
		"":        {under(xdgConfig, "Code/User/mcp.json")},
	},
	project: ".vscode/mcp.json",
}, {
	Name: "windsurf", section: "mcpServers", format: jsonFormat{}, variables: editorVariables, passOn: "${env:%s}",
	user: map[string][]string{
		"windows": {under(appData, "devin/mcp_config.json"), codeium},
		"":        {"~/.config/devin/mcp_config.json", codeium},
	},
	project: ".devin/mcp_config.json",
}, {
	Name: "codex", section: "mcp_servers", format: tomlFormat{}, variables: noVariables,
	user:    map[string][]string{"": {"$CODEX_HOME/config.toml|~/.codex/config.toml"}},
	project: ".codex/config.toml",
}, {
	Name: "gemini", section: "mcpServers", format: jsonFormat{}, variables: shellVariables, passOn: "${%s}",
	user:    map[string][]string{"": {"$GEMINI_CLI_HOME/.gemini/settings.json|~/.gemini/settings.json"}},
	project: ".gemini/settings.json",
}, {
	Name: "zed", section: "context_servers", format: jsonFormat{}, variables: noVariables,
	user: map[string][]string{
		"darwin":  {"~/.config/zed/settings.json"},
		"windows": {under(appData, "Zed/settings.json")},
		"":        {under(xdgConfig, "zed/settings.json")},
	},
	project: ".zed/settings.json",
}, {
	Name: "opencode", section: opencodeSection, format: opencodeFormat{}, variables: opencodeVariables, passOn: "{env:%s}",
	user: map[string][]string{"": {
		under(xdgConfig, "opencode/opencode.json"), under(xdgConfig, "opencode/opencode.jsonc"), under(xdgConfig, "opencode/config.json"),
	}},
	project:      "opencode.json",
	otherProject: []string{"opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
}, {
	// These are the files that VS Code calls portable, and shares with Copilot's other programs.
	Name: "copilot", section: "mcpServers", format: jsonFormat{}, variables: bracedVariables, passOn: "${%s:-}", typed: true,
	user:    map[string][]string{"": {"$COPILOT_HOME/mcp-config.json|~/.copilot/mcp-config.json"}},
	project: ".mcp.json",
}}

// Names returns the name of every host.
func Names() (names []string) {
	for _, h := range All {
		names = append(names, h.Name)
	}
	return names
}

// Find returns the host of a name, in any letter case.
func Find(name string) (*Host, error) {
	word := strings.ToLower(name)
	if word == "gemini-cli" {
		word = "gemini"
	}
	if i := slices.Index(Names(), word); i >= 0 {
		return All[i], nil
	}
	hint := ""
	if meant, ok := names.Closest(word, Names()); ok {
		hint = fmt.Sprintf(" (did you mean %s?)", meant)
	}
	return nil, fmt.Errorf("there is no host %q%s; the hosts are %s", name, hint, strings.Join(Names(), ", "))
}

// Files returns the host's user-level files that exist. Failing those, it returns the place for a new one.
func (h *Host) Files(env Env) []string {
	patterns, ok := h.user[env.OS]
	if !ok {
		patterns = h.user[""]
	}
	var paths []string
	for _, pattern := range patterns {
		for _, path := range env.resolve(pattern) {
			// After a host has moved its file, one of its paths may be a link to the other.
			if !slices.ContainsFunc(paths, func(other string) bool { return sameFile(path, other) }) {
				paths = append(paths, path)
			}
		}
	}
	if found := slices.DeleteFunc(slices.Clone(paths), missing); len(found) > 0 {
		return found
	}
	if i := slices.IndexFunc(paths, func(path string) bool { return !missing(filepath.Dir(path)) }); i >= 0 {
		return paths[i : i+1]
	}
	return paths[:min(1, len(paths))]
}

// projectPaths returns the host's files in a project's folder that exist. Failing those,
// it returns the place for a new one, or nothing if the host has no project files.
func (h *Host) projectPaths(env Env, folder string) []string {
	// In the home folder, the place of a project's file may be that of the user's.
	usual := filepath.Join(folder, h.project)
	isUsers := func(path string) bool { return path == usual || sameFile(path, usual) }
	if h.project == "" || slices.ContainsFunc(h.Files(env), isUsers) {
		return nil
	}
	paths := []string{usual}
	for _, name := range h.otherProject {
		paths = append(paths, filepath.Join(folder, name))
	}
	if found := slices.DeleteFunc(slices.Clone(paths), missing); len(found) > 0 {
		return found
	}
	return paths[:1]
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return os.IsNotExist(err)
}

func (env Env) resolve(pattern string) (paths []string) {
	for alternative := range strings.SplitSeq(pattern, "|") {
		first, rest, _ := strings.Cut(alternative, "/")
		root := env.Home
		if first != "~" {
			root = env.Getenv(first[1:])
		}
		if root == "" {
			continue
		}
		before, after, wild := strings.Cut(rest, "*")
		if !wild {
			return []string{filepath.Join(root, rest)}
		}
		dir, prefix := filepath.Split(filepath.Join(root, before))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), prefix) {
				paths = append(paths, filepath.Join(dir, entry.Name(), after))
			}
		}
	}
	return paths
}
