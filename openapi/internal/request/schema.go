package request

import (
	"iter"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// IsBinary reports whether a body is given as one file, in the form of [FileSchema].
// So is a body such as XML whose schema describes a structure, since only its text can be sent.
func IsBinary(doc *spec.Document, c *spec.Content) bool {
	switch formatOf(c.MediaType) {
	case formatBinary:
		return true
	case formatForm, formatMultipart:
		return false
	case formatText:
		if hasType(doc, c.Schema, "object") || hasType(doc, c.Schema, "array") {
			return true
		}
	}
	return anyBranch(doc, c.Schema, isRawBytes)
}

// IsFile reports whether a property of a multipart body, or an item of one, is a file in the form of [FileSchema].
func IsFile(doc *spec.Document, property spec.Schema) bool {
	return isUntyped(property) || anyBranch(doc, property, func(s spec.Schema) bool {
		mediaType := rawjson.String(rawjson.Get(s, "contentMediaType"))
		isContent := mediaType != "" && formatOf(mediaType) != formatJSON && rawjson.Get(s, "contentEncoding") == nil
		return isContent || isRawBytes(s)
	})
}

// holdsFiles reports whether a property is a file or a list of files.
func holdsFiles(doc *spec.Document, property spec.Schema) bool {
	return IsFile(doc, property) || anyBranch(doc, property, func(s spec.Schema) bool {
		return IsFile(doc, rawjson.Get(s, "items"))
	})
}

func isRawBytes(s spec.Schema) bool {
	return rawjson.String(rawjson.Get(s, "format")) == "binary" || rawjson.String(rawjson.Get(s, "type")) == "file"
}

// isUntyped reports whether a schema says nothing of its value, which is how OpenAPI 3.1 describes raw bytes.
func isUntyped(s spec.Schema) bool {
	for keyword := range rawjson.Members(s) {
		if string(keyword) != "description" && string(keyword) != "title" {
			return false
		}
	}
	return rawjson.Kind(s) == '{'
}

func hasType(doc *spec.Document, schema spec.Schema, name string) bool {
	return anyBranch(doc, schema, func(s spec.Schema) bool {
		return rawjson.String(rawjson.Get(s, "type")) == name || name == "object" && rawjson.Get(s, "properties") != nil
	})
}

// propertiesOf returns the schemas of an object's properties by name.
func propertiesOf(doc *spec.Document, schema spec.Schema) map[string]spec.Schema {
	properties := map[string]spec.Schema{}
	for s := range branches(doc, schema) {
		for name, property := range rawjson.Members(rawjson.Get(s, "properties")) {
			if properties[string(name)] == nil {
				properties[string(name)] = property
			}
		}
	}
	return properties
}

func anyBranch(doc *spec.Document, schema spec.Schema, test func(spec.Schema) bool) bool {
	for s := range branches(doc, schema) {
		if test(s) {
			return true
		}
	}
	return false
}

// branches yields a schema, and those that it refers to or combines. It follows each reference once.
func branches(doc *spec.Document, schema spec.Schema) iter.Seq[spec.Schema] {
	return func(yield func(spec.Schema) bool) {
		followed := map[string]bool{}
		for queue := []spec.Schema{schema}; len(queue) > 0; queue = queue[1:] {
			if !yield(queue[0]) {
				return
			}
			for keyword, value := range rawjson.Members(queue[0]) {
				switch string(keyword) {
				case "$ref":
					if ref := rawjson.String(value); !followed[ref] {
						followed[ref] = true
						target, _ := doc.Resolve(ref)
						queue = append(queue, target)
					}
				case "allOf", "anyOf", "oneOf":
					for branch := range rawjson.Elements(value) {
						queue = append(queue, branch)
					}
				}
			}
		}
	}
}
