package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	urlEncoded = "application/x-www-form-urlencoded"
	multipart  = "multipart/form-data"
)

// swaggerServer joins schemes, host and basePath. It prefers https, wherever that is listed.
func (r *reader) swaggerServer() string {
	host := strings.TrimSuffix(text(r.root.top.get("host")), "/")
	base := text(r.root.top.get("basePath"))
	if base != "" {
		base = "/" + strings.TrimLeft(base, "/")
	}
	if host == "" || strings.Contains(host, "://") {
		return host + base
	}
	schemes := texts(r.root.top.get("schemes"))
	for _, scheme := range []string{"https", "http"} {
		if slices.ContainsFunc(schemes, func(listed string) bool { return strings.EqualFold(strings.TrimSpace(listed), scheme) }) {
			return scheme + "://" + host + base
		}
	}
	return "//" + host + base
}

// mediaTypes returns an operation's consumes or produces, or else the document's.
func (r *reader) mediaTypes(operation object, name string) []string {
	list := operation.get(name)
	if list == nil {
		list = r.root.top.get(name)
	}
	mediaTypes := texts(list)
	r.work += len(list) + itemBytes*(len(mediaTypes)+len(r.root.top))
	return mediaTypes
}

// schemaKeywords are the members of a Swagger parameter that belong in its schema.
var schemaKeywords = []string{
	"type", "format", "items", "default", "enum", "pattern", "multipleOf", "uniqueItems", "x-nullable",
	"maximum", "exclusiveMaximum", "minimum", "exclusiveMinimum", "maxLength", "minLength", "maxItems", "minItems",
}

// swaggerSchema returns a parameter's schema, or else gathers one from the parameter's own members.
// That of a form's field gets the description too, which has no other place.
func (d declaration) swaggerSchema() Schema {
	if schema := d.schema("schema"); schema != nil {
		return schema
	}
	var schema []byte
	if d.text("type") == "file" {
		schema = appendMember(schema, "type", []byte(`"string"`))
		schema = appendMember(schema, "format", []byte(`"binary"`))
	} else {
		for _, keyword := range schemaKeywords {
			value := d.get(keyword)
			if keyword == "items" && text(rawjson.Get(value, "type")) == "file" {
				value = []byte(`{"type":"string","format":"binary"}`)
			}
			schema = appendMember(schema, keyword, value)
		}
	}
	if d.in == inForm {
		schema = appendMember(schema, "description", d.get("description"))
	}
	return schema
}

// appendMember adds a member to a JSON object, or to nil as if that were empty. It adds nothing for a nil value.
func appendMember(object []byte, name string, value []byte) []byte {
	if value == nil {
		return object
	}
	if object == nil {
		object = append(object, '{')
	} else {
		object[len(object)-1] = ','
	}
	object = append(rawjson.AppendQuote(object, name), ':')
	return append(append(object, value...), '}')
}

func (d declaration) isFile() bool {
	return d.text("type") == "file" || text(rawjson.Get(d.get("items"), "type")) == "file"
}

// collectionFormat returns the style that writes a parameter as Swagger would.
func (d declaration) collectionFormat(defaultStyle string) (Encoding, error) {
	if d.text("type") != "array" {
		return Encoding{Style: defaultStyle, Explode: defaultStyle == "form"}, nil
	}
	e := Encoding{Style: defaultStyle, InnerDelimiters: innerDelimiters(d.get("items"))}
	switch format := d.text("collectionFormat"); format {
	case "", "csv":
	case "multi":
		e.Explode = defaultStyle == "form"
	case "ssv":
		e.Style = "spaceDelimited"
	case "tsv":
		e.Style = "tabDelimited"
	case "pipes":
		e.Style = "pipeDelimited"
	default:
		return Encoding{}, fmt.Errorf("its collectionFormat %.40q is not one of csv, ssv, tsv, pipes, multi", format)
	}
	return e, nil
}

// delimiters are by collectionFormat, where that is not csv.
var delimiters = map[string]string{"ssv": " ", "tsv": "\t", "pipes": "|"}

// innerDelimiters returns a delimiter for each level of arrays in items.
func innerDelimiters(items []byte) (inner string) {
	// No more levels can be told apart than there are delimiters.
	for len(inner) <= len(delimiters) && text(rawjson.Get(items, "type")) == "array" {
		inner += cmp.Or(delimiters[text(rawjson.Get(items, "collectionFormat"))], ",")
		items = rawjson.Get(items, "items")
	}
	return inner
}

// swaggerBody makes a body of the body parameter or of the form parameters, if there are any.
func swaggerBody(declared []declaration, consumes []string) (*Body, error) {
	var fields []declaration
	for _, d := range declared {
		if d.in == inForm {
			fields = append(fields, d)
		}
	}
	i := slices.IndexFunc(declared, func(d declaration) bool { return d.in == inBody })
	switch {
	case i >= 0 && fields != nil:
		return nil, errors.New("it has both a body parameter and form parameters, and a request can carry only one of them")
	case fields != nil:
		return formBody(fields, consumes)
	case i < 0:
		return nil, nil
	}
	if len(consumes) == 0 {
		consumes = []string{"application/json"}
	}
	body := &Body{Description: declared[i].text("description"), Required: isTrue(declared[i].get("required"))}
	schema := declared[i].swaggerSchema()
	for _, mediaType := range consumes {
		body.Contents = append(body.Contents, Content{MediaType: mediaType, Schema: schema})
	}
	return body, nil
}

func formBody(fields []declaration, consumes []string) (*Body, error) {
	var properties []byte
	var required []string
	encodings := map[string]Encoding{}
	for _, field := range fields {
		if field.name == "" {
			return nil, errors.New("a parameter has no name")
		}
		schema := field.swaggerSchema()
		if schema == nil {
			schema = Schema("{}")
		}
		properties = appendMember(properties, field.name, schema)
		if isTrue(field.get("required")) {
			required = append(required, field.name)
		}
		if field.text("type") == "array" && !field.isFile() {
			encoding, err := field.collectionFormat("form")
			if err != nil {
				return nil, fmt.Errorf("the parameter %.100q: %w", field.name, err)
			}
			encodings[field.name] = encoding
		}
	}
	schema := appendMember([]byte(`{"type":"object"}`), "properties", properties)
	if required != nil {
		schema = appendMember(schema, "required", rawjson.MustMarshal(required))
	}
	content := Content{MediaType: formMediaType(fields, consumes), Schema: schema, Encodings: encodings}
	return &Body{Required: required != nil, Contents: []Content{content}}, nil
}

// formMediaType returns multipart if a field is a file, or if the operation takes no other kind of form.
func formMediaType(fields []declaration, consumes []string) string {
	takes := func(mediaType string) bool {
		return slices.ContainsFunc(consumes, func(listed string) bool { return essence(listed) == mediaType })
	}
	if slices.ContainsFunc(fields, declaration.isFile) || takes(multipart) && !takes(urlEncoded) {
		return multipart
	}
	return urlEncoded
}
