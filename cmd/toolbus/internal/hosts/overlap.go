package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// resembles reports whether a configured server probably has the tools of a host's entry, if in another version
// or for another account: it has the entry's name, the one that import makes of that, or its command line or URL.
func (e entry) resembles(env Env, server entry) bool {
	isRenamed := func(h *Host) bool { return strings.EqualFold(server.name, e.name+"-"+h.Name) }
	return strings.EqualFold(server.name, e.name) || slices.ContainsFunc(All, isRenamed) ||
		server.spec.expanded(env).sameTarget(e.spec.expanded(env))
}

// whyNotServe says how the merged entry would take a server past the host's own entries or rules, or "" if it would not.
func (i *installer) whyNotServe(server entry) string {
	if stale := i.staleRule(server.name); stale != "" {
		return stale + ", and install again"
	}
	if i.isMerged(server.name) {
		return "" // Its own entry was found fit to merge.
	}
	isInTheWay := func(e entry) bool {
		if e.self || !e.resembles(i.env, server) {
			return false
		}
		isRestricted := e.spec.Disabled || len(e.filters) > 0 || len(i.host.rulesLostByMerging(i.env, "", e)) > 0
		return isRestricted || e.name == server.name
	}
	others := slices.Concat(i.own, i.beside)
	at := slices.IndexFunc(others, isInTheWay)
	if at < 0 {
		others = i.inProjects
		at = slices.IndexFunc(others, func(e entry) bool { return e.resembles(i.env, server) })
	}
	if at < 0 {
		return ""
	}
	return fmt.Sprintf("it looks like the entry %s in %s, whose rules would not apply to it; to add it anyway, run: %s",
		others[at].name, others[at].file, i.env.command("install "+i.host.Name+" "+safetext.ShellWord(server.name)))
}

// projectEntries returns the entries of a project, if its folder is given, and of those that the host
// or an install has on record. One that is wrapped has the settings of its configured server.
func (h *Host) projectEntries(env Env, project string, servers []entry) (entries []entry) {
	folders := slices.Concat(h.listedProjects(env), recordedProjects(h))
	if project != "" {
		folders = append(folders, project)
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		found, _ := h.read(env, folder) // The host gets nothing from a broken file either.
		entries = append(entries, found...)
	}
	return asConfigured(entries, servers)
}

// asConfigured gives each entry that runs `toolbus proxy` the settings of its server, and drops Toolbus's other entries.
func asConfigured(entries, servers []entry) (found []entry) {
	for _, e := range entries {
		if at := slices.IndexFunc(servers, func(s entry) bool { return s.name == e.proxied() }); at >= 0 {
			e.spec = servers[at].spec
		} else if e.self {
			continue
		}
		found = append(found, e)
	}
	return found
}

// listedProjects returns the projects with servers of their own that Claude Code or Codex lists in its user-level file.
func (h *Host) listedProjects(env Env) (folders []string) {
	for _, path := range h.Files(env) {
		doc, _ := os.ReadFile(path)
		plain, _ := h.format.plain(files.Text(doc))
		for name, settings := range rawjson.Members(rawjson.Get(plain, "projects")) {
			folder := filepath.FromSlash(string(name))
			servers := rawjson.Get(settings, h.section)
			if servers != nil && !sameJSON(servers, []byte("{}")) || !missing(filepath.Join(folder, h.project)) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// ReachedTwice returns the servers that a host's merged entry serves although the host has an entry for them,
// at user level, in a project that it has on record, or in a project whose folder is given.
func ReachedTwice(env Env, project string, c *config.Config) (found []Duplicate) {
	file, err := fileedit.Open(c.Path)
	if err != nil {
		return nil
	}
	servers, _ := configured(env, file) // c was read from it.
	for _, h := range All {
		found = append(found, h.reachedTwice(env, project, servers)...)
	}
	return found
}

func (h *Host) reachedTwice(env Env, project string, servers []entry) (found []Duplicate) {
	own, _ := h.read(env, "") // Duplicates reports a file that cannot be read.
	gateway, ok := mergedEntry(own)
	if !ok {
		return nil
	}
	own = asConfigured(own, servers)
	inProjects := h.projectEntries(env, project, servers)
	cure := "install " + h.Name
	for _, s := range servers {
		if s.spec.Disabled || s.needsHost != "" || gateway.leavesOut(s.name) {
			continue
		}
		if at := slices.IndexFunc(own, func(e entry) bool { return s.spec.same(env, e.spec) }); at >= 0 {
			found = append(found, Duplicate{Host: h.Name, Path: own[at].file, Name: own[at].name, Server: s.name, Cure: cure})
		} else if at := slices.IndexFunc(inProjects, func(e entry) bool { return e.resembles(env, s) }); at >= 0 {
			found = append(found, Duplicate{Host: h.Name, Path: inProjects[at].file, Name: inProjects[at].name, Server: s.name, Cure: cure, ProjectCure: cure + " --project"})
		}
	}
	return found
}

// leavesOut reports whether the merged entry runs --without a server.
func (e entry) leavesOut(server string) bool {
	for at, arg := range e.spec.Args {
		if at > 0 && e.spec.Args[at-1] == "--without" && arg == server {
			return true
		}
	}
	return false
}

// OnlyWrapped returns the servers that have an entry of their own in some host, and that no host's merged entry serves.
func OnlyWrapped(env Env, project string) (servers []string) {
	var merged []entry
	for _, h := range All {
		entries, _ := h.read(env, project) // Duplicates reports a file that cannot be read.
		for _, e := range entries {
			if server := e.proxied(); server != "" {
				servers = append(servers, server)
			}
		}
		if gateway, ok := mergedEntry(entries); ok {
			merged = append(merged, gateway)
		}
	}
	return slices.DeleteFunc(servers, func(server string) bool {
		return slices.ContainsFunc(merged, func(gateway entry) bool { return !gateway.leavesOut(server) })
	})
}
