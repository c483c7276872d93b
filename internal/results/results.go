// Package results lets a model work with a tool's result that is too large to show.
//
// [Summary] stands in for the result, and [Read] answers the tool that pages it, searches it, or takes
// a path into its JSON. Whoever calls them keeps the text. All take time in proportion to its size.
package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	// ToolName is the name of [Tool].
	ToolName = "read_result"

	// Limit is the size of the largest result that a model is shown whole, by default.
	Limit = 32 << 10

	// MaxNoteBytes is more than any [Excerpt.Note] has.
	MaxNoteBytes = 1 << 10

	maxHandleBytes = 128
	maxSearchBytes = 200
	maxPathBytes   = 500
)

// An Excerpt is what a model is told of a large result.
type Excerpt struct {
	// Text comes from the result, so it is somebody else's words. It may be empty.
	Text string

	// Note says what Text is, and how to go on. It has nothing from the result.
	Note string

	// IsError says that the query could not be answered. Note then has the cause, and Text may show what is there.
	IsError bool
}

// Tool returns the definition of the tool whose arguments are a [Query].
func Tool() mcp.Tool {
	var tool mcp.Tool
	if err := rawjson.Unmarshal([]byte(definition), &tool); err != nil {
		panic(err)
	}
	return tool
}

const definition = `{"name":"` + ToolName + `",` +
	`"description":"Read, search or pick from a result that was too large to show. Use it only with a handle that such a result gave you.",` +
	`"inputSchema":{"type":"object","properties":{"handle":{"type":"string"},` +
	`"path":{"type":"string","description":"A part of JSON: items[3], items[0:20].name, items[*].{id,name}"},` +
	`"search":{"type":"string","description":"Plain text to find, in any letter case."},` +
	`"offset":{"type":"integer","description":"The byte to start at."}},"required":["handle"]},` +
	`"annotations":{"readOnlyHint":true,"openWorldHint":false}}`

// A Query asks for part of a result. Search and Offset apply to what Path selects, or to the whole text if it is empty.
type Query struct {
	Handle string
	Path   string
	Search string
	Offset int
}

// ParseQuery reads the arguments of [Tool]. Its error is for the model.
func ParseQuery(arguments json.RawMessage) (Query, error) {
	members := mcp.Split(arguments)
	for _, name := range []string{"handle", "path", "search"} {
		if value := members.Get(name); !rawjson.IsNull(value) && rawjson.Kind(value) != '"' {
			return Query{}, errors.New("handle, path and search must be strings, and offset an integer")
		}
	}
	q := Query{Handle: members.Text("handle"), Path: members.Text("path"), Search: members.Text("search")}
	if given := members.Get("offset"); !rawjson.IsNull(given) {
		n, err := strconv.ParseFloat(cmp.Or(rawjson.String(given), string(given)), 64)
		if err != nil || n != math.Trunc(n) {
			return Query{}, errors.New("handle, path and search must be strings, and offset an integer")
		}
		q.Offset = int(max(-1, min(n, math.MaxInt32)))
	}
	switch {
	case q.Handle == "" || len(q.Handle) > maxHandleBytes:
		return Query{}, errors.New("handle must be the one that came with a large result")
	case len(q.Search) > maxSearchBytes:
		return Query{}, fmt.Errorf("search may have %d bytes; look for a part of it", maxSearchBytes)
	case len(q.Path) > maxPathBytes:
		return Query{}, fmt.Errorf("path may have %d bytes", maxPathBytes)
	}
	return q, nil
}

// maxDepth is the deepest nesting that counts as JSON. Each level costs a pass over what is inside it.
const maxDepth = 128

// asJSON returns data without the white space around it, or nil if it is not one JSON value.
func asJSON(data []byte) []byte {
	scanner := rawjson.Scan(data, maxDepth)
	value := scanner.Value()
	if scanner.End() > rawjson.RepeatedName {
		return nil
	}
	return value
}

func isContainer(value []byte) bool {
	kind := rawjson.Kind(value)
	return kind == '{' || kind == '['
}
