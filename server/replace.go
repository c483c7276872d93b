package server

import "slices"

// Replace is like [Server.Add], but each feature takes the place of the one that has its name or URI, if there is one.
// A tool with a new name takes the place of the tool that one of its aliases names, which is how to rename a tool.
//
// Each request finds either the old features or the new ones, and clients that listen are told once.
// Calls in flight run on. A feature with mistakes replaces nothing.
func (s *Server) Replace(features ...Feature) error {
	subjects, mistakes := s.add(features, true)
	s.announce(subjects...)
	return listMistakes(mistakes)
}

// predecessor returns the key of the feature that d would replace, or "". It needs s.mu held.
func (s *Server) predecessor(d declaration) string {
	for _, key := range d.keys() {
		if s.taken[identity{d.kind, key}] == key {
			return key
		}
	}
	return ""
}

// replace puts a feature where the one with the key old stands, so that lists keep their order. It needs s.mu held.
func (s *Server) replace(old string, d declaration) {
	s.release(identity{d.kind, old})
	var fresh declared
	d.add(&fresh)
	swap(&s.declared.tools, old, fresh.tools)
	swap(&s.declared.prompts, old, fresh.prompts)
	swap(&s.declared.resources, old, fresh.resources)
	swap(&s.declared.templates, old, fresh.templates)
}

// swap replaces *items with a copy that has fresh in place of the item with the key old, since catalogs share the array.
func swap[T item](items *[]T, old string, fresh []T) {
	if len(fresh) == 0 {
		return
	}
	at := slices.IndexFunc(*items, func(item T) bool { return item.key() == old })
	if at < 0 { // It had mistakes, and only held its name.
		*items = append(*items, fresh...)
		return
	}
	*items = slices.Concat((*items)[:at], fresh, (*items)[at+1:])
}
