package script_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/script"
	"github.com/toolbus-mcp/toolbus/server"
)

func Example() {
	type number struct {
		N int `json:"n"`
	}
	math := server.New("math")
	math.Add(server.Tool("square", func(_ context.Context, in number) (number, error) {
		return number{in.N * in.N}, nil
	}).Describe("Square a number."))
	g := gateway.New(gateway.Config{})
	defer g.Close()
	if err := g.Mount(gateway.Server{Name: "math", Handler: math}); err != nil {
		log.Fatal(err)
	}

	runner := script.New(script.Config{})
	defer runner.Close()
	tool := runner.Tool()
	tool.Always = true // also without tool search
	if err := g.SetTools(tool); err != nil {
		log.Fatal(err)
	}

	res, err := client.New(g).CallTool(context.Background(), script.RunScript, map[string]string{"code": `
		const squares = await Promise.all([1, 2, 3].map(n => tools.math.square({n})));
		return squares.map(s => s.n);
	`})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Text())
	// Output: [1,4,9]
}
