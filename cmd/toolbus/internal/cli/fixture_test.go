package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// garble has an escape sequence, a C1 control, a carriage return and a bidirectional override.
const garble = "a\x1b[2Jb\u009bc\rd\u202ee"

func fixtures() map[string]mcp.Handler {
	return map[string]mcp.Handler{
		"desk": desk(), "poisoned": poisoned(), "odd": mcp.HandlerFunc(odd), "garbled": mcp.HandlerFunc(garbled),
		"tally": tally(), "toolsets": toolsets(), "emptycursor": mcp.HandlerFunc(emptyCursor), "skilled": skilled(),
		"lurking": lurking(),
	}
}

// fixtureMain serves a fixture on stdio.
func fixtureMain() {
	fmt.Fprintln(os.Stderr, "starting", garble)
	handler := fixtures()[os.Args[1]]
	if handler == nil {
		log.Fatal("there is no such fixture")
	}
	if err := stdio.Serve(context.Background(), handler); err != nil {
		log.Fatal(err)
	}
	syscall.Exit(0) // Under -race any other exit waits a second, and a configured server does not inherit GORACE.
}

type order struct {
	ID    string   `json:"id" doc:"The order's number."`
	Count int64    `json:"count" default:"1"`
	Tags  []string `json:"tags,omitzero"`
	Speed string   `json:"speed,omitzero" enum:"slow,fast"`
}

type named struct {
	Name string `json:"name"`
}

// desk is a well-behaved server.
func desk() mcp.Handler {
	s := server.New("desk", server.Config{Version: "1.0", Instructions: "Take orders.", PageSize: 2})
	err := s.Add(
		server.Tool("place_order", func(_ context.Context, o order) (order, error) { return o, nil }).Describe("Place an order."),
		server.Tool("getenv", func(_ context.Context, in named) (string, error) { return os.Getenv(in.Name), nil }).Describe("Read a variable.").ReadOnly(),
		server.Tool("fail", func(context.Context, struct{}) (string, error) { return "", errors.New("out of stock") }).Describe("Fail."),
		server.Tool("crash", func(context.Context, struct{}) (string, error) { panic("shelf fell") }).Describe("Panic."),
		server.Tool("close", func(ctx context.Context, _ struct{}) (string, error) {
			server.Progress(ctx, 1, 2, "closing")
			return "closed", server.Confirm(ctx, "Close the desk?")
		}).Describe("Ask first."),
		server.Tool("hang", hang).Describe("Never answer. The call ends only when its caller cancels it or goes away."),
		server.Resource("note://{name}", func(_ context.Context, in named) (string, error) { return in.Name + ",1\r\nb,\t2", nil }).Describe("A note."),
		server.Prompt("greet", func(_ context.Context, in named) (string, error) { return "Greet " + in.Name, nil }).Describe("Say hello."),
	)
	if err != nil {
		panic(err)
	}
	return s
}

// tally is a server with state: each request gets the next number.
func tally() mcp.Handler {
	var n atomic.Int64
	next := func(context.Context, struct{}) (string, error) { return fmt.Sprint("count ", n.Add(1)), nil }
	s := server.New("tally")
	if err := s.Add(server.Tool("next", next).Describe("Count."), server.Resource("tally://next", next), server.Prompt("next", next)); err != nil {
		panic(err)
	}
	return s
}

// hang leaves a file named by $HANG_MARK when it starts, and another when it is cancelled.
func hang(ctx context.Context, _ struct{}) (string, error) {
	mark := func(suffix string) {
		if path := os.Getenv("HANG_MARK"); path != "" {
			os.WriteFile(path+suffix, fmt.Append(nil, os.Getpid()), 0o666)
		}
	}
	mark(".started")
	<-ctx.Done()
	mark(".cancelled")
	return "", ctx.Err()
}

func result(fields string) (*mcp.Result, error) {
	return &mcp.Result{Fields: mcp.Split(json.RawMessage(fields))}, nil
}

// odd is a server with the quirks of other people's.
func odd(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
	if answer := req.Answers.Get("who"); answer != nil {
		return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(string(answer))}})
	}
	switch req.Method + " " + req.Name {
	case "server/discover ":
		return result(`{"capabilities":{"tools":{},"resources":{},"logging":{}}}`)
	case "tools/list ":
		return result(`{"tools":[{"name":"media","inputSchema":{"type":"object"},"x-size":9007199254740995},
			{"name":"form","description":7,"inputSchema":{"type":"object"}},{"name":"bare","inputSchema":{"type":"object"}},
			{"name":"chatty"},{"name":"roots"},{"name":"rules"},{"name":"visit"},{"name":"slow","inputSchema":{"type":"object","properties":{"$top":{}}}},
			{"name":"echo","inputSchema":{"type":"object","properties":{"n":{}}},"outputSchema":{"type":"object","properties":{"n":{"type":"integer"}}}}]}`)
	case "resources/list ":
		return result(`{"resources":null}`)
	case "prompts/list ":
		return nil, mcp.Errorf(mcp.CodeInternal, "prompts were never declared")
	case "tools/call media":
		return result(`{"content":[{"type":"image","mimeType":"image/png","data":"UE5HCg=="},
			{"type":"resource","resource":{"uri":"file:///../run.sh","mimeType":"../x.sh","blob":"UE5HCg=="}}]}`)
	case "tools/call bare":
		return result(`{"content":[],"structuredContent":{"n":9007199254740995},"x-new":1.10}`)
	case "tools/call form":
		return question("Who?", `{"type":"object","required":["name"],"properties":{"name":{"type":"string"},
			"age":{"type":"integer","default":30},"hue":{"type":"string","oneOf":[{"const":"#f00","title":"Red"}]}}}`)
	case "tools/call rules":
		return question("Details?", `{"type":"object","properties":{"mail":{"type":"string","format":"email"},
			"size":{"type":"integer","minimum":1,"maximum":10},"day":{"type":"string","format":"date"},"code":{"type":"string","minLength":2},
			"tags":{"type":"array","maxItems":2,"items":{"type":"string","enum":["a","b","c"]}},
			"hue":{"type":"string","enum":["r"],"enumNames":["Red"]},"ok":{"type":"boolean"}}}`)
	case "tools/call visit":
		params, _ := mcp.ObjectOf(mcp.Elicitation{Mode: "url", Message: "Sign in.", URL: mcp.Split(req.Arguments()).Text("url")})
		return ask(mcp.MethodElicit, params)
	case "tools/call echo":
		return result(`{"content":[],"structuredContent":` + string(req.Arguments()) + `}`)
	case "tools/call roots":
		return ask(mcp.MethodListRoots, nil)
	case "tools/call chatty":
		for _, m := range []mcp.LogMessage{{Level: mcp.LevelDebug, Data: map[string]int{"n": 1}}, {Level: mcp.LevelWarning, Logger: "disk", Data: garble}} {
			if params, _ := mcp.ObjectOf(m); req.LogLevel().Admits(m.Level) {
				req.Notify(mcp.Notification{Method: mcp.NotifyLog, Params: params})
			}
		}
		return result(`{"content":[]}`)
	case "tools/call slow":
		return &mcp.Result{Type: mcp.TaskCreated, Fields: mcp.Split([]byte(`{"taskId":"1","status":"working","statusMessage":"grinding","pollIntervalMs":1}`))}, nil
	case "tasks/get 1":
		return result(`{"taskId":"1","status":"completed","result":{"content":[{"type":"text","text":"finished"}]}}`)
	case "resources/read large://a":
		return result(`{"contents":[{"uri":"large://a","text":"` + strings.Repeat("x", 3<<19) + `end"}]}`)
	case "resources/read blob://a":
		return result(`{"contents":[{"uri":"blob://a","blob":"G/8ACg=="}]}`)
	}
	return nil, mcp.Errorf(mcp.CodeMethodNotFound, "no %s", req.Method)
}

func question(message, schema string) (*mcp.Result, error) {
	params := mcp.Object{{Name: "message", Value: rawjson.Quote(message)}, {Name: "requestedSchema", Value: json.RawMessage(schema)}}
	return ask(mcp.MethodElicit, params)
}

func ask(method string, params mcp.Object) (*mcp.Result, error) {
	return &mcp.Result{Type: mcp.InputRequired, Questions: mcp.Questions{"who": {Method: method, Params: params}}}, nil
}

// garbled puts garble wherever a server can put text.
func garbled(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
	with := func(format string) (*mcp.Result, error) { return result(fmt.Sprintf(format, rawjson.Quote(garble))) }
	switch req.Method + " " + req.Name {
	case "server/discover ":
		return with(`{"capabilities":{"tools":{},"prompts":{}},"instructions":%s}`)
	case "tools/list ":
		return with(`{"tools":[{"name":%s},{"name":"$(date)"},{"name":"error"},{"name":"fail"},{"name":"ask"},
			{"name":"text","description":%[1]s,"inputSchema":{"type":"object","properties":{%[1]s:{"enum":[%[1]s],"default":%[1]s}}}}]}`)
	case "prompts/list ":
		return with(`{"prompts":[{"name":"text","description":%s}]}`)
	case "tools/call text":
		return with(`{"content":[{"type":"text","text":%s},{"type":"resource_link","uri":%[1]s,"name":%[1]s}]}`)
	case "tools/call fail":
		return with(`{"content":[{"type":"text","text":%s}],"isError":true}`)
	case "tools/call ask":
		return question(garble, `{"type":"object","properties":{}}`)
	case "prompts/get text":
		return with(`{"messages":[{"role":%s,"content":{"type":"text","text":%[1]s}}]}`)
	case "resources/read text://a":
		return with(`{"contents":[{"uri":"text://a","text":%s}]}`)
	}
	return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s %s", garble, req.Name)
}
