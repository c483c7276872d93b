package pin

import (
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// routeAtEnd matches how package openapi ends a description: with the route.
var routeAtEnd = lazy.Regexp(`(?:^|\n\n)([A-Z]+ /.*)$`)

// routeOf returns the method and path that end the description of a tool from an OpenAPI document, or "".
func routeOf(tool []byte) string {
	match := routeAtEnd().FindStringSubmatch(rawjson.String(rawjson.Get(tool, "description")))
	if match == nil {
		return ""
	}
	return match[1]
}

// routeChanges reports a tool that has left its pinned route. That is no mere wording: its calls would go elsewhere.
func routeChanges(pinned, offered []byte) []compat.Change {
	before := routeOf(pinned)
	if before == "" || before == routeOf(offered) {
		return nil
	}
	return []compat.Change{{Path: []string{"route"}, Summary: fmt.Sprintf("is no longer %.200s", before), Breaking: true}}
}
