package input_test

import (
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi/internal/input"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const components = `{
	"Id": {"type":"integer","readOnly":true},
	"Tree": {"type":"object","properties":{"name":{"type":"string"},"kids":{"type":"array","items":{"$ref":"#/components/schemas/Tree"}}}},
	"Pet": {"type":"object","required":["kind"],"properties":{"kind":{"type":"string"}},"oneOf":[{"$ref":"#/components/schemas/Cat"},{"$ref":"#/components/schemas/Dog"}]},
	"Cat": {"allOf":[{"$ref":"#/components/schemas/Pet"},{"properties":{"kind":{"enum":["cat"]},"lives":{"type":"integer"}}}]},
	"Dog": {"allOf":[{"$ref":"#/components/schemas/Pet"},{"required":["bark"],"properties":{"kind":{"enum":["dog"]},"bark":{"type":"boolean"}}}]},
	"Loop": {"allOf":[{"$ref":"#/components/schemas/Loop"}],"anyOf":[{"$ref":"#/components/schemas/Loop"}]},
	"Fork": {"anyOf":[{"type":"array","items":{"$ref":"#/components/schemas/Fork"}},{"type":"array","items":{"$ref":"#/components/schemas/Fork"}}]}
}`

// operation returns an operation with these members: a PATCH if it takes a patch, and else a POST.
// In them, "@Tree" stands for a reference to a component.
func operation(t testing.TB, members string) (*input.Schemas, *spec.Operation) {
	t.Helper()
	members = strings.ReplaceAll(members, `"@`, `"#/components/schemas/`)
	method := "post"
	if strings.Contains(members, "patch+json") {
		method = "patch"
	}
	text := `{"openapi":"3.0.3","paths":{"/a":{"` + method + `":{` + members + `}}},"components":{"schemas":` + components + `}}`
	doc, err := spec.Parse(t.Context(), spec.Source{Data: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	if err := doc.Operations[0].Problem; err != nil {
		t.Fatal(err)
	}
	return input.New(doc), doc.Operations[0]
}

func body(schema string, mediaTypes ...string) string {
	if mediaTypes == nil {
		mediaTypes = []string{"application/json"}
	}
	var contents []string
	for _, mediaType := range mediaTypes {
		contents = append(contents, `"`+mediaType+`":{"schema":`+schema+`}`)
	}
	return `"requestBody":{"required":true,"content":{` + strings.Join(contents, ",") + `}}`
}
