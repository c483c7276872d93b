package hosts

import (
	"path/filepath"
	"slices"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/jsonedit"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// projectEdits returns an unopened edit for each place in which the host has entries for a project.
func (h *Host) projectEdits(env Env, project string) (edits []*Edit) {
	for _, path := range slices.DeleteFunc(h.projectPaths(env, project), missing) {
		edits = append(edits, &Edit{Path: path, host: h, env: env, project: project})
	}
	if h.Name != "claude-code" {
		return edits
	}
	local := *h
	local.format = localFormat{project: filepath.ToSlash(project)}
	for _, path := range h.Files(env) {
		if len(mcp.Split(rawjson.Get(readSettings(path), "projects", filepath.ToSlash(project), h.section))) > 0 {
			edits = append(edits, &Edit{Path: path, host: &local, env: env, project: project})
		}
	}
	return edits
}

// isShared reports whether the file lies in a project, where it may be committed.
// Such a file gets no path of this machine that it can do without.
func (e *Edit) isShared() bool {
	_, isLocal := e.host.format.(localFormat)
	return e.project != "" && !isLocal
}

// localFormat is the part of Claude Code's user-level file that holds the user's own settings for one project.
type localFormat struct {
	jsonFormat
	project string
}

func (f localFormat) plain(doc []byte) ([]byte, error) {
	plain, err := f.jsonFormat.plain(doc)
	return rawjson.Get(plain, "projects", f.project), err
}

func (f localFormat) set(doc []byte, section, name string, text []byte) ([]byte, error) {
	return jsonedit.Set(doc, []string{"projects", f.project, section, name}, text)
}

func (f localFormat) remove(doc []byte, section, name string) (edited, text []byte, err error) {
	return jsonedit.Delete(doc, []string{"projects", f.project, section, name})
}

func (f localFormat) update(doc []byte, section, name string, text, earlier []byte) ([]byte, error) {
	return jsonedit.Update(doc, []string{"projects", f.project, section, name}, text, earlier)
}
