package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// UnwrapCall returns the real call inside the arguments of [CallTool] or [CallReadTool]. Its error is for the model.
func UnwrapCall(outer json.RawMessage) (name string, arguments json.RawMessage, err error) {
	members := mcp.Split(outer)
	name = members.Text("name")
	switch {
	case name == "":
		return "", nil, errors.New(`"name" must be the name of a tool that ` + FindTools + ` gave`)
	case name == FindTools || name == CallReadTool || name == CallTool || name == ReadResult:
		return "", nil, errNested(name)
	}
	if stray := members.Without("name", "arguments"); len(stray) > 0 { // To drop it would make another call than was meant.
		return name, nil, fmt.Errorf(`%.100q is in the wrong place; the tool's own arguments go inside "arguments"`, stray[0].Name)
	}
	value := jsontext.Value(members.Get("arguments"))
	if rawjson.Kind(value) == '"' { // Many models write a nested object as text.
		value = jsontext.Value(strings.TrimSpace(rawjson.String(value)))
		if len(value) > 0 && (!value.IsValid(rawjson.Options) || rawjson.Depth(value) > (mcp.Limits{}).OrDefaults().Depth || value.Compact() != nil) {
			return name, nil, errors.New(`"arguments" is text that is not valid JSON; give an object`)
		}
	}
	switch {
	case rawjson.IsNull(value):
		return name, json.RawMessage("{}"), nil
	case rawjson.Kind(value) != '{':
		return name, nil, errors.New(`"arguments" must be an object`)
	}
	return name, json.RawMessage(value), nil
}

// errNested refuses to call one of the gateway's own tools through another.
func errNested(name string) error {
	return fmt.Errorf("call %s directly, not through another tool", name)
}
