package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A route is how a host reaches a server that it had an entry for.
type route int

const (
	direct route = iota
	wrapped
	merged
)

// A placement is what becomes of one of the host's own entries.
type placement struct {
	entry  entry
	server entry // the config's
	route  route
	reason string // why the route is not the one that was asked for
	isHeld bool   // it stays merged, whatever becomes of other entries for the server
}

// place chooses a route for each entry that the config has too, or had at an earlier install.
func (i *installer) place() (placements []placement) {
	for _, e := range i.own {
		if e.self {
			continue
		}
		server, ok := i.serverFor(e)
		switch was := i.routeBefore(e.name); {
		case was != direct && (!ok || server.spec.Disabled):
			placements = append(placements, i.keptOff(e, server, ok))
		case ok:
			placements = append(placements, i.placed(e, server))
		case i.Server == "" && e.unusable == "":
			i.sayDirect(e.name, e.name, "the config lacks it; `"+i.suggestion("import")+"` adds it")
		}
	}
	for n, p := range placements {
		staysApart := func(other placement) bool { return other.server.name == p.server.name && other.route != merged }
		if p.route == merged && !p.isHeld && slices.ContainsFunc(placements, staysApart) {
			placements[n].route = wrapped
			placements[n].reason = "another entry for the same server cannot be merged"
		}
	}
	return placements
}

// keptOff leaves with Toolbus an entry whose server was disabled or removed.
// If it were put back, the host would start that server again, and without guards.
func (i *installer) keptOff(e, server entry, isConfigured bool) placement {
	reason := "it is disabled in the config"
	if !isConfigured {
		server = entry{name: cmp.Or(i.serverBefore(e.name), e.name), spec: spec{Disabled: true}}
		reason = fmt.Sprintf("the config no longer has it; `toolbus uninstall %s%s` gives the host its own entries back", i.host.Name, projectFlag(i.project))
	}
	return placement{entry: e, server: server, route: i.routeBefore(e.name), reason: reason, isHeld: true}
}

// placed gives an entry its route, unless leaving the merged entry would void a rule.
func (i *installer) placed(e, server entry) placement {
	p := placement{entry: e, server: server}
	p.route, p.reason = i.routeFor(e, server)
	if p.route != merged && i.routeBefore(e.name) == merged {
		if r, ok := i.ruleLostByWrapping(e, server); ok {
			p.route = merged
			p.reason = r.String() + " needs its merged names; " + repeatTheRule
			p.isHeld = true
		}
	}
	return p
}

const repeatTheRule = "add the same rule for the tools' own names, and install again"

// suggestion returns a command that works on the same host, files and config.
func (i *installer) suggestion(command string) string {
	return i.env.command(command + " " + i.host.Name + projectFlag(i.project))
}

// sayDirect tells why the host starts the entry of a name by itself. The report calls the entry by label.
func (i *installer) sayDirect(name, label, reason string) {
	if i.routeBefore(name) == direct {
		i.say("left %s as it is: %s", label, reason)
	} else {
		i.say("put back %s, which no longer runs through Toolbus: %s", label, reason)
	}
}

// projectFlag returns what a suggested command needs to work on the same files.
func projectFlag(project string) string {
	if project == "" {
		return ""
	}
	return " --project"
}

// serverFor returns the configured server that an entry of the host stands for.
func (i *installer) serverFor(e entry) (server entry, ok bool) {
	was := i.routeBefore(e.name)
	// An OpenAPI entry has neither a command nor a URL, like a host's entry that an extension provides.
	sameSettings := func(s entry) bool { return s.spec.Command+s.spec.URL != "" && s.spec.same(i.env, e.spec) }
	sameTarget := func(s entry) bool { return s.spec.expanded(i.env).sameTarget(e.spec.expanded(i.env)) }
	for _, matches := range []func(entry) bool{
		func(s entry) bool { return was != direct && s.name == i.serverBefore(e.name) },
		func(s entry) bool { return s.name == e.name && sameSettings(s) },
		func(s entry) bool { return !s.spec.Disabled && sameSettings(s) },
		sameSettings,
		// With other settings, one command or URL under another name is another server: it may reach another account.
		// So is a project's, which must not get the keys of the user's server.
		func(s entry) bool {
			return s.name == e.name && (was == merged || i.project == "" && s.spec.Dir == e.spec.Dir && sameTarget(s))
		},
	} {
		if at := slices.IndexFunc(i.servers, matches); at >= 0 {
			return i.servers[at], true
		}
	}
	return entry{}, false
}

func (i *installer) routeFor(e, server entry) (_ route, reason string) {
	was := i.routeBefore(e.name)
	switch {
	case len(e.limits) > 0: // Release 0.1.0 merged some of these.
		return direct, "Toolbus has nothing in place of " + strings.Join(e.limits, " and ")
	case server.spec.Disabled:
		return direct, "it is disabled in the config"
	case i.Keep, i.Server != "" && i.Server != server.name:
		return was, ""
	}
	// What Toolbus already serves follows the config, whatever the host's entry once said.
	if was == direct {
		if reason := i.whyNotWrap(e, server); reason != "" {
			return direct, reason
		}
	}
	if i.Merge {
		if reason = i.whyNotMerge(e, server); reason == "" {
			return merged, ""
		}
	}
	return wrapped, reason
}

// routeBefore goes by the file as well as the record: the user may have written an entry anew since.
func (e *Edit) routeBefore(name string) route {
	switch {
	case e.wasWrapped[name] != "":
		return wrapped
	case !e.isUnchanged(name) && slices.ContainsFunc(e.earlier.Taken, func(t takenEntry) bool { return t.Name == name }):
		return merged
	}
	return direct
}

// serverBefore returns the configured server that took an entry's place, or "" if that is not known.
func (e *Edit) serverBefore(name string) string {
	if server := e.wasWrapped[name]; server != "" {
		return server
	}
	if at := slices.IndexFunc(e.earlier.Taken, func(t takenEntry) bool { return t.Name == name }); at >= 0 {
		return e.earlier.Taken[at].Server
	}
	return ""
}

// whyNotWrap says why an entry would not work as before behind `toolbus proxy`, or "" if it would.
func (i *installer) whyNotWrap(e, server entry) string {
	loaded, _ := i.Config.Server(server.name)
	switch {
	case e.unusable != "":
		return e.unusable
	case e.spec.URL != "" && !server.spec.same(i.env, e.spec):
		return "its settings differ from the config's"
	case len(variablesIn(server.written)) > 0 && !i.host.passesVariables():
		return "in the config it needs variables, which " + i.host.Name + " cannot pass on"
	case loaded.Problem != nil && len(e.supplied) == 0: // The host supplies inputs only when it starts the entry.
		return "Toolbus cannot start it yet; `" + i.env.command("doctor") + "` says why"
	}
	return ""
}
