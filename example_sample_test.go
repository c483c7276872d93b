package toolbus_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

type Numbers struct {
	A int `json:"a"`
	B int `json:"b"`
}

type Sum struct {
	Sum int `json:"sum"`
}

func add(_ context.Context, in Numbers) (Sum, error) {
	return Sum{Sum: in.A + in.B}, nil
}

type Visitor struct {
	Name string `json:"name"`
}

func greet(ctx context.Context, _ struct{}) (string, error) {
	who, err := server.Ask[Visitor](ctx, "Who is there?")
	if errors.Is(err, server.ErrDeclined) {
		return "Nobody.", nil
	} else if err != nil {
		return "", err
	}
	return "Hello, " + who.Name + ".", nil
}

func motd(context.Context, struct{}) (string, error) { return "Grüße, 世界", nil }

type Review struct {
	Topic string `json:"topic"`
}

func review(_ context.Context, in Review) (string, error) { return "Review " + in.Topic + ".", nil }

// A server with tools, a question, a resource and a prompt, and a client in the same process.
func Example() {
	s := server.New("peer")
	s.Add(
		server.Tool("add", add).Describe("Add two numbers."),
		server.Tool("greet", greet).Describe("Greet the user by name."),
		server.Resource("note://motd", motd),
		server.Prompt("review", review),
	)

	ctx := context.Background()
	c := client.New(s)
	defer c.Close()
	c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: mcp.Decline}, nil
	}
	sum, err := client.Call[Sum](ctx, c, "add", Numbers{A: 2, B: 3})
	if err != nil {
		log.Fatal(err)
	}
	greeting, err := client.Call[string](ctx, c, "greet", nil)
	if err != nil {
		log.Fatal(err)
	}
	note, err := c.ReadResource(ctx, "note://motd")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sum.Sum, greeting, note.Contents[0].Text)
	// Output: 5 Nobody. Grüße, 世界
}
