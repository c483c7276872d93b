package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// generatorKeys are the tags of other schema generators: swaggo, huma, go-sdk and invopop.
var generatorKeys = []string{
	"description", "example", "enums", "const", "required", "readOnly", "readonly", "writeOnly", "hidden", "nullable",
	"minProperties", "maxProperties", "dependentRequired", "patternDescription", "swaggertype", "swaggerignore",
	"jsonschema", "jsonschema_description", "jsonschema_extras",
}

// withBorrowed adds what other generators' tags say, under our names, where no tag of ours says it.
func (c *compiler) withBorrowed(f *field, at candidate, tags []tag) []tag {
	var borrowed []tag
	for _, t := range tags {
		if t.key == "jsonschema" {
			borrowed = slices.Concat(c.jsonschemaTags(f, at, t.value), borrowed)
		} else if same, ok := f.translate(t); ok {
			same.from = t.key
			borrowed = append(borrowed, same)
		}
	}
	for _, b := range borrowed {
		if !slices.ContainsFunc(tags, func(t tag) bool { return t.key == b.key }) {
			tags = append(tags, b)
		}
	}
	return tags
}

// translate returns the tag that means the same as one of swaggo's or huma's.
func (f *field) translate(t tag) (tag, bool) {
	switch t.key {
	case "description", "jsonschema_description":
		return tag{key: "doc", value: t.value}, true
	case "example":
		return tag{key: "examples", value: f.jsonList(t.value)}, true
	case "enums":
		return tag{key: "enum", value: t.value}, true
	case "const":
		return tag{key: "enum", value: f.item().jsonList(t.value)}, true
	case "readonly":
		return tag{key: "readOnly", value: t.value}, true
	case "swaggerignore":
		return tag{key: "hidden", value: strings.ToLower(t.value)}, true
	case "swaggertype":
		kind, _, _ := strings.Cut(strings.TrimPrefix(t.value, "primitive,"), ",")
		return tag{key: "type", value: kind}, true
	}
	return tag{}, false
}

// item returns the node of a list's scalars, and otherwise n.
func (n *node) item() *node {
	if n.listsScalars() {
		return n.elem
	}
	return n
}

// jsonList returns a JSON array of n's values, each spelt as in a tag.
func (n *node) jsonList(texts ...string) string {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i] = n.literal(text)
	}
	return string(rawjson.Array(values))
}

var (
	invopopFlags  = []string{"required", "nullable", "uniqueItems", "omitempty", "-"}
	invopopOthers = []string{
		"description", "title", "default", "example", "type", "readOnly", "writeOnly", "anchor",
		"oneof_required", "anyof_required", "oneof_ref", "anyof_ref", "oneof_type", "anyof_type",
	}
)

// invopopPairs splits a jsonschema tag in invopop's form. It returns nil for go-sdk's form, a bare description.
func invopopPairs(text string) []tag {
	const escapedComma = "\x00"
	var pairs []tag
	for part := range strings.SplitSeq(strings.ReplaceAll(text, `\,`, escapedComma), ",") {
		part = strings.ReplaceAll(part, escapedComma, ",")
		key, value, hasValue := strings.Cut(part, "=")
		key = strings.TrimLeft(key, " ")
		isKeyword := slices.Contains(invopopOthers, key) || slices.Contains(ourKeys, key)
		last := len(pairs) - 1
		switch {
		case part == "":
		case !hasValue && slices.Contains(invopopFlags, part):
			pairs = append(pairs, tag{key: key, value: "true"})
		case hasValue && isKeyword && part[0] != ' ':
			pairs = append(pairs, tag{key: key, value: value})
		case last >= 0 && pairs[last].key == "description":
			pairs[last].value += "," + part // Its author did not escape a comma.
		case hasValue && !strings.ContainsAny(key, " \t\n"):
			pairs = append(pairs, tag{key: key, value: value})
		case last < 0 || !strings.Contains(text, "="):
			return nil
		default:
			pairs = append(pairs, tag{key: part})
		}
	}
	return pairs
}

// jsonschemaTags returns the tags that mean the same as a jsonschema tag.
func (c *compiler) jsonschemaTags(f *field, at candidate, text string) []tag {
	pairs := invopopPairs(text)
	if pairs == nil {
		return []tag{{key: "doc", value: text, from: "jsonschema"}}
	}
	all := func(key string) (values []string) {
		for _, p := range pairs {
			if p.key == key {
				values = append(values, p.value)
			}
		}
		return values
	}
	var tags []tag
	for _, p := range pairs {
		switch p.key {
		case "description":
			p.key = "doc"
		case "-":
			p.key = "hidden"
		case "enum":
			p.value = f.item().jsonList(all("enum")...)
		case "example":
			p = tag{key: "examples", value: f.jsonList(all("example")...)}
		case "default":
			if f.listsScalars() && !strings.HasPrefix(p.value, "[") {
				p.value = f.elem.jsonList(all("default")...)
			}
		case "nullable", "omitempty", "writeOnly", "anchor":
			continue
		case "required", "readOnly", "type":
		default:
			if !slices.Contains(ourKeys, p.key) {
				c.warn(f.place(), "ignored: tag jsonschema: %s is not supported", p.key)
				continue
			}
		}
		p.from = "jsonschema"
		tags = append(tags, p)
	}
	if all("required") == nil && namesRequiredFields(at.owner) {
		tags = append(tags, tag{key: "required", value: "false", from: "jsonschema"})
	}
	return tags
}

// namesRequiredFields reports whether a struct says in invopop's form which of its fields are required.
func namesRequiredFields(t reflect.Type) bool {
	for f := range t.Fields() {
		text := f.Tag.Get("jsonschema")
		if strings.Contains(text, "required") && slices.Contains(invopopPairs(text), tag{key: "required", value: "true"}) {
			return true
		}
	}
	return false
}

// applyForeign applies a tag that has no counterpart among ours, and reports whether it is one.
func (c *compiler) applyForeign(f *field, t tag) bool {
	switch t.key {
	case "required":
		if on, err := parseBool(t.value); err == nil {
			f.required = on
		}
	case "readOnly":
		if t.value == "true" {
			f.extra = append(f.extra, tag{key: "readOnly", value: "true"})
			f.required = false
		}
	case "hidden":
		if f.hidden = t.value == "true"; f.hidden {
			f.required = false
		}
	case "type":
		if t.from != "" && c.readsInput() {
			f.assumeType(t.value)
		}
	case "minProperties", "maxProperties":
		if f.in == asMap {
			c.addRules(f, t.key, "omitnil,"+t.key[:len("min")]+"="+t.value)
		} else {
			c.warn(f.place(), "ignored: tag %s: it is for maps", t.key)
		}
	case "dependentRequired":
		c.warn(f.place(), "ignored: tag %s is not supported", t.key)
	case "validate", "binding":
		c.addRules(f, t.key, t.value)
	default:
		return slices.Contains(generatorKeys, t.key)
	}
	return true
}

// assumeType takes a tag's word for the JSON type of a field that decodes itself and has no schema.
func (f *field) assumeType(kind string) {
	known := slices.Contains([]string{"string", "integer", "number", "boolean", "array", "object"}, kind)
	if !known || kind == f.jsonType(f.in) || f.in != asCustom && f.in != asGuided || f.common != nil || f.supplied != nil {
		return
	}
	f.shape = &shape{typ: f.typ, set: f.set, in: asCustom, out: f.out, supplied: []byte(`{"type":"` + kind + `"}`), suppliedType: kind}
}

// isOthersValue reports whether a tag has one of our names, but a meaning that is known to be another library's.
func (c *compiler) isOthersValue(f *field, at candidate, t tag) bool {
	switch t.key {
	case "format": // OpenAPI has formats for numbers and bytes, which the Go type already fixes.
		isText := f.item().in == asString || f.item().in == asText
		return !isText && slices.Contains([]string{"int32", "int64", "uint32", "uint64", "float", "double", "byte", "base64", "binary"}, t.value)
	case "enum": // In the AWS SDK, it names the enum.
		_, isAWS := at.Tag.Lookup("type")
		return isAWS && t.from == "" && !strings.Contains(t.value, ",")
	case "default": // creasty/defaults leaves such a field to its SetDefaults method.
		return t.value == "-" && reflect.PointerTo(at.owner).Implements(reflect.TypeFor[interface{ SetDefaults() }]())
	}
	return false
}
