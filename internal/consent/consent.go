// Package consent is the form with which a person is asked for a yes.
package consent

import (
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Form has a field, so that a host has something to draw. The field is
// optional and starts as true, so that accepting the form is enough.
const Form = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"Confirm","default":true}}}`

// Given reports whether the content of an accepted [Form] means yes.
func Given(content mcp.Object) bool {
	box := content.Get("confirm")
	return rawjson.IsNull(box) || rawjson.Kind(box) == 't' || rawjson.String(box) == "true"
}
