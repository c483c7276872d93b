package keyvalue

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// maxNesting ends the descent into a schema whose items are itself.
const maxNesting = 32

// Value returns the JSON for what was typed for one key. More than one text means that the key was repeated.
func (s Schema) Value(texts ...string) (json.RawMessage, error) {
	return s.value(texts, 0)
}

func (s Schema) value(texts []string, depth int) (json.RawMessage, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("nests more than %d deep; give it as JSON", maxNesting)
	}
	types := s.Types()
	if len(texts) == 1 {
		text := texts[0]
		if !utf8.ValidString(text) {
			return nil, errors.New("is not UTF-8 text")
		}
		if value := s.single(text, types); value != nil {
			return value, nil
		}
		if opensJSON(text, types) {
			_, err := ParseJSON(text)
			return nil, fmt.Errorf("is not valid JSON (%w); quote it for the shell, or repeat the key for each item", err)
		}
	}
	switch {
	case slices.Contains(types, "array") || len(types) == 0:
		return s.Items().array(texts, depth)
	case slices.Contains(types, "object"):
		object, err := s.object(nil, texts, nil, depth+1)
		if err != nil {
			return nil, fmt.Errorf("takes a JSON object, or the key repeated with NAME=VALUE: %w", err)
		}
		return object.JSON(), nil
	case len(texts) > 1:
		return nil, fmt.Errorf("is given %d times, but takes one value", len(texts))
	}
	return nil, fmt.Errorf("takes %s, not %q", wanted(types), texts[0])
}

func (s Schema) array(texts []string, depth int) (json.RawMessage, error) {
	elements := make([]json.RawMessage, len(texts))
	for i, text := range texts {
		var err error
		if elements[i], err = s.value([]string{text}, depth+1); err != nil {
			return nil, err
		}
	}
	return rawjson.Array(elements), nil
}

// single returns the value that text spells by itself, or nil.
func (s Schema) single(text string, types []string) json.RawMessage {
	for _, choice := range s.Choices() {
		if Spell(choice.Value) == text {
			return choice.Value
		}
	}
	allows := func(t string) bool { return slices.Contains(types, t) }
	if len(types) == 1 && allows("string") {
		return rawjson.Quote(text)
	}
	literal, _ := ParseJSON(text)
	switch kind := rawjson.Kind(literal); {
	case kind != 0 && len(types) == 0,
		kind == '[' && allows("array"),
		kind == '{' && allows("object"),
		(kind == 't' || kind == 'f') && allows("boolean"),
		kind == 'n' && allows("null") && !allows("string"):
		return literal
	}
	// Text that may be any string is one, though it looks like a number: "1.10" is not 1.1.
	if !allows("string") || s.Keyword("pattern") != nil || len(s.Choices()) > 0 {
		if n := number(text); n != nil && (allows("number") || allows("integer") && !strings.ContainsAny(text, ".eE")) {
			return n
		}
		if value, ok := Bool(text); ok && allows("boolean") {
			return rawjson.MustMarshal(value)
		}
	}
	if allows("string") || len(types) == 0 {
		return rawjson.Quote(text)
	}
	return nil
}

// Bool reads the usual spellings of yes and no.
func Bool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "y", "on", "1":
		return true, true
	case "false", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

var decimal = lazy.Regexp(`^(?:\+|(-))?(\d*)(?:(\.\d+)|\.)?([eE][-+]?\d+)?$`)

// number respells a decimal such as +5, 007 or .5 as JSON, digit for digit. It returns nil for other text.
func number(text string) json.RawMessage {
	m := decimal().FindStringSubmatch(strings.TrimSpace(text))
	if m == nil || m[2]+m[3] == "" {
		return nil
	}
	sign, whole, fraction, exponent := m[1], strings.TrimLeft(m[2], "0"), m[3], m[4]
	if whole == "" {
		whole = "0"
	}
	return json.RawMessage(sign + whole + fraction + exponent)
}

// opensJSON reports whether text was meant as JSON of an allowed type. To take [a,b] for one item would be a silent mistake.
func opensJSON(text string, types []string) bool {
	kind := rawjson.Kind([]byte(text))
	return kind == '[' && slices.Contains(types, "array") || kind == '{' && slices.Contains(types, "object")
}

func wanted(types []string) string {
	words := map[string]string{"integer": "a whole number", "number": "a number such as 1.5", "boolean": "true or false", "null": "null"}
	var list []string
	for _, t := range types {
		list = append(list, words[t])
	}
	return strings.Join(list, " or ")
}
