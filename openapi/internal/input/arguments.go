package input

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/request"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const bodyArgument = "body"

// jsonPatchSchema follows RFC 6902. Documents describe a patch as a bare object, or each value in it as one.
var jsonPatchSchema = []byte(`{"type":"array","description":"A JSON Patch: a list of changes.","items":{"type":"object","required":["op","path"],"properties":{
	"op":{"type":"string","enum":["add","remove","replace","move","copy","test"]},
	"path":{"type":"string","description":"A JSON Pointer, such as /spec/items/0."},
	"from":{"type":"string","description":"The source, for move and copy."},
	"value":{"description":"The value, for add, replace and test."}}}}`)

const mergePatchNote = "Send only the members to change; null removes one."

// argumentsOf returns the shape of the object that holds op's arguments.
func (s *Schemas) argumentsOf(op *spec.Operation) *shape {
	all := &shape{types: objectType, isClosed: true}
	properties := make([]property, 0, len(op.Parameters)+1)
	add := func(name string, sh shape, isRequired bool) {
		sh.isReadOnly, sh.isForbidden = false, false // A parameter may share the schema of a read-only ID.
		properties = append(properties, property{name, known(&sh)})
		if isRequired {
			all.required = append(all.required, name)
		}
	}
	for _, p := range op.Parameters {
		sh := *s.shapeOf(s.nodeOf(p.Schema))
		if p.MediaType == "" {
			sh.use = asText
		}
		if p.Description != "" {
			sh.description = rawjson.Quote(p.Description)
		}
		add(p.Argument, sh, p.Required)
	}
	if content := request.ContentOf(op); content != nil {
		add(bodyArgument, s.body(op, content), op.Body.Required)
	}
	all.setProperties(properties)
	return all
}

// body returns the shape of op's body, which is sent as content, or as a JSON Patch if it is an array.
func (s *Schemas) body(op *spec.Operation, content *spec.Content) shape {
	patch := request.JSONPatchOf(op)
	if patch == nil {
		return s.content(content, op.Body.Description)
	}
	changes := *s.shapeOf(s.nodeOf(jsonPatchSchema))
	if patch == content {
		changes.description = withNote(rawjson.Quote(op.Body.Description), rawjson.String(changes.description))
		return changes
	}
	return *anyOf([]*shape{new(s.content(content, op.Body.Description)), &changes})
}

func (s *Schemas) content(content *spec.Content, description string) shape {
	sh := *s.shapeOf(s.nodeOf(content.Schema))
	sh.isReadOnly = false
	if description != "" {
		sh.description = rawjson.Quote(description)
	}
	mediaType, _, _ := strings.Cut(strings.ToLower(content.MediaType), ";")
	switch mediaType = strings.TrimSpace(mediaType); {
	case request.IsBinary(s.doc, content):
		return *s.file(sh.description)
	case strings.HasSuffix(mediaType, "merge-patch+json"):
		sh.use = asPatch
		sh.types = cmp.Or(sh.types, objectType)
		sh.description = withNote(sh.description, mergePatchNote)
	case mediaType == "application/x-www-form-urlencoded":
		sh.use = asText
	case strings.HasPrefix(mediaType, "multipart/"):
		sh = s.withFiles(sh, maxFormAlternatives)
		sh.use = asText
	}
	return sh
}

// maxFormAlternatives is how deep among a form's alternatives files are looked for.
const maxFormAlternatives = 2

// withFiles returns a form in which each file has the shape that a tool takes for one.
func (s *Schemas) withFiles(form shape, depth int) shape {
	form.properties = slices.Clone(form.properties)
	for i, p := range form.properties {
		switch sh := *s.shapeOf(p.node); {
		case sh.isReadOnly:
		case sh.items != nil && s.isFile(sh.items):
			sh.items = known(s.file(nil))
			form.properties[i].node = known(&sh)
		case s.isFile(p.node):
			form.properties[i].node = known(s.file(sh.description))
		default: // A list of files that may be null is an alternative.
			for _, n := range slices.Concat(sh.unions...) {
				if list := *s.shapeOf(n); list.items != nil && s.isFile(list.items) {
					list.items, list.description = known(s.file(nil)), sh.description
					form.properties[i].node = known(&list)
				}
			}
		}
	}
	if depth == 0 {
		return form
	}
	unions := make([][]*node, len(form.unions))
	for i, union := range form.unions {
		for _, alternative := range union {
			unions[i] = append(unions[i], known(new(s.withFiles(*s.shapeOf(alternative), depth-1))))
		}
	}
	form.unions = unions
	return form
}

func (s *Schemas) isFile(n *node) bool {
	return n.text != nil && request.IsFile(s.doc, n.text) || slices.ContainsFunc(n.parts, s.isFile)
}

var fileSchema = []byte(request.FileSchema)

// file returns the shape of a file, with the document's description before its own.
func (s *Schemas) file(description []byte) *shape {
	sh := *s.shapeOf(s.nodeOf(fileSchema))
	if sh.description != nil {
		description = withNote(description, rawjson.String(sh.description))
	}
	sh.description = description
	return &sh
}

// withNote adds a note to a description, which is a JSON string or nil.
func withNote(description []byte, note string) []byte {
	return rawjson.Quote(strings.TrimSpace(rawjson.String(description) + "\n" + note))
}
