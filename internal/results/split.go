package results

import (
	"bytes"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// With these bounds, all that is shown of a result fits in [Limit].
const (
	maxShownPartBytes = Limit / 8
	maxRemarkBytes    = Limit / 16
	maxRemarksBytes   = Limit / 4
	maxLastRemarks    = 4
	maxURIsBytes      = 500
)

// A Part is a piece of a result that is to be stored under a handle of its own.
type Part struct {
	Name string // what it was in the result, such as "structured content"
	Text string // valid UTF-8
}

// Split takes a tool's result apart if it has more than [Limit] bytes for a model to read, and otherwise returns nothing.
// Between them, the parts and the content blocks that are still to be shown have all of its content and structured content.
//
// A host shows either the text or the structured content, so the larger counts. Images, audio and other binary data do not.
func Split(result mcp.Object) (parts []Part, shown [][]byte) {
	structured := result.Get("structuredContent")
	if len(result.Get("content")) <= Limit && len(structured) <= Limit {
		return nil, nil
	}
	c := sortContent(result.Get("content"))
	if c.size <= Limit && len(structured) <= Limit {
		return nil, nil
	}
	text, remarks := joinTexts(c.texts)
	switch {
	case rawjson.IsNull(structured) || wraps(structured, text):
		structured = nil
	case len(c.texts) > 1 && wraps(structured, c.texts[0]): // Remarks follow it.
		structured = nil
	case isSameJSON(structured, text): // The text is often indented.
		text = string(structured)
		structured = nil
	}
	for _, part := range []Part{{"text", text}, {"structured content", string(structured)}} {
		part.Text = strings.ToValidUTF8(part.Text, "\ufffd")
		if len(part.Text) > maxShownPartBytes {
			parts = append(parts, part)
		} else if part.Text != "" {
			shown = append(shown, textBlock(part.Text))
		}
	}
	if len(c.uris) > 0 {
		shown = append(shown, textBlock("The text includes that of these embedded resources: "+clip(strings.Join(c.uris, " "), maxURIsBytes)))
	}
	if links := rawjson.Array(c.links); len(links) > maxShownPartBytes {
		parts = append(parts, Part{"resource links", strings.ToValidUTF8(string(links), "\ufffd")})
	} else {
		shown = append(shown, c.links...)
	}
	return parts, slices.Concat(shown, c.binary, remarks)
}

// A content is a result's blocks, by what becomes of them.
type content struct {
	texts  []string // of text blocks and embedded resources
	uris   []string // of those resources
	links  [][]byte
	binary [][]byte // and blocks of unknown types
	size   int      // of texts and links
}

func sortContent(blocks []byte) (c content) {
	for raw := range rawjson.Elements(blocks) {
		block := mcp.Split(raw)
		resource := mcp.Split(block.Get("resource"))
		switch kind := block.Text("type"); {
		case kind == "text":
			c.addText(block.Text("text"))
		case kind == "resource" && rawjson.Kind(resource.Get("text")) == '"':
			c.addText(resource.Text("text"))
			c.uris = append(c.uris, resource.Text("uri"))
		case kind == "resource_link":
			c.links = append(c.links, raw)
			c.size += len(raw)
		default:
			c.binary = append(c.binary, raw)
		}
	}
	return c
}

func (c *content) addText(text string) {
	if text != "" {
		c.texts = append(c.texts, text)
		c.size += len(text)
	}
}

// joinTexts makes one text of many, and returns as blocks the remarks that the model must see anyway:
// short prose, such as a guard's warning or a word on the next page. Where the rest is JSON, they are left
// out of the text, and several values become an array.
func joinTexts(texts []string) (text string, remarks [][]byte) {
	var values []string
	size := 0
	for _, text := range texts {
		if asJSON([]byte(text)) != nil {
			values = append(values, text)
			continue
		}
		if size += len(text); len(text) > maxRemarkBytes || size > maxRemarksBytes {
			return strings.Join(texts, "\n"), lastRemarks(texts)
		}
		remarks = append(remarks, textBlock(text))
	}
	if len(values) > 1 {
		return "[" + strings.Join(values, ",") + "]", remarks
	}
	return strings.Join(values, ""), remarks
}

// lastRemarks returns as blocks the few short texts at the end.
func lastRemarks(texts []string) (remarks [][]byte) {
	for _, text := range slices.Backward(texts) {
		if len(text) > maxRemarkBytes || len(remarks) == maxLastRemarks {
			break
		}
		remarks = append(remarks, textBlock(text))
	}
	slices.Reverse(remarks)
	return remarks
}

// wraps reports whether an object's only member is the text, as where an SDK needs an object for a string or a list.
func wraps(object []byte, text string) bool {
	members := mcp.Split(object)
	if len(members) != 1 || text == "" {
		return false
	}
	return rawjson.String(members[0].Value) == text || isSameJSON(members[0].Value, text)
}

func isSameJSON(value []byte, text string) bool {
	if string(value) == text {
		return true
	}
	other := asJSON([]byte(text))
	return rawjson.Kind(other) == rawjson.Kind(value) && bytes.Equal(rawjson.Canonical(other), rawjson.Canonical(value))
}

func textBlock(text string) []byte { return rawjson.MustMarshal(mcp.Text(text)) }
