package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// DecodeStrings is Decode for prompt arguments and URI template variables,
// which are all text. A list takes several values, or one JSON array. Any other
// field joins several with commas, where a template will have split them. An
// empty value for an optional field is absent, as from a form left blank.
func (t *Type) DecodeStrings(values map[string][]string, dst any) error {
	root := t.root.shown()
	object := []byte{'{'}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		texts := values[name]
		joined := strings.Join(texts, ",")
		isList := t.root.in == asMap && t.root.elem.in == asList
		bare := false
		if i, known := root.byName[name]; known {
			f := root.fields[i]
			if len(texts) == 0 || joined == "" && !f.required {
				continue
			}
			isList = f.in == asList
			// A type's own UnmarshalJSON does not look inside strings.
			kind := f.jsonType(f.in)
			bare = root.advisory && kind != "string" && isKind([]byte(joined), kind) && valid([]byte(joined))
		}
		object = append(rawjson.AppendQuote(separate(object), name), ':')
		if data := []byte(joined); bare {
			object = append(object, data...)
		} else if !isList {
			object = rawjson.AppendQuote(object, joined)
		} else if rawjson.Kind(data) == '[' && valid(data) {
			object = append(object, data...)
		} else {
			object = append(object, rawjson.MustMarshal(texts)...)
		}
	}
	return t.Decode(append(object, '}'), dst)
}
