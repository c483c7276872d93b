// Dice is the smallest MCP App: a tool, and a page that shows its result.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"

	"github.com/toolbus-mcp/toolbus"
	"github.com/toolbus-mcp/toolbus/server"
)

//go:embed die.html
var dieHTML string

type Roll struct {
	Pips int `json:"pips"`
}

func roll(context.Context, struct{}) (server.Result[Roll], error) {
	pips := 1 + rand.IntN(6)
	return server.Result[Roll]{Value: Roll{pips}, Text: fmt.Sprintf("You rolled %d.", pips)}, nil
}

func main() {
	s := server.New("dice")
	s.Add(server.Tool("roll", roll).Describe("Roll a die.").Page(server.Page("die", dieHTML)))
	toolbus.Main(s)
}
