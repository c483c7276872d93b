// Teller is a stdio server for tests of replicas: teller LEDGER. Each call that runs appends its id to that file.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

type entry struct {
	ID string `json:"id"`
}

func main() {
	file, err := os.OpenFile(os.Args[1], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	record := func(_ context.Context, in entry) (string, error) {
		_, err := fmt.Fprintln(file, in.ID)
		return "recorded " + in.ID, err
	}
	// What it seals opens in no other process, and its effect has no protection against a second run.
	confirm := func(ctx context.Context, in entry) (string, error) {
		if err := server.Confirm(ctx, "Record "+in.ID+"?"); err != nil {
			return "", err
		}
		return record(ctx, in)
	}
	s := server.New("teller")
	for _, name := range []string{"plain", "approved", "limited"} {
		s.Add(server.Tool(name, record).Describe("Record an id."))
	}
	s.Add(
		server.Tool("confirm", confirm).Describe("Ask, and record an id."),
		server.Tool("job", confirm).Describe("Ask, and record an id, as a task.").Task(server.TaskOptional),
	)
	if err := stdio.Serve(context.Background(), s); err != nil {
		log.Fatal(err)
	}
}
