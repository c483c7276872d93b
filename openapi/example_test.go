package openapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/openapi"
)

var document = []byte(`
openapi: 3.1.0
info: {title: Pets, version: "1"}
paths:
  /pets/{id}:
    get:
      operationId: getPet
      summary: Looks up a pet.
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
`)

// A service offers its own routes as tools. Calls never leave the process.
func Example() {
	ctx := context.Background()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /pets/{id}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "Pet %s is called Rex.", r.PathValue("id"))
	})

	api, err := openapi.New(ctx, document, openapi.Options{Handler: mux})
	if err != nil {
		log.Fatal(err)
	}
	for _, problem := range api.Problems() {
		log.Print(problem)
	}

	result, err := client.New(api).CallTool(ctx, "getPet", map[string]any{"id": 7})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text())
	// Output: Pet 7 is called Rex.
}

// Some of a remote API's operations, with a token.
func ExampleLoad() {
	ctx := context.Background()
	token := "..."

	api, err := openapi.Load(ctx, "https://git.example/swagger.v1.json", openapi.Options{
		BaseURL: "https://git.example/api/v1",
		Header:  http.Header{"Authorization": {"token " + token}},
		Select:  openapi.Selection{Tags: []string{"issue"}, Methods: []string{"!DELETE"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(api.BaseURL())
}
