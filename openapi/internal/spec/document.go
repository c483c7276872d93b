package spec

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// Limits on a document, with all the files that it refers to.
const (
	MaxBytes = 256 << 20
	maxFiles = 20_000
	maxDepth = 500

	maxOperations = 200_000
)

// A Source is a document and the way to the files that it refers to.
type Source struct {
	// Data is JSON or YAML. The Document keeps it, so it must not change afterwards.
	Data []byte

	// Open reads a file by its path from the document's folder. The path is clean, has
	// slashes and no percent escapes, and stays below that folder. Only Parse calls it,
	// once for each file. If it is nil, no other file can be referred to.
	Open func(ctx context.Context, relativePath string) ([]byte, error)
}

// A Document describes an API.
type Document struct {
	Version     string // of the format, such as 2.0 or 3.1.1
	Title       string
	APIVersion  string
	Description string

	// Server is the first server, with its variables filled in. It is "" if there is none,
	// and may be relative to the document's URL: /v1, or //host/v1 if no scheme is given.
	Server string

	Operations []*Operation // in the document's order
	Schemes    map[string]SecurityScheme

	files *fileSet
}

// Resolve follows one reference that stands in any of the document's schemas, also in one that it returned
// itself. The name is the last part of the reference, and need not be unique. The schema is nil if the
// reference leads nowhere. It is safe for concurrent use, and reads no file.
func (d *Document) Resolve(ref string) (schema Schema, name string) {
	target, _ := d.files.resolve(ref, nil)
	return target.Value, target.Name
}

// Parse reads a document. A fault that concerns only some operations is their Problem, and no error.
func Parse(ctx context.Context, source Source) (*Document, error) {
	root, err := readFile("", source.Data, MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("the document %w", err)
	}
	version, err := versionOf(root)
	if err != nil {
		return nil, err
	}
	r := newReader(ctx, root, source)
	r.isSwagger = version == "2.0"
	r.isOpenAPI30 = strings.HasPrefix(version, "3.0")
	r.schemes = r.securitySchemes()
	info := root.top.get("info")
	doc := &Document{
		Version:     version,
		Title:       text(rawjson.Get(info, "title")),
		APIVersion:  text(rawjson.Get(info, "version")),
		Description: text(rawjson.Get(info, "description")),
		Server:      r.server(),
		Schemes:     r.schemes,
		files:       r.files,
	}
	if doc.Operations, err = r.operations(); err != nil {
		return nil, err
	}
	r.loadSchemas(doc.Operations)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return doc, nil
}

var knownVersion = lazy.Regexp(`^(2\.0|3\.\d+(\.\d+.*)?)$`)

func versionOf(root *file) (string, error) {
	for _, name := range []string{"openapi", "swagger", "swaggerVersion"} {
		version := strings.TrimSpace(text(root.top.get(name)))
		if version == "2" || version == "3" { // YAML's 2.0 is a number, which converters shorten.
			version += ".0"
		}
		if knownVersion().MatchString(version) {
			return version, nil
		} else if version != "" {
			return "", fmt.Errorf("the document has %s %.20q; convert it to Swagger 2.0 or OpenAPI 3", name, version)
		}
	}
	switch {
	case root.top.get("asyncapi") != nil:
		return "", errors.New("the document is AsyncAPI, not OpenAPI")
	case rawjson.Get(root.top.get("info"), "_postman_id") != nil:
		return "", errors.New("the document is a Postman collection; convert it to OpenAPI")
	}
	return "", errors.New(`the document is not OpenAPI: it has no "openapi" or "swagger" version at its top`)
}

// text returns a string, or a number as it is written: in YAML, version: 1.0 is one.
func text(value []byte) string {
	if rawjson.Kind(value) == '0' {
		return string(value)
	}
	return rawjson.String(value)
}

// texts returns a list of strings. A lone string counts as a list of one.
func texts(value []byte) []string {
	if rawjson.Kind(value) == '"' {
		return []string{text(value)}
	}
	var list []string
	for element := range rawjson.Elements(value) {
		if s := text(element); s != "" {
			list = append(list, s)
		}
	}
	return list
}

// isTrue reads a flag, also one in quotes, or the yes of YAML 1.1.
func isTrue(value []byte) bool {
	return string(value) == "true" || strings.EqualFold(string(value), `"true"`) || strings.EqualFold(string(value), `"yes"`)
}

// An object holds the members of a small JSON object, so that its text is read once.
type object []member

type member struct{ name, value []byte }

// itemBytes is about what a member, or an entry of an Operation, takes beside its text.
const itemBytes = 48

func objectOf(value []byte) object {
	if rawjson.Kind(value) != '{' {
		return nil
	}
	members := make(object, 0, 4)
	for name, value := range rawjson.Members(value) {
		members = append(members, member{name, value})
	}
	return members
}

// get returns the last member with a name, or nil if that is absent or null.
func (o object) get(name string) []byte {
	for i := len(o) - 1; i >= 0; i-- {
		if string(o[i].name) == name {
			if rawjson.IsNull(o[i].value) {
				return nil
			}
			return o[i].value
		}
	}
	return nil
}

// size returns about how many bytes it takes to hold the members.
func (o object) size() (bytes int) {
	for _, m := range o {
		bytes += itemBytes + len(m.name) + len(m.value)
	}
	return bytes
}

func (o object) text(name string) string { return text(o.get(name)) }

// schema returns a member that is a schema, or nil if it is anything else.
func (o object) schema(name string) Schema {
	if value := o.get(name); rawjson.Kind(value) == '{' || string(value) == "false" {
		return value
	}
	return nil
}
