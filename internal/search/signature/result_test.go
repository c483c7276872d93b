package signature_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/search/signature"
)

func TestResultTakesOffOnlyAMarkedWrapper(t *testing.T) {
	const integer = `"type":"object","required":["result"],"properties":{"result":{"type":"integer"}}`
	for schema, want := range map[string]string{
		`{` + integer + `,"x-fastmcp-wrap-result":true}`:                  "integer",
		`{` + integer + `,"title":"addOutput"}`:                           "integer",
		`{` + integer + `,"title":"SumOutput"}`:                           "{result: integer}",
		`{` + integer + `}`:                                               "{result: integer}",
		`{"title":"getOutput","properties":{"result":{"type":"string"}}}`: "",
	} {
		if got := signature.Result([]byte(schema), 200); got != want {
			t.Errorf("%s gave %q, want %q", schema, got, want)
		}
	}
}
