package server_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

type Stay struct {
	Guests int `json:"guests" validate:"required,min=1,max=8"`
	From   int `json:"from" example:"3"`
	Until  int `json:"until" validate:"gtfield=From"`
}

func checkStay(arguments any) error {
	if stay, ok := arguments.(*Stay); ok && stay.Until <= stay.From {
		return errors.New("until must be after from")
	}
	return nil
}

func bookStay(context.Context, Stay) (string, error) { return "booked", nil }

func ExampleValidator() {
	srv := server.New("hotel", server.Validator(checkStay))
	srv.Add(server.Tool("book", bookStay).Describe("Books a room."))

	for _, stay := range []Stay{{Guests: -5, From: 3, Until: 4}, {Guests: 2, From: 3, Until: 1}} {
		_, err := client.Call[string](context.Background(), client.New(srv), "book", stay)
		fmt.Println(err)
	}
	// Output:
	// the tool book failed: guests: must be at least 1, got -5
	// the tool book failed: until must be after from
}

func TestValidatorRunsBeforeAnythingElse(t *testing.T) {
	srv := server.New("hotel", server.Validator(checkStay))
	if err := srv.Add(tool("plain", bookStay), tool("confirmed", bookStay).Confirm("Book?"), server.Prompt("plan", bookStay).Describe("Plans.")); err != nil {
		t.Fatal(err)
	}
	mcptest.Run(t, srv, func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		for _, name := range []string{"plain", "confirmed"} {
			_, err := client.Call[string](t.Context(), c, name, Stay{Guests: 1, From: 2, Until: 1})
			wantText(t, fmt.Sprint(err), "until must be after from")
		}
		if got, err := client.Call[string](t.Context(), c, "plain", Stay{Guests: 1, From: 1, Until: 2}); got != "booked" {
			t.Errorf("got %q, %v", got, err)
		}
		_, err := c.GetPrompt(t.Context(), "plan", map[string]string{"guests": "1", "from": "2", "until": "1"})
		wantError(t, err, mcp.CodeInvalidParams, "until must be after from")
	})
}

func TestUnenforcedRuleIsLoggedOnce(t *testing.T) {
	logOf := func(options ...server.Option) string {
		var log strings.Builder
		config := server.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}
		srv := server.New("hotel", append(options, config)...)
		if err := srv.Add(tool("one", bookStay), tool("many", mirror[struct{ Stays []Stay }])); err != nil {
			t.Fatal(err)
		}
		return log.String()
	}
	log := logOf()
	if wantText(t, log, "Stay.Until", "nothing enforces gtfield=From"); strings.Count(log, "\n") != 1 {
		t.Errorf("want one line, got %s", log)
	}
	if log := logOf(server.Validator(checkStay)); log != "" {
		t.Errorf("with a validator, got %s", log)
	}
}
