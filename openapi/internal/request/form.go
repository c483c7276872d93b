package request

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// A part is one field of a form. Only a multipart body sends its file name and media type.
type part struct {
	field
	fileName, mediaType string
}

// formBody writes an object as a URL-encoded or a multipart form.
func (c *call) formBody(content *spec.Content, value []byte, names owners) (payload, error) {
	if rawjson.Kind(value) != '{' {
		return payload{}, errors.New("it is a form, so it must be an object with a member for each field")
	}
	isMultipart := formatOf(content.MediaType) == formatMultipart
	properties := propertiesOf(c.doc, content.Schema)
	for name := range properties {
		names[foldName(name)] = "body." + name
	}

	var parts []part
	for key, member := range rawjson.Members(value) {
		name := string(key)
		added, err := c.partsOf(name, member, properties[name], content.Encodings[name], isMultipart)
		if err != nil {
			return payload{}, fmt.Errorf("field %q: %w", name, err)
		}
		if len(added) == 0 && rawjson.Kind(member) == '[' {
			switch c.op.Method {
			case http.MethodPatch: // The field would keep its items.
				return payload{}, fmt.Errorf(`field %q: a form cannot carry an empty list; leave it out, or send the value that clears it, such as [""]`, name)
			case http.MethodDelete:
				return payload{}, fmt.Errorf("field %q: a form %w", name, errEmptyList)
			}
		}
		for _, p := range added {
			if p.name == name && properties[name] != nil {
				continue
			}
			if err := names.claim(p.name, "body."+name); err != nil {
				return payload{}, err
			}
		}
		parts = append(parts, added...)
	}

	if isMultipart {
		return writeMultipart(concreteOr(essence(content.MediaType), "multipart/form-data"), parts)
	}
	fields := make([]field, len(parts))
	for i, p := range parts {
		fields[i] = p.field
	}
	return payload{concreteOr(content.MediaType, formType), []byte(joinFields(fields, "&", escape))}, nil
}

// partsOf writes one property of a form: by its style if it has one, and otherwise as a part for each item.
func (c *call) partsOf(name string, value []byte, schema spec.Schema, e spec.Encoding, isMultipart bool) ([]part, error) {
	if rawjson.IsNull(value) {
		return nil, nil
	}
	escapeValue := escaper(e.AllowReserved, reservedInQuery)
	if isMultipart {
		escapeValue = verbatim
	}
	hasFiles := isMultipart && holdsFiles(c.doc, schema)

	var parts []part
	if e.Style != "" && !hasFiles {
		if hasNullMember(value) { // It asks to remove an entry, and would be lost on the way.
			return nil, errors.New(`a form cannot carry null; leave that member out, or send the value that clears it, such as ""`)
		}
		fields, err := fieldsOf(name, value, e, escapeValue)
		for _, f := range fields {
			parts = append(parts, part{field: f})
		}
		return parts, err
	}

	mediaType, _, _ := strings.Cut(e.MediaType, ",")
	items := [][]byte{value}
	// Servers that ask for a list as JSON read it from one field.
	if rawjson.Kind(value) == '[' && (hasFiles || formatOf(mediaType) != formatJSON) {
		items = slices.DeleteFunc(slices.Collect(rawjson.Elements(value)), rawjson.IsNull)
	}
	for _, item := range items {
		kind := rawjson.Kind(item)
		switch {
		case hasFiles:
			p, err := filePart(name, item, e.MediaType)
			if err != nil {
				return nil, err
			}
			parts = append(parts, p)
		default:
			p := part{field: field{name: name, value: escapeValue(textAs(mediaType, item))}}
			if kind == '{' || kind == '[' {
				p.mediaType = jsonType
			}
			p.mediaType = concreteOr(mediaType, p.mediaType)
			parts = append(parts, p)
		}
	}
	return parts, nil
}

// hasNullMember reports whether an object in value, at any depth, has a member that is null.
func hasNullMember(value []byte) bool {
	tokens := jsontext.NewDecoder(bytes.NewReader(value), rawjson.Options)
	for {
		token, err := tokens.ReadToken()
		if err != nil {
			return false
		}
		if within, _ := tokens.StackIndex(tokens.StackDepth()); token.Kind() == 'n' && within == '{' {
			return true
		}
	}
}

// filePart writes a file. Declared is the document's list of media types for it, which may be empty.
func filePart(name string, value []byte, declared string) (part, error) {
	f, err := decodeFile(value)
	if err != nil {
		return part{}, err
	}
	return part{
		field:     field{name: name, value: string(f.data)},
		fileName:  cmp.Or(f.name, name),
		mediaType: cmp.Or(f.mediaType, concreteOr(declared, ""), f.ownType(), binaryType),
	}, nil
}

// inQuotes escapes a name in Content-Disposition as browsers do, and a backslash too, which could undo the closing quote.
var inQuotes = strings.NewReplacer(`"`, "%22", `\`, "%5C")

func writeMultipart(mediaType string, parts []part) (payload, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, p := range parts {
		if hasControl(p.name) {
			return payload{}, fmt.Errorf("the field name %q cannot contain control characters", p.name)
		}
		disposition := `form-data; name="` + inQuotes.Replace(p.name) + `"`
		if p.fileName != "" {
			disposition += `; filename="` + inQuotes.Replace(p.fileName) + `"`
		}
		header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
		if p.mediaType != "" {
			header.Set("Content-Type", p.mediaType)
		}
		w, err := form.CreatePart(header)
		if err != nil {
			return payload{}, err
		}
		if _, err := io.WriteString(w, p.value); err != nil {
			return payload{}, err
		}
	}
	if err := form.Close(); err != nil {
		return payload{}, err
	}
	return payload{mediaType + "; boundary=" + form.Boundary(), body.Bytes()}, nil
}
