package server

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// AllowExtraArguments makes the tool accept names that are not fields of its input, or of the
// structs within that, and says so in its schema. The function can read them through [RequestFrom].
//
// If an extra name looks like a slip for a field that was not sent, the result ends with a note that says so.
func (d *ToolDef) AllowExtraArguments() *ToolDef {
	d.extraArguments = true
	return d
}

// noteNearMisses makes a tool that allows extra arguments point out those that were probably meant for a field.
func (t *tool) noteNearMisses() {
	run, check := t.run, t.checkArguments
	note := func(arguments []byte) string { return strings.Join(t.input.NearMisses(arguments), "\n") }
	explain := func(err error, arguments []byte) error {
		if text := note(arguments); text != "" {
			return fmt.Errorf("%w\n%s", err, text)
		}
		return err
	}
	t.checkArguments = func(arguments json.RawMessage) error {
		if err := check(arguments); err != nil {
			return explain(err, arguments)
		}
		return nil
	}
	t.run = func(c *call) (*mcp.Result, error) {
		res, err := run(c)
		if err != nil {
			return nil, explain(err, c.req.Arguments())
		}
		if text := note(c.req.Arguments()); text != "" {
			blocks := slices.Collect(rawjson.Elements(res.Fields.Get("content")))
			res.Fields = res.Fields.With("content", rawjson.Array(append(blocks, textBlock(text))))
		}
		return res, nil
	}
}
