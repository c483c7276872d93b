package server

import (
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server/internal/uri"
)

// RemoveTools removes tools by name, with their aliases, tells the clients that listen, and returns
// how many there were. Calls in flight run on.
func (s *Server) RemoveTools(names ...string) int {
	return s.edit(func() []identity { return drop(&s.declared.tools, "tool", setOf(names)) })
}

// RemovePrompts is like [Server.RemoveTools].
func (s *Server) RemovePrompts(names ...string) int {
	return s.edit(func() []identity { return drop(&s.declared.prompts, "prompt", setOf(names)) })
}

// RemoveResources is like [Server.RemoveTools]. A template is named as it was declared.
func (s *Server) RemoveResources(urisOrTemplates ...string) int {
	written, keys := setOf(urisOrTemplates), map[string]bool{}
	for name := range written {
		keys[uri.Normalize(name)] = true
	}
	return s.edit(func() []identity {
		for _, r := range s.declared.templates {
			keys[r.key()] = written[r.spec.URI]
		}
		return append(drop(&s.declared.resources, "resource", keys), drop(&s.declared.templates, "resource", keys)...)
	})
}

// edit runs a removal under the lock, and announces it.
func (s *Server) edit(remove func() []identity) int {
	s.mu.Lock()
	removed := remove()
	s.release(removed...)
	s.dropUnusedPages()
	subjects := s.changed(removed)
	s.mu.Unlock()
	s.announce(subjects...)
	return len(removed)
}

// release frees the names of features, and their aliases. It needs s.mu held.
func (s *Server) release(features ...identity) {
	gone := make(map[identity]bool, len(features))
	for _, id := range features {
		gone[id] = true
	}
	maps.DeleteFunc(s.taken, func(id identity, owner string) bool { return gone[identity{id.kind, owner}] })
}

// drop replaces *items with a copy that lacks those with the keys, since catalogs share the old one.
func drop[T item](items *[]T, kind string, keys map[string]bool) (dropped []identity) {
	*items = slices.DeleteFunc(slices.Clone(*items), func(item T) bool {
		if keys[item.key()] {
			dropped = append(dropped, identity{kind, item.key()})
		}
		return keys[item.key()]
	})
	return dropped
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// changed notes that features have come or gone. It needs s.mu held, and
// returns the subjects to announce after that, since a Bus may be slow.
func (s *Server) changed(features []identity) (subjects []string) {
	if len(features) == 0 || !s.serving {
		return nil
	}
	s.current.Store(nil)
	for _, id := range features {
		switch id.kind {
		case "tool":
			subjects = append(subjects, mcp.NotifyToolsChanged)
		case "prompt":
			subjects = append(subjects, mcp.NotifyPromptsChanged)
		case "page":
			subjects = append(subjects, resourceSubject(id.key))
		case "resource":
			subjects = append(subjects, mcp.NotifyResourcesChanged, resourceSubject(id.key))
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}
