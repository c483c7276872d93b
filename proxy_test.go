package toolbus_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

const (
	modern = "2026-07-28"
	legacy = "2025-11-25"
)

type transport func(testing.TB, mcp.Handler, string) mcp.Conn

// throughProxy runs a test in each pairing of eras, and of transports, with a proxy between caller and upstream.
func throughProxy(t *testing.T, test func(t *testing.T, proxy func(upstream mcp.Handler) mcp.Handler)) {
	for _, caller := range []string{modern, legacy} {
		for _, upstream := range []string{modern, legacy} {
			for name, hops := range map[string][2]transport{"stdio-http": {mcptest.Stdio, mcptest.HTTP}, "http-stdio": {mcptest.HTTP, mcptest.Stdio}} {
				t.Run(fmt.Sprintf("caller=%s/upstream=%s/%s", caller, upstream, name), func(t *testing.T) {
					test(t, func(h mcp.Handler) mcp.Handler { return hops[0](t, hops[1](t, h, upstream), caller) })
				})
			}
		}
	}
}

// twoQuestions is a server whose tool has its effect after two confirmations.
func twoQuestions(effects *atomic.Int32) mcp.Handler {
	s := server.New("asker")
	s.Add(server.Tool("close", func(ctx context.Context, in wire.Text) (string, error) {
		for _, question := range []string{"Close ", "Really close "} {
			if err := server.Confirm(ctx, question+in.Text); err != nil {
				return "", err
			}
		}
		effects.Add(1)
		return "closed " + in.Text, nil
	}).Describe("Close something."))
	return s
}

func answering(h mcp.Handler, answer func(message string) (mcp.ElicitAction, error)) *client.Client {
	c := client.New(h)
	c.Elicit = func(_ context.Context, e *mcp.Elicitation) (*mcp.ElicitResult, error) {
		action, err := answer(e.Message)
		return &mcp.ElicitResult{Action: action}, err
	}
	return c
}

func TestQuestionsCrossAProxy(t *testing.T) {
	throughProxy(t, func(t *testing.T, proxy func(mcp.Handler) mcp.Handler) {
		var effects atomic.Int32
		var asked []string
		action := mcp.Accept
		conn := proxy(twoQuestions(&effects))
		c := answering(conn, func(message string) (mcp.ElicitAction, error) {
			asked = append(asked, message)
			return action, nil
		})
		res, err := c.CallTool(t.Context(), "close", wire.Text{Text: "A"})
		if err != nil || res.Text() != "closed A" || strings.Join(asked, "; ") != "Close A; Really close A" {
			t.Fatalf("got %+v, %v after the questions %q", res, err, asked)
		}

		action = mcp.Decline
		if res, err = c.CallTool(t.Context(), "close", wire.Text{Text: "B"}); err != nil || !res.IsError {
			t.Errorf("after declining got %+v, %v", res, err)
		}
		_, err = client.New(conn).CallTool(t.Context(), "close", wire.Text{Text: "C"})
		if refusal, ok := errors.AsType[*mcp.Error](err); !ok || refusal.Code != mcp.CodeMissingCapability {
			t.Errorf("a client that cannot be asked got %v", err)
		}
		if effects.Load() != 1 {
			t.Errorf("the tool had its effect %d times", effects.Load())
		}
	})
}

func TestParallelCallsAllGetTheirAnswers(t *testing.T) {
	throughProxy(t, func(t *testing.T, proxy func(mcp.Handler) mcp.Handler) {
		var effects atomic.Int32
		c := answering(proxy(twoQuestions(&effects)), func(message string) (mcp.ElicitAction, error) {
			if strings.HasSuffix(message, "keep") {
				return mcp.Decline, nil
			}
			return mcp.Accept, nil
		})
		var wg sync.WaitGroup
		for i := range 20 {
			wg.Go(func() {
				text := fmt.Sprint(i, []string{"drop", "keep"}[i%2])
				res, err := c.CallTool(t.Context(), "close", wire.Text{Text: text})
				if err != nil || (res.Text() == "closed "+text) != (i%2 == 0) {
					t.Errorf("%s: got %+v, %v", text, res, err)
				}
			})
		}
		wg.Wait()
		if effects.Load() != 10 {
			t.Errorf("the tool had its effect %d times", effects.Load())
		}
	})
}

func TestAnAbandonedQuestionHoldsUpNoLaterCall(t *testing.T) {
	throughProxy(t, func(t *testing.T, proxy func(mcp.Handler) mcp.Handler) {
		var effects atomic.Int32
		c := answering(proxy(twoQuestions(&effects)), func(message string) (mcp.ElicitAction, error) {
			if strings.HasSuffix(message, "A") {
				return "", errors.New("the user has left")
			}
			return mcp.Accept, nil
		})
		if res, err := c.CallTool(t.Context(), "close", wire.Text{Text: "A"}); err == nil {
			t.Errorf("got %+v without an answer", res)
		}
		if res, err := c.CallTool(t.Context(), "close", wire.Text{Text: "B"}); err != nil || res.Text() != "closed B" || effects.Load() != 1 {
			t.Errorf("got %+v, %v after %d effects", res, err, effects.Load())
		}
	})
}

func TestAParkedCallIsBoundAndSpentOnce(t *testing.T) {
	var effects atomic.Int32
	proxy := mcptest.Stdio(t, twoQuestions(&effects), legacy)
	round := func(ctx context.Context, arguments string, previous *mcp.Result) (*mcp.Result, error) {
		req := &mcp.Request{
			Method: mcp.MethodCallTool, Name: "close",
			Params: mcp.Object{{Name: "arguments", Value: []byte(arguments)}},
			Meta:   mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"elicitation":{}}`)}},
		}
		if previous != nil {
			req.State = previous.State
			for key := range previous.Questions {
				req.Answers = req.Answers.With(key, []byte(`{"action":"accept"}`))
			}
		}
		return proxy.ServeMCP(ctx, req)
	}
	ctx, stranger := t.Context(), mcp.WithCaller(t.Context(), mcp.Caller{Subject: "other"})
	must := func(res *mcp.Result, err error) *mcp.Result {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return res
	}
	refused := func(res *mcp.Result, err error) {
		t.Helper()
		if refusal, ok := errors.AsType[*mcp.Error](err); !ok || refusal.Code != mcp.CodeInvalidParams {
			t.Errorf("got %+v, %v; want a refusal", res, err)
		}
	}
	first := must(round(ctx, `{"text":"A"}`, nil))
	refused(round(ctx, `{"text":"B"}`, first))
	refused(round(stranger, `{"text":"A"}`, first))
	second := must(round(ctx, `{ "text": "\u0041" }`, first))
	refused(round(ctx, `{"text":"A"}`, first))
	if last := must(round(ctx, `{"text":"A"}`, second)); last.Type != mcp.Complete {
		t.Errorf("got %+v", last)
	}
	refused(round(ctx, `{"text":"A"}`, second))
	if effects.Load() != 1 {
		t.Errorf("the tool had its effect %d times", effects.Load())
	}
}

func TestProgressAndCancellationCrossAProxy(t *testing.T) {
	throughProxy(t, func(t *testing.T, proxy func(mcp.Handler) mcp.Handler) {
		s := wire.NewServer()
		c := answering(proxy(s), nil)
		var steps []float64
		ctx := client.WithProgress(t.Context(), func(p mcp.Progress) { steps = append(steps, p.Progress) })
		if _, err := c.CallTool(ctx, "count", nil); err != nil || fmt.Sprint(steps) != "[1 2 3]" {
			t.Errorf("got the steps %v, and %v", steps, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			<-s.Started
			cancel()
		}()
		if _, err := c.CallTool(ctx, "wait", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		<-s.Cancelled
	})
}

func TestWhatAProxyDoesNotKnowPassesUntouched(t *testing.T) {
	spectest.Exempt(t)
	const (
		arguments = `{"n":9007199254740995,"f":1.10}`
		content   = `[{"type":"hologram","depth":18446744073709551617}]`
	)
	mirror := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Method != mcp.MethodCallTool {
			return wire.NewServer().ServeMCP(ctx, req)
		}
		return &mcp.Result{
			Fields: mcp.Object{{Name: "content", Value: []byte(content)}, {Name: "got", Value: req.Params.JSON()}},
			Meta:   mcp.Object{{Name: "example/trace", Value: req.Meta.Get("example/trace")}},
		}, nil
	})
	throughProxy(t, func(t *testing.T, proxy func(mcp.Handler) mcp.Handler) {
		res, err := proxy(mirror).ServeMCP(t.Context(), &mcp.Request{
			Method: mcp.MethodCallTool, Name: "any",
			Params: mcp.Object{{Name: "arguments", Value: []byte(arguments)}, {Name: "novel", Value: []byte("[]")}},
			Meta:   mcp.Object{{Name: "example/trace", Value: []byte("42")}},
		})
		if err != nil {
			t.Fatal(err)
		}
		wire.Expect(t, string(res.Fields.With("_meta", res.Meta.JSON()).JSON()),
			"content", content, "got.arguments", arguments, "got.novel", "[]", "_meta.example/trace", "42")
	})
}
