package stdio_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func ExampleDial() {
	c := client.New(stdio.Dial("go", "run", "../examples/shop"))
	defer c.Close()
	for tool, err := range c.Tools(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tool.Name)
	}
	// Output:
	// get_campaign
	// search_docs
}

// Any byte stream can stand in for standard input and output.
func ExampleDialer_DialStream() {
	s := server.New("status")
	s.Add(server.Tool("check", func(context.Context, struct{}) (string, error) {
		return "all is well", nil
	}).Describe("Check the service."))

	var dialer stdio.Dialer
	c := client.New(dialer.DialStream(func(context.Context) (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		end := &stdio.Server{Handler: s, In: far, Out: far}
		go end.Serve(context.Background()) // until near is closed
		return near, nil
	}))
	defer c.Close()
	fmt.Println(client.Call[string](context.Background(), c, "check", nil))
	// Output: all is well <nil>
}
