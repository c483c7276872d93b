package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// body reads a requestBody. It returns nil for one with no media type, since nothing can be sent for it.
func (r *reader) body(value []byte) (*Body, error) {
	members, err := r.follow(value)
	if err != nil {
		return nil, fmt.Errorf("the body: %w", err)
	}
	contents, err := r.contents(members.get("content"))
	if err != nil {
		return nil, fmt.Errorf("the body: %w", err)
	} else if len(contents) == 0 {
		return nil, nil
	}
	return &Body{Description: members.text("description"), Required: isTrue(members.get("required")), Contents: contents}, nil
}

// contents reads a map of media types. One with a fault is left out, and is an error if it leaves none.
func (r *reader) contents(value []byte) (contents []Content, err error) {
	for mediaType, media := range rawjson.Members(value) {
		if content, fault := r.content(string(mediaType), media); fault != nil {
			err = fmt.Errorf("%.100q: %w", mediaType, fault)
		} else {
			contents = append(contents, content)
		}
	}
	if len(contents) > 0 {
		return contents, nil
	}
	return nil, err
}

func (r *reader) content(mediaType string, value []byte) (Content, error) {
	content := Content{MediaType: mediaType}
	if rawjson.IsNull(value) {
		return content, nil
	}
	members, err := r.follow(value)
	if err != nil {
		return content, err
	}
	content.Schema = members.schema("schema")
	if item := members.schema("itemSchema"); item != nil && content.Schema == nil {
		content.Schema = fmt.Appendf(nil, `{"type":"array","items":%s}`, item)
	}
	for property, value := range rawjson.Members(members.get("encoding")) {
		if content.Encodings == nil {
			content.Encodings = map[string]Encoding{}
		}
		if content.Encodings[string(property)], err = r.encodingOf(mediaType, objectOf(value)); err != nil {
			return content, fmt.Errorf("the property %.100q: %w", property, err)
		}
	}
	return content, nil
}

// encodingOf reads how a form's property is written. Any word on its style overrules its contentType,
// except in a multipart body of OpenAPI 3.0, which has styles for URL-encoded forms alone.
func (r *reader) encodingOf(mediaType string, members object) (Encoding, error) {
	contentType := members.text("contentType")
	hasStyle := members.get("style") != nil || members.get("explode") != nil || members.get("allowReserved") != nil
	if !hasStyle || contentType != "" && r.isOpenAPI30 && essence(mediaType) != urlEncoded {
		return Encoding{MediaType: contentType}, nil
	}
	return styleOf(members, "form")
}

// maxProduces is more media types than an Accept header can usefully hold.
const maxProduces = 100

// readResponses fills in Produces and Output. A call needs neither, so a fault here costs nothing more.
func (r *reader) readResponses(op *Operation, own object) {
	if r.isSwagger {
		op.Produces = r.mediaTypes(own, "produces")
	}
	for _, value := range successes(r.followed(own.get("responses"))) {
		response := r.followed(value)
		if r.isSwagger && op.Output == nil && (len(op.Produces) == 0 || slices.ContainsFunc(op.Produces, mayBeJSON)) {
			if schema := response.schema("schema"); text(rawjson.Get(schema, "type")) != "file" {
				op.Output = schema
			}
		}
		for name, media := range rawjson.Members(response.get("content")) {
			mediaType := string(name)
			if len(op.Produces) < maxProduces && !slices.Contains(op.Produces, mediaType) {
				op.Produces = append(op.Produces, mediaType)
			}
			if op.Output == nil && mayBeJSON(mediaType) {
				op.Output = r.followed(media).schema("schema")
			}
		}
	}
}

// successes returns the 2xx responses, or the default one if there are none.
func successes(responses object) [][]byte {
	var found [][]byte
	for _, response := range responses {
		if len(response.name) == len("200") && response.name[0] == '2' {
			found = append(found, response.value)
		}
	}
	if found == nil {
		return [][]byte{responses.get("default")}
	}
	return found
}

// essence returns a media type in lower case, without its parameters.
func essence(mediaType string) string {
	name, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func mayBeJSON(mediaType string) bool {
	name := essence(mediaType)
	return name == "*/*" || strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")
}
