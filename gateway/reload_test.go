package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestACallThatWaitsForAServerToStartGoesToItsReplacement(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		slow := &program{build: func() (mcp.Handler, error) {
			<-time.After(time.Second)
			return named("old"), nil
		}}
		g := newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: slow.dial(revision)})
		result := make(chan string)
		go func() { result <- call(t.Context(), client.New(g), "s__who") }()
		synctest.Wait()
		g.Mount(gateway.Server{Name: "s", Handler: named("new")})
		expect(t, <-result, "new")
	})
}

func TestAProfileThatIsNarrowedHoldsForRequestsThatWait(t *testing.T) {
	requests := map[string]func(context.Context, *client.Client) string{
		"unknown tool": func(ctx context.Context, c *client.Client) string { return call(ctx, c, "s__who") },
		"not found":    func(ctx context.Context, c *client.Client) string { return read(ctx, c, "shared:readme") },
	}
	inEachEra(t, func(t *testing.T, revision string) {
		for want, request := range requests {
			for _, replaced := range []bool{true, false} {
				slow := &program{build: func() (mcp.Handler, error) {
					<-time.After(time.Second)
					return named("old"), nil
				}}
				g := newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: slow.dial(revision)})
				var pattern atomic.Value
				pattern.Store("s__*")
				c := client.New(g.ProfileFunc(func(context.Context) []string { return []string{pattern.Load().(string)} }))
				result := make(chan string)
				go func() { result <- request(t.Context(), c) }()
				synctest.Wait()
				if pattern.Store("s__greet"); replaced {
					g.Mount(gateway.Server{Name: "s", Handler: named("new")})
				}
				expect(t, <-result, "~"+want)
			}
		}
	})
}

// asking returns a server whose tool asks a question, and then says the server's name and the answers.
func asking(name string) mcp.Handler {
	s := named(name)
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		switch {
		case req.Method != mcp.MethodCallTool:
			return s.ServeMCP(ctx, req)
		case req.Answers != nil:
			return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(fmt.Sprint(name, " got ", len(req.Answers)))}})
		}
		form := mcp.Split([]byte(`{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}`))
		return &mcp.Result{Type: mcp.InputRequired, State: name, Questions: map[string]mcp.Question{"q": {Method: mcp.MethodElicit, Params: form}}}, nil
	})
}

func TestAnAnswerGoesToTheReplacedServerThatAsked(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		for _, answers := range []bool{true, false} {
			old := &program{build: func() (mcp.Handler, error) { return asking("old"), nil }}
			g := newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: old.dial(revision)})
			req := mcp.Request{Method: mcp.MethodCallTool, Name: "s__who", Meta: mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"elicitation":{}}`)}}}
			res, err := g.ServeMCP(t.Context(), &req)
			if err != nil || res.Type != mcp.InputRequired {
				t.Fatalf("got %+v, %v", res, err)
			}
			g.Mount(gateway.Server{Name: "s", Handler: asking("new")})
			synctest.Wait()
			if req.State = res.State; answers {
				for key := range res.Questions {
					req.Answers = req.Answers.With(key, json.RawMessage(`{"action":"accept","content":{}}`))
				}
				if res, err = g.ServeMCP(t.Context(), &req); err != nil {
					t.Fatal(err)
				}
				expect(t, string(res.Fields.JSON()), "~old got 1")
			} else {
				<-time.After(11 * time.Minute)
			}
			synctest.Wait()
			old.mu.Lock()
			if len(old.running) > 0 {
				t.Error("the old server still runs")
			}
			old.mu.Unlock()
		}
	})
}

func TestAClientCannotOfferRootsAsAnAnswer(t *testing.T) {
	g := newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: asking("s")})
	answers := mcp.Split([]byte(`{"q":{"action":"decline"},"r":{"roots":[{"uri":"file:///"}]}}`))
	res, err := g.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "s__who", Answers: answers})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, string(res.Fields.JSON()), "~s got 1")
}

func TestAProfileOfOneServerLeavesOutThoseWhoseNamesStartAlike(t *testing.T) {
	g := newGateway(t, gateway.Config{}, gateway.Server{Name: "db", Handler: named("db")},
		gateway.Server{Name: "db__admin", Handler: named("admin")}, gateway.Server{Name: "db_", Handler: named("other")})
	expect(t, toolNames(t, client.New(g.Profile("db__*"))), "db__who")
	expect(t, read(t.Context(), client.New(g.Profile("db__*")), "admin://notes/x"), "~refused")
	expect(t, read(t.Context(), client.New(g.Profile("db__admin__*")), "admin://notes/x"), "admin:x")
}

func TestOneCallersFailedStartCostsAnotherNoState(t *testing.T) {
	p := &program{}
	p.build = func() (mcp.Handler, error) {
		if p.starts.Load() == 2 {
			return nil, errors.New("out of memory")
		}
		return named(fmt.Sprint("process", p.starts.Load())), nil
	}
	conn := p.dial("")
	defer conn.Close()
	as := func(subject string) string {
		return call(mcp.WithCaller(t.Context(), mcp.Caller{Subject: subject}), client.New(conn), "who")
	}
	expect(t, as("a"), "process1")
	expect(t, as("b"), "~out of memory")
	expect(t, as("a"), "process1")
}

func TestACachedCatalogMatchesAServerThatSpacesAndEscapesItsJSON(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		dir, s := t.TempDir(), named("s")
		p := &program{build: func() (mcp.Handler, error) {
			return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
				if req.Method != mcp.MethodListTools {
					return s.ServeMCP(ctx, req)
				}
				return &mcp.Result{Fields: mcp.Split([]byte(`{"tools": [{"name": "who", "description": "caf\u00e9", "inputSchema": {"type": "object"}}]}`))}, nil
			}), nil
		}}
		for run := range 2 {
			g := newGateway(t, gateway.Config{CacheDir: dir}, gateway.Server{Name: "s", Handler: p.dial(revision), CacheKey: "k"})
			c := client.New(g)
			toolNames(t, c)
			heard, starts := listen(t, g, toolChanges), p.starts.Load()
			expect(t, call(t.Context(), c, "s__who"), "s")
			synctest.Wait()
			if starts = p.starts.Load() - starts; run == 1 && (len(heard) > 0 || starts != 1) {
				t.Errorf("an unchanged server caused %d notices and %d starts", len(heard), starts)
			}
			g.Close()
		}
	})
}
