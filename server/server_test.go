package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

type none = struct{}

// returns makes a function that has no arguments and a fixed outcome.
func returns[Out any](out Out, err error) func(context.Context, none) (Out, error) {
	return func(context.Context, none) (Out, error) { return out, err }
}

func mirror[T any](_ context.Context, in T) (T, error) { return in, nil }

func tool[In, Out any](name string, fn func(context.Context, In) (Out, error)) *server.ToolDef {
	return server.Tool(name, fn).Describe("A tool.")
}

func serve(t testing.TB, config server.Config, features ...server.Feature) *server.Server {
	t.Helper()
	s := server.New("test", config)
	if err := s.Add(features...); err != nil {
		t.Fatal(err)
	}
	return s
}

func callRequest(name, arguments string) *mcp.Request {
	return &mcp.Request{Method: mcp.MethodCallTool, Name: name, Params: mcp.Object{{Name: "arguments", Value: []byte(arguments)}}}
}

func collect[T any](t *testing.T, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, item)
	}
	return all
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in: %s", part, got)
		}
	}
}

func wantError(t *testing.T, err error, code int, parts ...string) {
	t.Helper()
	protocol, ok := errors.AsType[*mcp.Error](err)
	if !ok || protocol.Code != code {
		t.Fatalf("got %v, want MCP error %d", err, code)
	}
	wantText(t, protocol.Message, parts...)
}

// wantJSON compares the JSON of got with want, as values.
func wantJSON(t *testing.T, got any, want string) {
	t.Helper()
	data, err := json.Marshal(got)
	var a, b any
	if err = errors.Join(err, json.Unmarshal(data, &a), json.Unmarshal([]byte(want), &b)); err != nil || !reflect.DeepEqual(a, b) {
		t.Errorf("got %s, %v\nwant %s", data, err, want)
	}
}

func TestDiscover(t *testing.T) {
	s := serve(t, server.Config{Version: "1.2", Instructions: "Be brief."}, tool("a", returns("", nil)))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		d, err := client.New(conn).Discover(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if c := d.Capabilities; c.Tools == nil || c.Prompts == nil || c.Resources == nil || c.Completions == nil || c.Logging == nil || c.Extensions != nil || d.Instructions != "Be brief." {
			t.Errorf("got %+v", d)
		}
		wantJSON(t, d.Meta.Get(mcp.MetaServerInfo), `{"name":"test","version":"1.2"}`)
		_, err = client.New(conn).Do(t.Context(), &mcp.Request{Method: "tools/dance"})
		wantError(t, err, mcp.CodeMethodNotFound)
	})
}

func TestMistakesAreListedAtOnce(t *testing.T) {
	type badTag struct {
		N int `json:"n" minimum:"few"`
	}
	type id struct {
		ID string `json:"id"`
	}
	text := returns("", nil)
	s := server.New("test", server.Config{StateKey: []byte("short")}, server.Docs{Err: errors.New("no source")})
	err := s.Add(
		server.Tool("bare", text), tool("bare", text), tool("two words", text), tool("tag", mirror[badTag]),
		tool("scalar", mirror[int]), tool[none, string]("nil", nil), tool("meta", text).Meta("k", math.NaN()), nil,
		server.RawTool(mcp.Tool{Name: "raw", Description: "d", InputSchema: []byte(`{"type":"array"}`)}, nil),
		server.Resource("a://{name}", mirror[id]), server.Resource("a://{id}", mirror[id]), server.Resource("b://{id", mirror[id]),
		server.Resource("readme", text), server.Resource("c://{id:2}", mirror[id]),
		server.Resource("d://x", text).List(func(context.Context) ([]mcp.Resource, error) { return nil, nil }),
		server.Prompt("number", returns(1, nil)),
	)
	if err == nil {
		t.Fatal("Add found no mistake")
	}
	want := []string{
		`"bare": it has no description`, `"bare": duplicate`, `"two words": a name is`, `few`, `"scalar": its input is int`,
		`"nil": its function is nil`, `_meta "k"`, `a feature is nil`, `"raw": its input schema`, `variable "name" has no field`,
		`required field "id"`, `"a://{id}": duplicate`, `no RFC 6570 template`, `starts with a scheme`, `{id:2}`, `List is for templates`,
		`"number": its output is int`,
	}
	wantText(t, err.Error(), want...)
	want = append(want, "StateKey", "no source")
	wantText(t, s.Err().Error(), want...)
	for _, method := range []string{mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodCallTool} {
		_, err = s.ServeMCP(t.Context(), &mcp.Request{Method: method})
		wantError(t, err, mcp.CodeInternal, want...)
	}
}

func TestAddWhileServing(t *testing.T) {
	s := serve(t, server.Config{})
	c := client.New(s)
	collect(t, c.Tools(t.Context()))
	if s.Add(server.Tool("t0", returns("", nil))) == nil || s.Err() != nil {
		t.Fatalf("a late mistake must fail Add alone; Err is %v", s.Err())
	}
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			name := fmt.Sprint("t", i)
			added := s.Add(tool(name, returns(name, nil)))
			if res, err := c.CallTool(t.Context(), name, nil); added != nil || err != nil || res.Text() != name {
				t.Errorf("%s: %v, %v, %v", name, added, res, err)
			}
		})
	}
	wg.Wait()
	if n := len(collect(t, c.Tools(t.Context()))); n != 20 {
		t.Errorf("%d tools are listed, want 20", n)
	}
}

func TestPaging(t *testing.T) {
	s := serve(t, server.Config{PageSize: 2})
	for _, name := range []string{"f", "b", "d", "h", "j"} {
		s.Add(tool(name, returns("", nil)), server.Prompt(name, returns("", nil)))
	}
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		var names string
		for _, tool := range collect(t, client.New(conn).Tools(t.Context())) {
			names += tool.Name
		}
		if names != "bdfhj" {
			t.Errorf("listed %q", names)
		}
	})
	page := func(method string, cursor []byte) (*mcp.Result, error) {
		return s.ServeMCP(t.Context(), &mcp.Request{Method: method, Params: mcp.Object{{Name: "cursor", Value: cursor}}})
	}
	first, _ := page(mcp.MethodListTools, nil)
	again, _ := page(mcp.MethodListTools, []byte(`""`))
	if &first.Fields.Get("tools")[0] != &again.Fields.Get("tools")[0] {
		t.Error("the page was encoded twice")
	}
	cursor := first.Fields.Get("nextCursor")
	s.Add(tool("a", returns("", nil)))
	second, err := page(mcp.MethodListTools, cursor)
	var got struct {
		Tools []mcp.Tool `json:"tools"`
	}
	if err != nil || second.Decode(&got) != nil || len(got.Tools) != 2 || got.Tools[0].Name != "f" {
		t.Errorf("after an addition, the cursor gave %+v, %v", got, err)
	}
	for _, bad := range []string{`"nonsense"`, `"!"`, `2`, `{}`, string(cursor)} {
		_, err := page(mcp.MethodListPrompts, []byte(bad))
		wantError(t, err, mcp.CodeInvalidParams, "cursor")
	}
}

func TestThousandsFitOnePageInOrder(t *testing.T) {
	s := serve(t, server.Config{})
	for i := range 2000 {
		s.Add(tool(fmt.Sprint("t", i), returns("", nil)))
	}
	c := client.New(s)
	c.MaxPages = 1
	if tools := collect(t, c.Tools(t.Context())); len(tools) != 2000 || tools[2].Name != "t2" {
		t.Errorf("got %d tools", len(tools))
	}
}

func TestProgress(t *testing.T) {
	var kept context.Context
	s := serve(t, server.Config{}, tool("work", func(ctx context.Context, _ none) (none, error) {
		kept = ctx
		for _, done := range []float64{0, 1, 1, 0.5, math.NaN(), math.Inf(1), 2} {
			server.Progress(ctx, done, 2, "working")
		}
		return none{}, nil
	}))
	for wanted, want := range map[bool][]string{true: {"0", "1", "2"}, false: nil} {
		var got []string
		req := callRequest("work", "{}")
		req.WantsProgress = wanted
		req.Notify = func(n mcp.Notification) { got = append(got, string(n.Params.Get("progress"))) }
		if _, err := s.ServeMCP(t.Context(), req); err != nil {
			t.Fatal(err)
		}
		server.Progress(kept, 3, 0, "too late")
		if !slices.Equal(got, want) || server.RequestFrom(kept) != req {
			t.Errorf("wanted %v: got %v, want %v", wanted, got, want)
		}
	}
}

func TestCancellationReachesTheFunction(t *testing.T) {
	started, stopped := make(chan none), make(chan none, 1)
	s := serve(t, server.Config{}, tool("wait", func(ctx context.Context, _ none) (none, error) {
		started <- none{}
		<-ctx.Done()
		stopped <- none{}
		return none{}, ctx.Err()
	}))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-started; cancel() }()
		if _, err := client.New(conn).CallTool(ctx, "wait", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		<-stopped
	})
}
