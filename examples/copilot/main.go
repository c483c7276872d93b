// Copilot puts a model on the tools of the logbook and shop examples, and answers one question.
//
//	go install ./examples/...
//	copilot anthropic/NAME "When does the spring sale end?"
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/models"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: copilot PROVIDER/MODEL QUESTION")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, modelName, question string) error {
	model, err := models.Open(modelName)
	if err != nil {
		return err
	}
	h, err := host.New(host.Config{
		Model:   model,
		Servers: []host.Server{{Name: "logbook", Handler: stdio.Dial("logbook")}, {Name: "shop", Handler: stdio.Dial("shop")}},
		// With no Approve function, a tool that no rule allows is refused. So no ticket gets closed.
		Rules: []guard.Rule{{Tool: "logbook__search_logbook", Action: guard.Allow}, {Tool: "shop__*", Action: guard.Allow}},
		OnEvent: func(e host.Event) {
			if e.Kind == host.EventCall {
				log.Printf("calling %q", e.Tool)
			}
		},
	})
	if err != nil {
		return err
	}
	defer h.Close()

	answer, err := h.Ask(ctx, question)
	if err != nil {
		return err
	}
	fmt.Println(answer)
	return nil
}
