package hosts

import (
	"fmt"
	"slices"
)

// renewSingles brings up to date the entries that each serve one server which the host never had.
func (i *installer) renewSingles() error {
	for _, e := range i.own {
		name := e.proxied()
		at := slices.IndexFunc(i.servers, func(s entry) bool { return s.name == name && !s.spec.Disabled })
		if at < 0 {
			continue
		}
		var err error
		switch isOurs := i.wrote(e) || name == i.Server && e.name == name && !e.inherits(); {
		case isOurs && slices.Contains(i.Wrapped, name):
			err = i.unregister(e.name)
		case isOurs:
			err = i.registerSingle(e.name, i.servers[at])
		}
		if err != nil {
			return err
		}
		i.reached = append(i.reached, name)
	}
	return nil
}

// registerAsked gives the one server that was asked for an entry, if it has none.
func (i *installer) registerAsked() error {
	if i.Server == "" || slices.Contains(i.reached, i.Server) || i.isMerged(i.Server) {
		return nil
	}
	name := i.Server
	if i.value(name) != nil {
		name = gatewayName + "-" + name
	}
	if i.value(name) != nil {
		return errNameTaken(name)
	}
	server := i.servers[slices.IndexFunc(i.servers, func(s entry) bool { return s.name == i.Server })]
	if r, ok := i.ruleLostByWrapping(entry{name: name}, server); ok {
		return fmt.Errorf("%s would not apply to an entry named %s; remove it, or %s", r, name, repeatTheRule)
	}
	i.reached = append(i.reached, i.Server)
	return i.registerSingle(name, server)
}

func errNameTaken(name string) error {
	return fmt.Errorf("another server is already named %s; rename it", name)
}

func (i *installer) registerSingle(name string, server entry) error {
	if err := i.checkStarts(name); err != nil {
		return err
	}
	i.Unwrapped = append(i.Unwrapped, server.name)
	value := i.launching(i.value(name), "proxy", server.name)
	value = i.withVariables(name, value, nil, server)
	return i.register(name, i.withPath(value, server).JSON())
}

// checkStarts fails if the host's settings would stop a new entry from starting.
func (i *installer) checkStarts(name string) error {
	if i.host.Name == "gemini" && geminiSwitches([]string{i.file.Path}, nil)(name) {
		return fmt.Errorf("%q would not be started by Gemini CLI; add it to mcp.allowed, take it out of mcp.excluded, or run `gemini mcp enable %[1]s`, and install again", name)
	}
	return nil
}

// register writes an entry that is Toolbus's own.
func (i *installer) register(name string, value []byte) error {
	old := i.value(name)
	if sameJSON(value, old) {
		i.say("%s is already registered", name)
		return nil
	}
	if !slices.Contains(i.record.Added, name) {
		i.record.Added = append(i.record.Added, name)
		if old != nil { // It was written by hand, and comes back with uninstall.
			if err := i.take(name, ""); err != nil {
				return err
			}
		}
	}
	i.say("registered %s", name)
	return i.update(name, i.spell(name, value), nil)
}

// unregister takes out an entry of Toolbus's that would reach servers a second time.
func (i *installer) unregister(name string) error {
	if i.valueIn(i.file.Content, name) != nil {
		i.say("took out %s, which has no server left to serve", name)
	}
	at := slices.Index(i.record.Added, name)
	if at < 0 {
		return i.take(name, "")
	}
	i.record.Added = slices.Delete(i.record.Added, at, at+1)
	_, err := i.remove(name)
	return err
}

// wrote reports whether an entry is one that install added, perhaps with a binary of another name.
func (e *Edit) wrote(found entry) bool {
	return slices.Contains(e.record.Added, found.name) && (found.self || slices.Contains(found.spec.Args, "--config"))
}
