package keyvalue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Object returns base with each KEY=VALUE pair set in it. The error lists every mistake.
//
// Base is what was given as JSON, or nil. It is the way to send what the schema does
// not foresee, so it may lack required keys, and have unknown ones that look like no slip.
//
// FileKeys are the keys whose values were read from files. No error quotes those values.
func (s Schema) Object(base mcp.Object, pairs []string, fileKeys ...string) (mcp.Object, error) {
	return s.object(base, pairs, fileKeys, 0)
}

func (s Schema) object(base mcp.Object, pairs, fileKeys []string, depth int) (mcp.Object, error) {
	var known []string
	fields, declared := map[string]Schema{}, s.Fields()
	for _, f := range declared {
		known, fields[f.Name] = append(known, f.Name), f.Schema
	}
	keys, texts, mistakes := group(pairs)
	meant := map[string]bool{}
	open, closed := s.open(), rawjson.Kind(s.Keyword("additionalProperties")) == 'f'
	unknown := func(key string, refuse bool) {
		if _, ok := fields[key]; ok || open {
			return
		}
		if closest, ok := names.Closest(key, known); ok {
			meant[closest] = true
			mistakes = append(mistakes, fmt.Errorf("there is no argument %q; did you mean %q?", key, closest))
		} else if refuse {
			mistakes = append(mistakes, fmt.Errorf("there is no argument %q; it takes %s", key, listOrNone(known)))
		}
	}
	for _, m := range base {
		unknown(m.Name, closed)
	}

	object := slices.DeleteFunc(append(mcp.Object{}, base...), func(m mcp.Member) bool { return texts[m.Name] != nil })
	for _, key := range keys {
		unknown(key, true)
		schema, ok := fields[key]
		if !ok {
			schema = s.sub(s.all("additionalProperties")...)
		}
		isFromFile := slices.Contains(fileKeys, key)
		if isFromFile {
			schema.trimChoices(texts[key])
		}
		value, err := schema.value(texts[key], depth)
		if err != nil && isFromFile {
			err = fmt.Errorf("takes one value (%s), which its file does not hold; an array or an object must be valid JSON", schema.Summary())
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s %w", key, err))
		}
		object = append(object, mcp.Member{Name: key, Value: value})
	}
	for _, f := range declared {
		if base == nil && f.Required && texts[f.Name] == nil && !meant[f.Name] {
			mistakes = append(mistakes, fmt.Errorf("%s is required; add %[1]s=VALUE (%s)", f.Name, f.Summary()))
		}
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	return object, nil
}

// trimChoices drops the line ending that an editor adds from each text that is then one of the choices, or of an item's.
func (s Schema) trimChoices(texts []string) {
	for _, choice := range slices.Concat(s.Choices(), s.Items().Choices()) {
		spelling := Spell(choice.Value)
		for i, text := range texts {
			if strings.TrimRight(text, "\r\n") == spelling {
				texts[i] = spelling
			}
		}
	}
}

// group returns the keys of pairs in the order of their first use, and the texts given for each.
func group(pairs []string) (keys []string, texts map[string][]string, mistakes []error) {
	texts = map[string][]string{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			mistakes = append(mistakes, fmt.Errorf(`%q is not KEY=VALUE; a value with spaces needs quotes, as in key="two words"`, pair))
			continue
		}
		if texts[key] == nil {
			keys = append(keys, key)
		}
		texts[key] = append(texts[key], text)
	}
	return keys, texts, mistakes
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
