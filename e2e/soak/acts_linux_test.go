package soak_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

// A visit is one way to reach one workhorse.
type visit struct {
	*client.Client
	url, revision string // The url is empty on stdio.
	prefix        string // of the tools' names
}

// An act is something that clients do. It fails if the answer is wrong.
type act struct {
	name   string
	weight int
	isHTTP bool
	asks   bool
	do     func(context.Context, visit) error
}

var acts = []act{
	{name: "call", weight: 12, do: echoing("echo")},
	{name: "task", weight: 1, do: echoing("later")},
	{name: "list and read", weight: 2, do: browse},
	{name: "cancel", weight: 3, do: cancelCall},
	{name: "subscribe", weight: 2, do: subscribe},
	{name: "answer a question", weight: 2, asks: true, do: echoing("ask")},
	{name: "abandon a question", weight: 2, asks: true, do: abandonQuestion},
	{name: "come and go", weight: 2, isHTTP: true, do: comeAndGo},
	{name: "abandon a session in a call", weight: 1, isHTTP: true, do: vanishing("hang", "notifications/progress", 0)},
	{name: "abandon a session in a question", weight: 1, isHTTP: true, asks: true, do: vanishing("ask", "elicitation/create", 0)},
	{name: "read slowly", weight: 1, isHTTP: true, do: vanishing("flood", "water", 50*time.Millisecond)},
}

type leaveKey struct{}

func newClient(conn mcp.Conn) *client.Client {
	c := client.New(conn)
	c.CacheBytes = -1
	c.Elicit = func(ctx context.Context, e *mcp.Elicitation) (*mcp.ElicitResult, error) {
		if leave, ok := ctx.Value(leaveKey{}).(context.CancelFunc); ok {
			leave()
			return nil, context.Canceled
		}
		return &mcp.ElicitResult{Action: mcp.Accept, Content: mcp.Object{{Name: "text", Value: must(json.Marshal(e.Message))}}}, nil
	}
	return c
}

var web = &http.Client{Transport: new(http.Transport)}

func dial(url, revision string) *client.Client {
	dialer := mcphttp.Dialer{DialOptions: mcp.DialOptions{Protocol: revision}, Client: web}
	return newClient(dialer.Dial(url))
}

func echoing(tool string) func(context.Context, visit) error {
	return func(ctx context.Context, v visit) error {
		text := rand.Text()
		got, err := client.Call[string](ctx, v.Client, v.prefix+tool, object{"text": text})
		if err == nil && got != text {
			err = fmt.Errorf("got %q, want %q", got, text)
		}
		return err
	}
}

func browse(ctx context.Context, v visit) error {
	for _, err := range v.Tools(ctx) {
		if err != nil {
			return err
		}
	}
	_, err := v.ReadResource(ctx, "note://motd")
	return err
}

func cancelCall(ctx context.Context, v visit) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err := v.CallTool(client.WithProgress(ctx, func(mcp.Progress) { cancel() }), v.prefix+"hang", nil)
	return wantCancelled(err)
}

func abandonQuestion(ctx context.Context, v visit) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return wantCancelled(echoing("ask")(context.WithValue(ctx, leaveKey{}, cancel), v))
}

func wantCancelled(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return fmt.Errorf("got %v, want a cancellation", err)
}

func subscribe(ctx context.Context, v visit) error {
	for change, err := range v.Listen(ctx, mcp.Subscription{Tools: true, ResourceURIs: []string{"note://motd"}}) {
		if err != nil || change.URI != "" {
			return err
		}
		if _, err := v.CallTool(ctx, v.touch(), nil); err != nil {
			return err
		}
	}
	return errors.New("the subscription ended")
}

// touch names the tool of the server that has the note: in a gateway, the first by name.
func (v visit) touch() string {
	if v.prefix == "" {
		return "touch"
	}
	return steady[0] + "__touch"
}

func comeAndGo(ctx context.Context, v visit) error {
	v.Client = dial(v.url, v.revision)
	return errors.Join(echoing("echo")(ctx, v), v.Close())
}

// vanishing calls a tool in a new legacy session, reads the stream in sips up to a sign, and leaves without a word.
func vanishing(tool, sign string, pause time.Duration) func(context.Context, visit) error {
	return func(ctx context.Context, v visit) error { return v.readUntil(ctx, tool, sign, pause) }
}

func (v visit) readUntil(ctx context.Context, tool, sign string, pause time.Duration) error {
	var session string
	var res *http.Response
	arguments := object{}
	if tool == "ask" {
		arguments["text"] = rand.Text()
	}
	for _, message := range []object{
		{"id": 1, "method": "initialize", "params": object{"protocolVersion": legacy, "capabilities": object{"elicitation": object{"form": object{}}}, "clientInfo": object{"name": "soak", "version": "1"}}},
		{"method": "notifications/initialized"},
		{"id": 2, "method": "tools/call", "params": object{"name": v.prefix + tool, "arguments": arguments, "_meta": object{"progressToken": 1}}},
	} {
		message["jsonrpc"] = "2.0"
		req := must(http.NewRequestWithContext(ctx, http.MethodPost, v.url, bytes.NewReader(must(json.Marshal(message)))))
		req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if session != "" {
			req.Header.Set("Mcp-Session-Id", session)
		}
		var err error
		if res, err = web.Do(req); err != nil {
			return err
		}
		defer res.Body.Close()
		if session == "" {
			session = res.Header.Get("Mcp-Session-Id")
		}
	}
	var got bytes.Buffer
	for !bytes.Contains(got.Bytes(), []byte(sign)) {
		time.Sleep(pause)
		if _, err := io.CopyN(&got, res.Body, 16); err != nil {
			return fmt.Errorf("%w before %s in %q", err, sign, &got)
		}
	}
	return nil
}

// kill ends an upstream in the middle of a call, while another runs.
func kill(ctx context.Context, v visit) error {
	results := make(chan error, 2)
	call := func(ctx context.Context, tool string) {
		_, err := client.Call[struct{}](ctx, v.Client, v.prefix+tool, nil)
		results <- err
	}
	call(client.WithProgress(ctx, func(mcp.Progress) { go call(ctx, "die") }), "hang")
	if err := <-results; err == nil || ctx.Err() != nil {
		return fmt.Errorf("a call to a server that died gave %v", err)
	}
	return nil
}
