package audit

import (
	"bytes"
	"encoding/json"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	maxName      = 1 << 10
	maxArguments = 8 << 10
	maxDepth     = 100
	// maxLine is above any line that a Log writes, even if each byte takes six to escape.
	maxLine = 128 << 10
)

// bound makes a record fit on one line of limited length, whatever a caller put in it.
func (r *Record) bound() {
	for _, name := range [...]*string{&r.Caller, &r.Server, &r.Method, &r.Tool, &r.OriginalTool, &r.Script, &r.Decision, &r.Outcome} {
		if len(*name) > maxName {
			*name, r.Cut = safetext.Clip(*name, maxName), true
		}
	}
	if len(r.Arguments) == 0 {
		return
	}
	var compact bytes.Buffer
	if rawjson.Depth(r.Arguments) > maxDepth || json.Compact(&compact, r.Arguments) != nil {
		r.Cut = r.Cut || len(r.Arguments) > maxArguments
		r.Arguments = quoteStart(r.Arguments, maxArguments)
		return
	}
	r.Arguments = bytes.ToValidUTF8(compact.Bytes(), []byte("\uFFFD"))
	if len(r.Arguments) > maxArguments {
		r.Arguments, r.Cut = shorten(r.Arguments), true
	}
}

// shorten gives each argument an equal share of the room, so that a long one does not hide the others.
func shorten(arguments []byte) []byte {
	count := 0
	for range rawjson.Members(arguments) {
		count++
	}
	short := []byte{'{'}
	for name, value := range rawjson.Members(arguments) {
		if share := maxArguments / count; len(value) > share {
			value = quoteStart(value, share)
		}
		short = append(rawjson.AppendQuoteBytes(short, name), ':')
		short = append(append(short, value...), ',')
		if len(short) > 3*maxArguments {
			break
		}
	}
	if count == 0 || len(short) > 3*maxArguments {
		return quoteStart(arguments, maxArguments)
	}
	short[len(short)-1] = '}'
	return short
}

// quoteStart returns a JSON string with the first n bytes of a value's text.
func quoteStart(value []byte, n int) []byte {
	if text := rawjson.String(value); text != "" {
		return rawjson.Quote(safetext.Clip(text, n))
	}
	return rawjson.Quote(safetext.Clip(string(value[:min(len(value), n+1)]), n))
}
