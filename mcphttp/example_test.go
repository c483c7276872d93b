package mcphttp_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

func Example() {
	s := server.New("status")
	s.Add(server.Tool("check", func(context.Context, struct{}) (string, error) {
		return "all is well", nil
	}).Describe("Check the service."))

	endpoint := &mcphttp.Server{Handler: s}
	defer endpoint.Close()
	web := httptest.NewServer(endpoint)
	defer web.Close()

	c := client.New(mcphttp.Dial(web.URL))
	defer c.Close()
	fmt.Println(client.Call[string](context.Background(), c, "check", nil))
	// Output: all is well <nil>
}

// An address that other machines can reach needs Authorize or AllowAnyone.
func ExampleServer_ListenAndServe() {
	endpoint := &mcphttp.Server{Handler: server.New("status")}
	if err := endpoint.ListenAndServe(context.Background(), ":8080"); err != nil { // on loopback
		log.Fatal(err)
	}
}
