package openapi_test

import (
	"encoding/json"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi"
)

func BenchmarkFirstList(b *testing.B) {
	for _, name := range []string{"stripe.yaml.gz", "discord.json.gz"} {
		b.Run(name, func(b *testing.B) {
			document := readShared(b, name)
			b.ReportAllocs()
			for b.Loop() {
				api, err := openapi.New(b.Context(), document, openapi.Options{})
				if err != nil {
					b.Fatal(err)
				}
				if _, err := api.ServeMCP(b.Context(), &mcp.Request{Method: mcp.MethodListTools}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCall(b *testing.B) {
	api, err := openapi.New(b.Context(), shop, openapi.Options{Handler: echo})
	if err != nil {
		b.Fatal(err)
	}
	c := client.New(api)
	b.ReportAllocs()
	for b.Loop() {
		result, err := c.CallTool(b.Context(), "get_pets_by_id", json.RawMessage(`{"id":7}`))
		if err != nil || result.IsError {
			b.Fatal(result, err)
		}
	}
}
