package frameworks_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

type connector func(ctx context.Context, h mcp.Handler) *peer

// eachClient runs test with each library's client, in each era.
func eachClient(t *testing.T, test func(t *testing.T, connect connector)) {
	libraries := map[string]func(context.Context, *testing.T, mcp.Handler, string) *peer{"go-sdk": goSDKPeer, "mcp-go": mcpGoPeer}
	for name, open := range libraries {
		for _, revision := range mcp.Versions()[:2] {
			t.Run(name+"-"+revision, func(t *testing.T) {
				test(t, func(ctx context.Context, h mcp.Handler) *peer {
					p := open(ctx, t, h, revision)
					t.Cleanup(func() { p.close() })
					if p.revision != revision {
						t.Fatalf("the client speaks %s", p.revision)
					}
					return p
				})
			})
		}
	}
}

// eachRoute runs test with each client, on a shop and on a hub in front of one. The prefix starts the tools' names.
func eachRoute(t *testing.T, test func(t *testing.T, s *shop, p *peer, prefix string)) {
	t.Run("server", func(t *testing.T) {
		eachClient(t, func(t *testing.T, connect connector) {
			s := newShop()
			test(t, s, connect(as(botName), s), "")
		})
	})
	t.Run("hub", func(t *testing.T) {
		eachClient(t, func(t *testing.T, connect connector) {
			s := newShop()
			test(t, s, connect(as(botName), s.behindHub(t)), "shop__")
		})
	})
}

func (p *peer) expect(t *testing.T, tool string, args object, want outcome) {
	t.Helper()
	got, err := p.call(t.Context(), tool, args)
	if err != nil || got.failed != want.failed || !strings.Contains(got.text, want.text) {
		t.Errorf("%s: got %.200s, %v; want %.200s", tool, fmt.Sprint(got), err, fmt.Sprint(want))
	}
}

func TestTypedCalls(t *testing.T) {
	eachRoute(t, func(t *testing.T, _ *shop, p *peer, prefix string) {
		p.expect(t, prefix+"track", object{"id": 7}, outcome{text: `{"id":7,"state":"shipped"}`})
		p.expect(t, prefix+"track", object{"id": -7}, outcome{text: "at least 1", failed: true})
	})
}

func TestQuestions(t *testing.T) {
	eachRoute(t, func(t *testing.T, _ *shop, p *peer, prefix string) {
		p.expect(t, prefix+"confirm", object{}, outcome{text: "confirmed"})
		if question := await(t, "the question", p.questions); !strings.Contains(question, "Sure?") {
			t.Errorf("the client was asked %q", question)
		}
	})
}

func TestProgress(t *testing.T) {
	eachRoute(t, func(t *testing.T, _ *shop, p *peer, prefix string) {
		p.expect(t, prefix+"count", object{}, outcome{text: "counted"})
		if done := await(t, "progress", p.progress); done != 1 {
			t.Errorf("the first progress is %v", done)
		}
	})
}

func TestListChanges(t *testing.T) {
	eachRoute(t, func(t *testing.T, s *shop, p *peer, prefix string) {
		p.expect(t, prefix+"echo", object{"text": "up"}, outcome{text: "up"})
		names, err := p.tools()
		if err != nil || !slices.Contains(names, prefix+"track") {
			t.Fatalf("tools: %v, %v", names, err)
		}
		s.RemoveTools("track")

		// The clients do not say when their subscription has begun, so another tool comes and goes.
		// A notice alone would not do, since the hub passes on only real changes.
		hasWhoami := true
		repeat := time.NewTicker(200 * time.Millisecond)
		defer repeat.Stop()
		timeout := time.After(30 * time.Second)
		for slices.Contains(names, prefix+"track") {
			select {
			case <-p.changes:
				names, err = p.tools()
				must(t, err)
			case <-repeat.C:
				if hasWhoami {
					s.RemoveTools("whoami")
				} else {
					must(t, s.Add(whoami))
				}
				hasWhoami = !hasWhoami
			case <-timeout:
				t.Fatal("the client never saw the change")
			}
		}
	})
}

func TestCancellation(t *testing.T) {
	eachRoute(t, func(t *testing.T, s *shop, p *peer, prefix string) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			<-s.Started
			cancel()
		}()
		if _, err := p.call(ctx, prefix+"wait", object{}); !errors.Is(err, context.Canceled) {
			t.Fatalf("the call ended with %v", err)
		}
		await(t, "the tool's cancellation", s.Cancelled)
		p.expect(t, prefix+"echo", object{"text": "still here"}, outcome{text: "still here"})
	})
}

// The pipe has no buffer, so both sides writing at once must not block each other.
func TestLargeCallsAndQuestionsInParallel(t *testing.T) {
	eachClient(t, func(t *testing.T, connect connector) {
		p := connect(as(botName), newShop())
		var calls sync.WaitGroup
		for i := range 16 {
			text := strings.Repeat(fmt.Sprint(i%10), 100<<10)
			calls.Go(func() { p.expect(t, "echo", object{"text": text}, outcome{text: text}) })
			calls.Go(func() { p.expect(t, "confirm", object{}, outcome{text: "confirmed"}) })
		}
		calls.Wait()
	})
}

func TestEachConnectionHasItsOwnCaller(t *testing.T) {
	eachClient(t, func(t *testing.T, connect connector) {
		s := newShop()
		bot := connect(as(botName), s)
		manager := connect(as("manager"), s)
		bot.expect(t, "whoami", object{}, outcome{text: botName})
		manager.expect(t, "whoami", object{}, outcome{text: "manager"})
	})
}

func TestTheHubsRuleDeniesOneCaller(t *testing.T) {
	eachClient(t, func(t *testing.T, connect connector) {
		s := newShop()
		h := s.behindHub(t)
		connect(as(botName), h).expect(t, "shop__refund", object{"id": 7}, outcome{text: denial, failed: true})
		connect(as("manager"), h).expect(t, "shop__refund", object{"id": 7}, outcome{text: "refunded"})
		if n := s.refunds.Load(); n != 1 {
			t.Errorf("%d refunds were made, want the manager's alone", n)
		}
	})
}

func TestEndingTheContextFinishesTheCallAndEndsTheConnection(t *testing.T) {
	eachClient(t, func(t *testing.T, connect connector) {
		s := newShop()
		ctx, cancel := context.WithCancel(as(botName))
		defer cancel()
		s.Add(server.Tool("leave", func(context.Context, struct{}) (string, error) {
			cancel()
			return "goodbye", nil
		}).Describe("End the connection."))
		p := connect(ctx, s)
		p.expect(t, "leave", object{}, outcome{text: "goodbye"})

		soon, stop := context.WithTimeout(t.Context(), 30*time.Second)
		defer stop()
		var err error
		for err == nil {
			_, err = p.call(soon, "echo", object{})
		}
		if soon.Err() != nil {
			t.Errorf("the connection did not end: %v", err)
		}
	})
}
