package results

import (
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// Summary returns what a model gets in place of a text of more than limit bytes. Of JSON that
// is the shape and a sample, and of other text the start. It takes at most a quarter of limit.
func Summary(handle, text string, limit int) Excerpt {
	value := asJSON([]byte(text))
	if !isContainer(value) {
		start := page(text, Query{Handle: handle}, 0, limit/4)
		start.Note = "The result is too large to show. " + start.Note
		return start
	}
	shape := "Shape: " + clip(shapeOf(value), max(limit/8, len("…")))
	return Excerpt{
		Text: clip(shape+"\nSample: "+sample(value, limit/16), max(limit/4, len("…"))),
		Note: fmt.Sprintf("The result is %d bytes of JSON, too large to show. This is its shape, and a sample in which … marks what is left out. "+
			"For more, call %s with handle %q and a path, a search or an offset.", len(text), ToolName, handle),
	}
}

// An abridgement is how much a sample keeps.
type abridgement struct {
	elements, members, stringBytes, depth int
}

// sample returns a value in at most room bytes. It shortens each part rather than cut off the end,
// where a total or the cursor of the next page often stands.
func sample(value []byte, room int) string {
	var text []byte
	for _, a := range []abridgement{{3, 40, 200, 6}, {1, 40, 80, 5}, {1, 20, 40, 3}, {1, 20, 40, 1}} {
		if text = a.appendValue(nil, value, 0, room); len(text) <= room {
			break
		}
	}
	return clip(string(text), max(room, len("…")))
}

// appendValue may stop once it has passed room.
func (a abridgement) appendValue(text, value []byte, depth, room int) []byte {
	switch kind := rawjson.Kind(value); {
	case kind == '"' && len(value) > a.stringBytes:
		return rawjson.AppendQuote(text, safetext.Clip(rawjson.String(value), a.stringBytes))
	case !isContainer(value):
		return append(text, safetext.Clip(string(value), 2*a.stringBytes)...)
	case depth == a.depth || len(text) > room:
		return append(text, "…"...)
	}
	count := 0
	most := a.elements
	if value[0] == '{' {
		most = a.members
	}
	text = append(text, value[0])
	for name, child := range children(value) {
		count++
		if count > most {
			continue
		}
		if count > 1 {
			text = append(text, ',')
		}
		if value[0] == '{' {
			text = append(rawjson.AppendQuote(text, safetext.Clip(string(name), maxKeyBytes)), ':')
		}
		text = a.appendValue(text, child, depth+1, room)
	}
	if count > most {
		text = fmt.Appendf(text, ",… %d more", count-most)
	}
	return append(text, value[len(value)-1])
}
