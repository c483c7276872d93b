package server_test

import (
	"context"
	"fmt"

	"github.com/toolbus-mcp/toolbus/server"
)

type Edit struct {
	ID       int                     `json:"id"`
	Assignee server.Optional[string] `json:"assignee,omitzero" minLength:"1"`
}

func editTicket(ctx context.Context, in Edit) (string, error) {
	switch {
	case in.Assignee.Valid:
		return "assigned to " + in.Assignee.Value, nil
	case in.Assignee.Null:
		return "unassigned", nil
	}
	return "unchanged", nil
}

func ExampleOptional() {
	s := server.New("tickets")
	s.Add(server.Tool("edit", editTicket).Describe("Edits a ticket."))

	for _, arguments := range []string{`{"id":1,"assignee":"ops"}`, `{"id":1,"assignee":null}`, `{"id":1}`} {
		res, _ := s.ServeMCP(context.Background(), callRequest("edit", arguments))
		fmt.Printf("%s\n", res.Fields.Get("content"))
	}
	// Output:
	// [{"type":"text","text":"assigned to ops"}]
	// [{"type":"text","text":"unassigned"}]
	// [{"type":"text","text":"unchanged"}]
}

type Shape interface{ Area() float64 }

type Circle struct {
	Radius float64 `json:"radius" minimum:"0"`
}

type Square struct {
	Side float64 `json:"side" default:"1"`
}

type Drawing struct {
	Shapes []Shape `json:"shapes"`
}

func (c Circle) Area() float64 { return 3.14 * c.Radius * c.Radius }
func (s Square) Area() float64 { return s.Side * s.Side }

func ExampleUnion() {
	s := server.New("canvas", server.Union("kind", map[string]Shape{
		"circle": Circle{},
		"square": Square{},
	}))
	s.Add(server.Tool("area", func(ctx context.Context, in Drawing) (total float64, err error) {
		for _, shape := range in.Shapes {
			total += shape.Area()
		}
		return total, nil
	}).Describe("Adds up areas."))

	res, _ := s.ServeMCP(context.Background(), callRequest("area", `{"shapes":[{"kind":"circle","radius":10},{"kind":"square"}]}`))
	fmt.Printf("%s\n", res.Fields.Get("structuredContent"))
	// Output: 315
}
