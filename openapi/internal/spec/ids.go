package spec

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// withoutIDs rewrites the references that depend on a schema's $id or the document's $self as pointers from
// the top of the file, so that they need no base.
func withoutIDs(data []byte, maxBytes int) (rewritten []byte, fits bool) {
	if !bytes.Contains(data, []byte(`$id"`)) && !bytes.Contains(data, []byte(`$self"`)) {
		return data, true
	}
	x := idIndex{resources: map[string]*resource{}, scopes: map[*byte]*resource{}}
	x.walk(data, nil, &resource{id: &url.URL{Path: "/"}})
	if len(x.resources) == 0 {
		return data, true
	}
	return replaceRefs(data, maxBytes, func(quoted []byte) string {
		return x.pointer(rawjson.String(quoted), x.scopes[&quoted[0]])
	})
}

// A resource is a part of a file that has an identifier of its own.
type resource struct {
	id      *url.URL
	pointer string
	index   *jsonref.Document
}

type idIndex struct {
	resources map[string]*resource // by identifier
	scopes    map[*byte]*resource  // by the first byte of a reference in it
}

// maxIDBytes bounds an identifier and its pointer, which every reference to it repeats.
const maxIDBytes = 512

func (x *idIndex) walk(value []byte, tokens []string, scope *resource) {
	if !bytes.Contains(value, []byte("$")) {
		return
	}
	members := objectOf(value)
	id := members.text("$id")
	if len(tokens) == 0 && id == "" {
		id = members.text("$self")
	}
	if location, _, _ := strings.Cut(id, "#"); location != "" {
		if absolute, err := scope.id.Parse(location); err == nil && len(absolute.String()) <= maxIDBytes {
			if pointer, ok := pointerTo(tokens); ok {
				scope = &resource{absolute, pointer, jsonref.New(value)}
				x.resources[absolute.String()] = scope
			}
		}
	}
	for _, m := range members {
		if string(m.name) == "$ref" {
			x.scopes[&m.value[0]] = scope
		}
		x.walk(m.value, append(tokens, string(m.name)), scope)
	}
	i := 0
	for element := range rawjson.Elements(value) {
		x.walk(element, append(tokens, strconv.Itoa(i)), scope)
		i++
	}
}

func pointerTo(tokens []string) (pointer string, ok bool) {
	for _, token := range tokens {
		if len(pointer)+len(token) > maxIDBytes {
			return "", false
		}
		pointer += "/" + url.PathEscape(jsonref.Escape(token))
	}
	return pointer, true
}

// pointer returns a reference as a pointer if it leads into a resource, and otherwise as it is.
func (x *idIndex) pointer(ref string, scope *resource) string {
	if scope == nil {
		return ref
	}
	location, fragment, _ := strings.Cut(ref, "#")
	absolute, err := scope.id.Parse(location)
	if err != nil {
		return ref
	}
	switch target := x.resources[absolute.String()]; {
	case target == nil:
		return ref
	case fragment != "" && fragment[0] != '/': // an anchor
		return "#" + fragment
	case location == "" && target.index.Resolve(ref, nil).Value == nil:
		return ref // Generators put an $id on a schema whose references still start from the top.
	default:
		return "#" + target.pointer + fragment
	}
}
