package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxValueBytes = 120
	maxMembers    = 24
	maxLevels     = 2 // of objects whose members are abridged one by one
)

// abridge returns a copy of a call's arguments in which long values are shortened.
// The short ones stay, wherever they stand, since they tell one call from another.
func abridge(arguments json.RawMessage) json.RawMessage {
	return abridgeValue(arguments, maxLevels)
}

func abridgeValue(value json.RawMessage, levels int) json.RawMessage {
	switch kind := rawjson.Kind(value); {
	case len(value) <= maxValueBytes:
		return bytes.Clone(value)
	case kind == '"':
		return rawjson.Quote(clip(rawjson.String(value), maxValueBytes))
	case kind != '{' || levels == 0:
		return rawjson.Quote(clip(string(value), maxValueBytes))
	}
	members := mcp.Split(value)
	var short mcp.Object
	for _, m := range members[:min(len(members), maxMembers)] {
		short = append(short, mcp.Member{Name: clip(m.Name, maxValueBytes), Value: abridgeValue(m.Value, levels-1)})
	}
	if len(members) > maxMembers {
		short = short.With("…", rawjson.Quote(fmt.Sprintf("%d more", len(members)-maxMembers)))
	}
	return short.JSON()
}

// clip shortens text to about n bytes by dropping its middle, since paths and addresses differ at the end.
func clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return safetext.Head(text, n/2) + "…" + strings.ToValidUTF8(text[len(text)-n/2:], "")
}
