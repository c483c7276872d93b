package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	_ "github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

func wantCall[T any](t *testing.T, c *client.Client, tool string, want T) {
	t.Helper()
	if got, err := client.Call[T](t.Context(), c, tool, nil); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s gave %#v, %v; want %#v", tool, got, err, want)
	}
}

func giving[T any](name string, value T) *server.ToolDef {
	return server.Tool(name, func(context.Context, struct{}) (T, error) { return value, nil }).Describe("Give.")
}

func TestTypedResults(t *testing.T) {
	type job struct {
		Wait time.Duration `json:"wait"`
		Open any           `json:"open"`
	}
	type scored struct {
		Result []int `json:"result"`
	}
	type word string
	long := job{time.Minute, json.Number("9007199254740995")}
	s := server.New("test")
	s.Add(giving("job", long), giving("list", []int{1}), giving("scored", scored{[]int{2}}), giving("word", word("hi")),
		giving("text", "12"), giving("nothing", struct{}{}), giving("time", time.Unix(0, 0).UTC()),
		server.Tool("fail", func(context.Context, struct{}) (int, error) { return 0, errors.New("jammed") }).Describe("Fail."))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		wantCall(t, c, "job", long)
		wantCall(t, c, "list", []int{1})
		wantCall(t, c, "scored", scored{[]int{2}})
		wantCall(t, c, "word", word("hi"))
		wantCall(t, c, "text", "12")
		wantCall(t, c, "text", 12)
		wantCall(t, c, "nothing", struct{}{})
		wantCall(t, c, "time", time.Unix(0, 0).UTC())
		_, err := client.Call[int](t.Context(), c, "fail", nil)
		if failure, ok := errors.AsType[*client.ToolError](err); !ok || failure.Result.Text() != "jammed" {
			t.Errorf("a failure gave %v", err)
		}
		_, err = client.Call[int](t.Context(), c, "list", nil)
		wantError(t, err, "does not fit int")

		// A host may show either form alone, so neither is a placeholder.
		for _, tool := range []string{"text", "nothing"} {
			if res, err := c.CallTool(t.Context(), tool, nil); err != nil || res.StructuredContent != nil {
				t.Errorf("%s gave %+v, %v", tool, res, err)
			}
		}
		res, err := c.CallTool(t.Context(), "job", nil)
		if err != nil || res.Text() == "" || res.StructuredContent != nil && res.Text() != string(res.StructuredContent) {
			t.Errorf("job gave %+v, %v", res, err)
		}
	})
}

func TestFieldsThatTravelAsStrings(t *testing.T) {
	type quoted struct {
		On    bool        `json:"on,string"`
		ID    int64       `json:"id,string"`
		Price json.Number `json:"price,string"`
		Bare  json.Number `json:"bare"`
	}
	s := server.New("test")
	s.Add(server.Tool("echo", func(_ context.Context, in quoted) (quoted, error) { return in, nil }).Describe("Echo."))
	want := quoted{true, 9007199254740995, "1.50", "2.50"}
	if got, err := client.Call[quoted](t.Context(), client.New(s), "echo", want); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestOtherServersResults(t *testing.T) {
	c := serve(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) { return result(req.Name), nil })
	const placeholder = `{"content":[{"type":"text","text":"the answer"}],"structuredContent":{}}`
	wantCall(t, c, placeholder, "the answer")
	_, err := client.Call[Ticket](t.Context(), c, placeholder, nil)
	wantError(t, err, "Call[string] returns its text")
	wantCall(t, c, `{"content":[{"type":"text","text":"{\"id\":\"a\"}"}],"structuredContent":{}}`, Ticket{"a"})
	wantCall(t, c, `{"structuredContent":{"result":{"ID":"a","more":1}}}`, Ticket{"a"})
	wantCall(t, c, `{"structuredContent":{"result":null}}`, (*Ticket)(nil))
	wantCall(t, c, `{"structuredContent":{"result":1}}`, map[string]int{"result": 1})
}
