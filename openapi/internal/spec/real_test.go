package spec_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

func TestPlainDocument(t *testing.T) {
	doc, err := spec.Parse(t.Context(), spec.Source{Data: []byte(`{"openapi":"3.1.0","paths":{"/a/{id}":{"get":{"operationId":"a"}}},"components":{"schemas":{"A":{"type":"string"}}}}`)})
	if err != nil {
		t.Fatal(err)
	}
	if schema, name := doc.Resolve("#/components/schemas/A"); name != "A" || schema == nil || doc.Operations[0].Parameters[0].Argument != "id" {
		t.Errorf("got %s, %s, %+v", schema, name, doc.Operations[0])
	}
}
