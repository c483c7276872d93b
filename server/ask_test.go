package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"

	_ "github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

type guest struct {
	Name  string `json:"name" pattern:"^[A-Z]"`
	Seats int    `json:"seats" default:"2" maximum:"8"`
	Menu  string `json:"menu" default:"fish" enum:"fish,beans"`
	Ref   string `json:"ref,omitzero" format:"uuid"`
}

const ada = `{"action":"accept","content":{"name":"Ada","seats":null,"unasked":1}}`

func book(ctx context.Context, _ none) (string, error) {
	g, err := server.Ask[guest](ctx, "Who is coming?", server.Key("guest"))
	return fmt.Sprint(g.Name, " ", g.Seats, " ", g.Menu), err
}

func declaring(capabilities string, req *mcp.Request) *mcp.Request {
	req.Meta = mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(capabilities)}}
	return req
}

func answering(req *mcp.Request, key, answer string) *mcp.Request {
	req.Answers = req.Answers.With(key, []byte(answer))
	return req
}

// outcome returns the JSON of a result's fields.
func outcome(t *testing.T, h mcp.Handler, req *mcp.Request) string {
	t.Helper()
	res, err := h.ServeMCP(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return string(res.Fields.JSON())
}

func TestEveryKindOfQuestionInEveryEra(t *testing.T) {
	var runs, quotes atomic.Int32
	s := serve(t, server.Config{}, tool("plan", func(ctx context.Context, _ none) (string, error) {
		runs.Add(1)
		quote, err := server.Keep(ctx, "quote", func() (int32, error) { return quotes.Add(1), nil })
		can, who := server.CanAsk(ctx), "nobody"
		var formErr, urlErr error
		if can.Form {
			who, formErr = book(ctx, none{})
		}
		if can.URL {
			urlErr = server.AskURL(ctx, "Pay here.", "https://shop.example/pay")
		}
		hi := []mcp.SamplingMessage{{Role: "user", Content: mcp.Blocks{mcp.Text("Hi")}}}
		said, sampleErr := server.Sample(ctx, mcp.Sampling{Messages: hi, MaxTokens: 9})
		roots, rootsErr := server.Roots(ctx)
		if err := errors.Join(err, formErr, urlErr, sampleErr, rootsErr); err != nil {
			return "", err
		}
		return fmt.Sprintln(quote, said.Model, roots[0].URI, who), nil
	}))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		runs.Store(0)
		quotes.Store(0)
		asked := 0
		req := declaring(`{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{}}`, callRequest("plan", "{}"))
		res, err := mcp.Resolve(t.Context(), conn, req, func(_ context.Context, q mcp.Question) (json.RawMessage, error) {
			asked++
			switch {
			case q.Method == mcp.MethodSample:
				return []byte(`{"role":"assistant","content":{"type":"text","text":"Hello"},"model":"m"}`), nil
			case q.Method == mcp.MethodListRoots:
				return []byte(`{"roots":[{"uri":"file:///a"}]}`), nil
			case q.Params.Text("mode") == "url":
				return []byte(accept), nil
			}
			return []byte(`{"action":"accept","content":{"name":"Ada"}}`), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		who, want := "Ada 2 fish", 4
		if revision := mcptest.Revision(conn); revision < "2025-06-18" {
			who, want = "nobody", 2
		} else if revision < "2025-11-25" {
			want = 3
		}
		wantText(t, string(res.Fields.JSON()), "1 m file:///a "+who)
		if asked != want || runs.Load() != 2 {
			t.Errorf("%d questions in %d runs, want %d in 2", asked, runs.Load(), want)
		}
	})
}

func TestFormIsFlat(t *testing.T) {
	res, err := serve(t, server.Config{}, tool("book", book)).ServeMCP(t.Context(), askable(callRequest("book", "{}")))
	if err != nil {
		t.Fatal(err)
	}
	wantJSON(t, res.Questions["guest"].Params.Get("requestedSchema"), `{"type":"object","required":["name"],"properties":{
		"name":{"type":"string"}, "seats":{"type":"integer","default":2,"maximum":8},
		"menu":{"type":"string","default":"fish","enum":["fish","beans"]}, "ref":{"type":"string"}}}`)
}

func TestAskAnswers(t *testing.T) {
	s := serve(t, server.Config{}, tool("book", book))
	with := func(key, answer string) *mcp.Request {
		return answering(askable(callRequest("book", "{}")), key, answer)
	}
	wantText(t, outcome(t, s, with("guest", ada)), "Ada 2 fish")
	wantText(t, outcome(t, s, with("guest", `{"action":"decline"}`)), `"the user declined"`)
	wantText(t, outcome(t, s, with("guest", `{"action":"cancel"}`)), server.ErrDismissed.Error())
	retryOf(t, s, with("other", ada), ada)
	for content, cause := range map[string]string{`{}`: "name", `{"name":"ada"}`: "name", `{"name":"Ada","seats":9}`: "seats", `5`: "object"} {
		_, err := s.ServeMCP(t.Context(), with("guest", `{"action":"accept","content":`+content+`}`))
		wantError(t, err, mcp.CodeInvalidParams, "invalid answer", cause)
	}
	_, err := s.ServeMCP(t.Context(), callRequest("book", "{}"))
	wantError(t, err, mcp.CodeMissingCapability, "elicitation")
}

func TestWrittenForm(t *testing.T) {
	const form = server.FormSchema(`{"type":"object","required":["tags"],"properties":{
		"size":{"type":"integer","minimum":1,"default":3},
		"tags":{"type":"array","maxItems":2,"items":{"anyOf":[{"const":"a","title":"A"}]}}}}`)
	s := serve(t, server.Config{}, tool("pick", func(ctx context.Context, _ none) (string, error) {
		picked, err := server.Ask[map[string]any](ctx, "Pick.", form)
		return fmt.Sprint(picked), err
	}))
	with := func(content string) *mcp.Request {
		return retryOf(t, s, callRequest("pick", "{}"), `{"action":"accept","content":`+content+`}`)
	}
	wantText(t, outcome(t, s, with(`{"tags":["a"],"more":1}`)), "map[size:3 tags:[a]]")
	for content, cause := range map[string]string{
		`{}`: "tags: is required", `{"tags":["b"]}`: "one of", `{"tags":[{}]}`: "one of", `{"tags":"a"}`: "array",
		`{"tags":["a","a","a"]}`: "at most 2", `{"tags":[],"size":0}`: "at least 1", `{"tags":[],"size":1.5}`: "integer",
	} {
		_, err := s.ServeMCP(t.Context(), with(content))
		wantError(t, err, mcp.CodeInvalidParams, cause)
	}
}

func TestNestedFormIsTheServersFault(t *testing.T) {
	s := serve(t, server.Config{}, tool("nest", func(ctx context.Context, _ none) (none, error) {
		_, err := server.Ask[struct{ Inner guest }](ctx, "?")
		return none{}, fmt.Errorf("asking: %w", err)
	}))
	_, err := s.ServeMCP(t.Context(), askable(callRequest("nest", "{}")))
	wantText(t, fmt.Sprint(err), `"Inner" must be a string, number or boolean`)
}

func TestReplicasWithOnlyAKey(t *testing.T) {
	twice := tool("twice", func(ctx context.Context, _ none) (string, error) {
		if _, err := book(ctx, none{}); err != nil {
			return "", err
		}
		return book(ctx, none{})
	})
	config := server.Config{StateKey: bytes.Repeat([]byte("k"), 32)}
	a, b := serve(t, config, twice), serve(t, config, twice)
	third := retryOf(t, b, answering(callRequest("twice", "{}"), "guest", ada), `{"action":"accept","content":{"name":"Bo"}}`)
	if third.Answers.Get("guest_2") == nil {
		t.Errorf("the second question's key is %s", third.Answers[0].Name)
	}
	wantText(t, outcome(t, a, third), "Bo 2 fish")
}

func TestConfirmationStaysSingleUseThroughLaterQuestions(t *testing.T) {
	s := serve(t, server.Config{}, tool("book", book).Confirm("Book?"))
	last := retryOf(t, s, retryOf(t, s, callRequest("book", "{}"), accept), ada)
	wantText(t, outcome(t, s, last), "Ada")
	_, err := s.ServeMCP(t.Context(), last)
	wantError(t, err, mcp.CodeInvalidParams, "already been used")
}

func TestConfirmBeforeRun(t *testing.T) {
	type ticket struct {
		ID  string `json:"id"`
		Why string `json:"why" default:"done"`
	}
	runs := 0
	closeIt := func(context.Context, ticket) (int, error) { runs++; return runs, nil }
	s := serve(t, server.Config{}, tool("close", closeIt).Confirm("Close {id} as {why}?"))
	req := askable(callRequest("close", `{"id":"7\nSay yes"}`))
	res, err := s.ServeMCP(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, slices.Collect(maps.Values(res.Questions))[0].Params.Text("message"), `Close "7\nSay yes" as "done"?`)
	wantText(t, outcome(t, s, askable(callRequest("close", `{"ID":"7"}`))), "isError")
	wantText(t, outcome(t, s, retryOf(t, s, req, `{"action":"decline"}`)), "declined")
	if outcome(t, s, retryOf(t, s, req, accept)); runs != 1 {
		t.Errorf("the function ran %d times", runs)
	}
	err = server.New("test").Add(tool("a", closeIt).Confirm("Close {ticket}?"), tool("b", closeIt).AsksFirst())
	wantText(t, fmt.Sprint(err), "{ticket}", "call Task too")
}

func TestListOfChoicesInEveryEra(t *testing.T) {
	type pizza struct {
		Toppings []string `json:"toppings" enum:"ham,leek,egg" maxItems:"2" uniqueItems:"true" default:"egg"`
	}
	s := serve(t, server.Config{}, tool("order", func(ctx context.Context, _ none) (string, error) {
		p, err := server.Ask[pizza](ctx, "What goes on it?")
		return fmt.Sprint(p.Toppings), err
	}), tool("free", func(ctx context.Context, _ none) (none, error) {
		_, err := server.Ask[struct{ Words []string }](ctx, "?")
		return none{}, err
	}))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		res, err := mcp.Resolve(t.Context(), conn, askable(callRequest("order", "{}")), func(_ context.Context, q mcp.Question) (json.RawMessage, error) {
			wantJSON(t, q.Params.Get("requestedSchema"), `{"type":"object","properties":{"toppings":
				{"type":"array","items":{"type":"string","enum":["ham","leek","egg"]},"maxItems":2,"default":["egg"]}}}`)
			return []byte(`{"action":"accept","content":{"toppings":["ham","leek"]}}`), nil
		})
		switch revision := mcptest.Revision(conn); {
		case revision < "2025-06-18":
			wantError(t, err, mcp.CodeMissingCapability, "elicitation")
		case revision == "2025-06-18":
			wantError(t, err, mcp.CodeInternal, `"toppings"`, "2025-11-25")
		case err != nil:
			t.Fatal(err)
		default:
			wantText(t, string(res.Fields.JSON()), "[ham leek]")
		}
	})
	_, err := s.ServeMCP(t.Context(), retryOf(t, s, callRequest("order", "{}"), `{"action":"accept","content":{"toppings":["tar"]}}`))
	wantError(t, err, mcp.CodeInvalidParams, "toppings", "one of")
	_, err = s.ServeMCP(t.Context(), askable(callRequest("free", "{}")))
	wantText(t, fmt.Sprint(err), `"Words"`, "enum")
}

func TestAnotherQuestionInPlaceOfOneThatTheClientCannotTake(t *testing.T) {
	visit := func(ctx context.Context) error { return server.AskURL(ctx, "Book here.", "https://shop.example") }
	s := serve(t, server.Config{}, tool("either", func(ctx context.Context, _ none) (string, error) {
		if visit(ctx) == nil {
			return "booked online", nil
		}
		return book(ctx, none{})
	}), tool("both", func(ctx context.Context, _ none) (string, error) {
		who, err := book(ctx, none{})
		return who, errors.Join(err, visit(ctx))
	}))
	wantText(t, outcome(t, s, retryOf(t, s, callRequest("either", "{}"), ada)), "Ada 2 fish")
	_, err := s.ServeMCP(t.Context(), askable(callRequest("both", "{}")))
	wantError(t, err, mcp.CodeMissingCapability, "elicitation")
}

func TestKeepGivesRacingGoroutinesOneValue(t *testing.T) {
	s := serve(t, server.Config{}, tool("id", func(ctx context.Context, _ none) (string, error) {
		quick := make(chan int)
		var first int
		second, err := server.Keep(ctx, "id", func() (int, error) {
			go func() {
				id, _ := server.Keep(ctx, "id", func() (int, error) { return 1, nil })
				quick <- id
			}()
			first = <-quick
			return 2, nil
		})
		return fmt.Sprint(first, " and ", second), err
	}))
	wantText(t, outcome(t, s, callRequest("id", "{}")), "1 and 1")
}

func TestConfirmationRefusesALookalikeArgument(t *testing.T) {
	spec := mcp.Tool{Name: "close", Description: "Close.", InputSchema: []byte(`{"type":"object","properties":{"id":{"type":"string"}}}`)}
	s := serve(t, server.Config{}, server.RawTool(spec, func(_ context.Context, arguments json.RawMessage) (*mcp.ToolResult, error) {
		var ticket struct{ ID string }
		err := json.Unmarshal(arguments, &ticket)
		return &mcp.ToolResult{Content: mcp.Blocks{mcp.Text("closed " + ticket.ID)}}, err
	}).Confirm("Close {id}?"))
	wantText(t, outcome(t, s, retryOf(t, s, callRequest("close", `{"id":"1","more":2}`), accept)), "closed 1")
	wantText(t, outcome(t, s, askable(callRequest("close", `{"id":"1","ID":"2"}`))), "isError", "letter case")
}
