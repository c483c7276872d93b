package schema

import (
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// These bound the search for near misses, which are only advice.
const (
	maxNearMisses     = 5
	maxExtrasCompared = 100
	maxNearMissDepth  = 8
)

// AllowingExtra returns t with structs that skip the names they do not know, and an input schema that says so.
func (s *Set) AllowingExtra(t *Type) *Type {
	open := *t
	open.allowsExtra = true
	known, _ := s.compiled.LoadOrStore(t, &open)
	return known.(*Type)
}

// NearMisses returns a line for each unknown name in data that looks like a slip for a field that data lacks.
func (t *Type) NearMisses(data []byte) []string {
	var search nearMissSearch
	search.value(t.root, data, 0)
	lines := make([]string, len(search.found))
	for i, m := range search.found {
		lines[i] = m.String()
	}
	return lines
}

type nearMissSearch struct {
	found    Mistakes
	compared int
}

func (s *nearMissSearch) done() bool {
	return len(s.found) == maxNearMisses || s.compared == maxExtrasCompared
}

func (s *nearMissSearch) value(n *node, data []byte, depth int) {
	if depth > maxNearMissDepth || s.done() {
		return
	}
	switch n.in {
	case asList:
		i := 0
		for item := range rawjson.Elements(data) {
			before := len(s.found)
			s.value(n.elem, item, depth+1)
			if len(s.found) > before {
				s.found[before:].within(indexStep(i))
			}
			i++
		}
	case asMap, asStruct:
		for name, value := range rawjson.Members(data) {
			before := len(s.found)
			if n.in == asMap {
				s.value(n.elem, value, depth+1)
			} else if i, known := n.byName[string(name)]; known {
				s.value(&n.fields[i].node, value, depth+1)
			} else if !s.done() {
				s.compare(n, string(name), data)
			}
			if len(s.found) > before {
				s.found[before:].within(NameStep(string(name)))
			}
		}
	}
}

// compare looks for the field that an unknown name in an object was meant for.
func (s *nearMissSearch) compare(n *node, name string, object []byte) {
	s.compared++
	known := make([]string, len(n.fields))
	for i, f := range n.fields {
		known[i] = f.name
	}
	// Closest also offers a name that merely starts or ends the same, as honest extras often do.
	meant, ok := names.Closest(name, known)
	if ok && names.Slips(name, meant) <= 2 && rawjson.Get(object, meant) == nil {
		s.found = append(s.found, Mistake{Problem: fmt.Sprintf("was taken as an extra argument; did you mean %q?", meant)})
	}
}
