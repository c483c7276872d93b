package hosts

import (
	"errors"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

const gatewayName = "toolbus"

// An Install says how a host is to reach the configured servers.
//
// By default each of the host's entries is wrapped: it keeps its name and settings, and runs `toolbus proxy`.
// The servers that the host lacks come through one merged entry, which runs `toolbus serve`.
type Install struct {
	Config  *config.Config // with an absolute Path
	Server  string         // the one configured server to install, or "" for all
	Project string         // the folder whose own entries to wrap, or "" for the user-level ones
	Merge   bool           // move the host's entries into the merged one, where that loses no denial
	Profile string         // of the merged entry
	Keep    bool           // leave the host's own entries as they are

	// Tools returns a server's own names for its tools, or nil if it cannot tell. It is asked
	// only about a server whose tools a rule of the host may cover. It may be nil.
	Tools func(server string) []string
}

// temporaryBinary matches where `go run` puts programs: its work folder, and the build cache.
var temporaryBinary = lazy.Regexp(`[\\/](go-build\d*|[0-9a-f]{64}-d)[\\/]`)

// PlanInstall returns an edit for each of the host's user-level files, or of its files in a project.
func (h *Host) PlanInstall(env Env, in Install) ([]*Edit, error) {
	if env.Executable == "" || temporaryBinary().MatchString(env.Executable) {
		return nil, errors.New("this toolbus is a temporary file, as `go run` makes, and a host could not start it later; run `go install ./cmd/toolbus`, and use that one")
	}
	file, err := fileedit.Open(in.Config.Path)
	if err != nil {
		return nil, err
	}
	servers, err := configured(env, file)
	if err != nil {
		return nil, err
	}
	var inProjects []entry
	if in.Project == "" {
		inProjects = h.projectEntries(env, "", servers)
	}
	var installers []*installer
	edits, err := h.edits(env, in.Project, func(e *Edit) error {
		i := &installer{Edit: e, Install: in, configText: file.Content, servers: servers, inProjects: inProjects}
		installers = append(installers, i)
		return i.planOwnEntries()
	})
	if err != nil {
		return nil, err
	}
	if in.Project == "" { // The other servers are the user's, and come through the user's files.
		for _, i := range h.joined(installers) {
			if err := errors.Join(i.registerAsked(), i.registerMerged()); err != nil {
				return nil, errLeftAlone(i.Path, err)
			}
		}
	}
	for _, i := range installers {
		i.finish()
	}
	return edits, nil
}

// joined returns the installers whose files need the servers that the host lacks. Other hosts
// read one of their files, but opencode reads them all, so there one file speaks for the rest.
func (h *Host) joined(installers []*installer) []*installer {
	if h.Name != "opencode" {
		return installers
	}
	lead := installers[max(0, slices.IndexFunc(installers, func(i *installer) bool { return i.value(gatewayName) != nil }))]
	for _, i := range installers {
		if i != lead {
			lead.reached = append(lead.reached, i.reached...)
			lead.beside = append(lead.beside, i.own...)
		}
	}
	return []*installer{lead}
}

// An installer plans the edit of one file.
type installer struct {
	*Edit
	Install
	configText []byte
	servers    []entry // the config's, disabled ones too
	own        []entry // the file's, once earlier wrapping and merging are undone
	beside     []entry // those of other user-level files that the host reads as well
	inProjects []entry // those of the projects that the host is known to have

	reached []string // the servers that have an entry of their own, and so stay out of the merged one
	denied  []string // the tools that merged entries denied, under their merged names
}

// planOwnEntries first undoes what earlier installs did to the host's own entries, so that every install starts from the same place.
func (i *installer) planOwnEntries() (err error) {
	if _, err := i.restore(); err != nil {
		return err
	}
	if i.own, err = i.entries(); err != nil {
		return err
	}
	for _, p := range i.place() {
		if err := i.follow(p); err != nil {
			return err
		}
	}
	return i.renewSingles()
}

func (i *installer) finish() {
	if i.host.meanTheSame(i.content, i.file.Content) {
		i.content = i.file.Content
	}
	if i.isShared() && i.Changes() {
		i.say("wrapped entries work only with your Toolbus config; if others use this file, do not commit the change")
	}
	if i.project != "" && len(i.host.reachedTwice(i.env, i.project, i.servers)) > 0 {
		i.say("the entry %s serves some of these servers too; to leave them out of it, run: %s", gatewayName, i.env.command("install "+i.host.Name))
	}
	if i.Report == nil {
		i.say("it has no entry to wrap")
	}
	i.record.Project = i.project
	i.record.Created = i.record.Created || !i.file.Exists
	i.record.Edits = append(i.record.Edits, spliceOf(i.file.Raw, i.raw()))
}

// follow changes the file as p says.
func (i *installer) follow(p placement) error {
	name := p.entry.name
	if p.server.name != name {
		name += " (" + p.server.name + " in the config)"
	}
	if p.route != merged {
		i.reached = append(i.reached, p.server.name)
	}
	switch p.route {
	case merged:
		switch {
		case p.server.spec.Disabled:
			i.say("%s stays off: %s", name, p.reason)
		case p.isHeld && p.server.needsHost != "":
			i.say("%s stays off: %s, but %s", name, p.server.needsHost, p.reason)
		case p.isHeld:
			i.say("left %s merged: %s", name, p.reason)
		case i.routeBefore(p.entry.name) != merged:
			i.say("moved %s into the entry %s", name, gatewayName)
		}
		i.carryDenials(p.entry, p.server)
		return i.take(p.entry.name, p.server.name)
	case wrapped:
		if err := i.wrap(p.entry, p.server); err != nil {
			return err
		}
		switch {
		case p.server.spec.Disabled:
			i.say("%s stays off: %s", name, p.reason)
		case p.reason != "":
			i.say("wrapped %s and did not merge it: %s", name, p.reason)
		case i.isUnchanged(p.entry.name):
			i.say("%s is already wrapped", name)
		default:
			i.say("wrapped %s", name)
		}
		if overridden := i.overriddenVariables(p.entry, p.server); overridden != nil {
			i.say("%s has other values than the config for %s, and the server gets the entry's", p.entry.name, strings.Join(overridden, ", "))
		}
	case direct:
		if p.reason != "" {
			i.sayDirect(p.entry.name, name, p.reason)
		}
	}
	return nil
}

// take moves an entry from the file to the record.
func (e *Edit) take(name, server string) error {
	text, err := e.remove(name)
	if taken := (takenEntry{Name: name, Server: server, Text: string(text)}); !slices.Contains(e.record.Taken, taken) {
		e.record.Taken = append(e.record.Taken, taken)
	}
	return err
}
