package exchange

import (
	"bytes"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// Inputs returns op without the parameters that c supplies, and without a form's field that repeats a bearer token.
func (c Credentials) Inputs(doc *spec.Document, op *spec.Operation) *spec.Operation {
	isSupplied := func(p spec.Parameter) bool { return c.Supplies(doc, p) }
	hasField := op.Body != nil && slices.ContainsFunc(op.Body.Contents, func(content spec.Content) bool { return hasTokenField(doc, content) })
	if !hasField && !slices.ContainsFunc(op.Parameters, isSupplied) {
		return op
	}
	inputs := *op
	inputs.Parameters = slices.DeleteFunc(slices.Clone(op.Parameters), isSupplied)
	if hasField {
		inputs.Body = withoutTokenField(doc, *op.Body)
	}
	return &inputs
}

// hasTokenField goes by the words that Slack uses. An "access token" in a form is as a rule what the call is about.
func hasTokenField(doc *spec.Document, content spec.Content) bool {
	if !strings.Contains(content.MediaType, "form") || !bytes.Contains(content.Schema, []byte(`"token"`)) {
		return false
	}
	about := rawjson.String(rawjson.Get(content.Schema, "properties", "token", "description"))
	for _, s := range doc.Schemes {
		if isBearer(s) {
			return strings.HasPrefix(strings.ToLower(about), "authentication token")
		}
	}
	return false
}

func withoutTokenField(doc *spec.Document, body spec.Body) *spec.Body {
	body.Contents = slices.Clone(body.Contents)
	for i, content := range body.Contents {
		if !hasTokenField(doc, content) {
			continue
		}
		required := slices.Collect(rawjson.Elements(rawjson.Get(content.Schema, "required")))
		required = slices.DeleteFunc(required, func(name []byte) bool { return rawjson.String(name) == "token" })
		body.Required = body.Required && len(required) > 0
		properties := withMember(rawjson.Get(content.Schema, "properties"), "token", nil)
		body.Contents[i].Schema = withMember(withMember(content.Schema, "properties", properties), "required", rawjson.Array(required))
	}
	return &body
}

// withMember returns an object in which a member has another value, or is gone if that is nil.
func withMember(object []byte, name string, value []byte) []byte {
	var members [][]byte
	for other, member := range rawjson.Members(object) {
		if string(other) == name {
			member = value
		}
		if member != nil {
			members = append(members, slices.Concat(rawjson.Quote(string(other)), []byte(":"), member))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}
