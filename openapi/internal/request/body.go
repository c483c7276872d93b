package request

import (
	"cmp"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// A payload is a body or one part of it. The zero value is no body.
type payload struct {
	mediaType string
	data      []byte
}

// body writes the argument "body". A form may not use queryNames, since many servers read both as one.
func (c *call) body(queryNames owners) (payload, error) {
	value := c.arguments["body"]
	content := contentFor(c.op, value)
	if content == nil || value == nil {
		return payload{}, nil
	}
	if IsBinary(c.doc, content) {
		return c.binaryBody(content, value)
	}

	switch formatOf(content.MediaType) {
	case formatForm, formatMultipart:
		return c.formBody(content, value, queryNames)
	case formatYAML:
		// JSON is YAML, and a string is taken for YAML that is already written.
		return payload{concreteOr(content.MediaType, "application/yaml"), []byte(text(value))}, nil
	case formatLines:
		return payload{concreteOr(content.MediaType, "application/jsonl"), jsonLines(value)}, nil
	case formatText:
		return payload{concreteOr(content.MediaType, "text/plain"), []byte(text(value))}, nil
	}
	return payload{concreteOr(content.MediaType, jsonType), value}, nil
}

func (c *call) binaryBody(content *spec.Content, value []byte) (payload, error) {
	f, err := decodeFile(value)
	if err != nil {
		return payload{}, err
	}
	if c.takesOwnType(f) {
		return payload{f.ownType(), f.data}, nil
	}
	return payload{concreteOr(content.MediaType, binaryType), f.data}, nil
}

// takesOwnType reports whether a file that is the whole body may go under its own media type.
// It may not pass for a form, or for another of the operation's media types, whose checks it has not had.
func (c *call) takesOwnType(f file) bool {
	own := f.ownType()
	if format := formatOf(own); own == "" || format == formatForm || format == formatMultipart {
		return false
	}
	contents := c.op.Body.Contents
	if len(contents) == 1 && essence(contents[0].MediaType) == binaryType {
		// Documents write this for any file, as GitHub's does for a release's assets.
		return f.mediaType != ""
	}
	return slices.ContainsFunc(contents, func(offered spec.Content) bool {
		return inRange(own, offered.MediaType) && IsBinary(c.doc, &offered)
	})
}

// ownType returns the media type that a file was given, or that of its extension, or "".
func (f file) ownType() string {
	return cmp.Or(f.mediaType, mime.TypeByExtension(path.Ext(f.name)))
}

// inRange reports whether a media type is mediaRange, or is within one such as image/*.
func inRange(mediaType, mediaRange string) bool {
	mediaRange = essence(mediaRange)
	prefix, isRange := strings.CutSuffix(mediaRange, "*")
	return mediaRange == "*/*" || mediaRange == essence(mediaType) || isRange && strings.HasPrefix(essence(mediaType), prefix)
}

// jsonLines writes each item of an array on a line. A string is taken for lines that are already written.
func jsonLines(value []byte) []byte {
	switch rawjson.Kind(value) {
	case '"':
		return []byte(text(value))
	case '[':
		var lines []byte
		for item := range rawjson.Elements(value) {
			lines = append(lines, compact(item)+"\n"...)
		}
		return lines
	}
	return []byte(compact(value) + "\n")
}
