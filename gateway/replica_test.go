package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/store"
)

// A shakyBus can fail, lose what it is given, or deliver it twice.
type shakyBus struct {
	store.MemoryBus
	down, loses, repeats atomic.Bool
	sent                 atomic.Int64
}

func (b *shakyBus) Publish(ctx context.Context, topic string, message []byte) error {
	b.sent.Add(1)
	switch {
	case bytes.Contains(message, []byte("shop__")):
		panic("a message is not sealed")
	case b.down.Load():
		return errors.New("down")
	case b.loses.Load():
		return nil
	case b.repeats.Load():
		b.MemoryBus.Publish(ctx, topic, message)
	}
	return b.MemoryBus.Publish(ctx, topic, message)
}

// A fleet is two replicas, each with a server of its own behind a guard.
type fleet struct {
	bus     shakyBus
	a, b    *gateway.Gateway
	shops   [2]*server.Server
	bought  atomic.Int64
	waiting chan context.Context // takes each call that waits
	release chan struct{}
}

func newFleet(t *testing.T, connect func(mcp.Handler) mcp.Handler) *fleet {
	f := &fleet{waiting: make(chan context.Context, 1), release: make(chan struct{})}
	key := func(context.Context) ([]byte, error) { return bytes.Repeat([]byte("k"), 32), nil }
	for i, g := range []**gateway.Gateway{&f.a, &f.b} {
		f.shops[i] = f.shop(fmt.Sprint("shop", i))
		var h mcp.Handler = f.shops[i]
		if connect != nil {
			h = connect(h)
		}
		*g = newGateway(t, gateway.Config{Bus: &f.bus, Key: key, Search: gateway.Search{Mode: gateway.SearchAuto}},
			gateway.Server{Name: "shop", Handler: guard.New(guard.Config{}).Server(guard.Server{Name: "shop"})(h)})
	}
	return f
}

func (f *fleet) shop(name string) *server.Server {
	wait := func(ctx context.Context, _ struct{}) (string, error) {
		f.waiting <- ctx
		select {
		case <-f.release:
			return name, nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	var linked atomic.Bool
	s := server.New(name)
	s.Add(
		says("who", name),
		server.Tool("buy", func(ctx context.Context, _ struct{}) (string, error) {
			if err := server.Confirm(ctx, "Buy?"); err != nil {
				return "", err
			}
			f.bought.Add(1)
			server.Progress(ctx, 1, 1, "paid")
			server.Logger(ctx).Info("sold")
			return name, nil
		}).Describe("Buy."),
		server.Tool("wait", wait).Describe("Wait.").Confirm("Wait?"),
		server.Tool("job", wait).Describe("Wait as a task.").Task(server.TaskRequired),
		server.Tool("large", func(context.Context, struct{}) (string, error) { return strings.Repeat("x", 17<<20), nil }).Describe("Say much.").Confirm("Say?"),
		server.RawTool(mcp.Tool{Name: "link", Description: "Link.", InputSchema: []byte(`{"type":"object"}`)}, func(context.Context, json.RawMessage) (*mcp.ToolResult, error) {
			linked.Store(true)
			return &mcp.ToolResult{Content: []mcp.Content{mcp.Link(mcp.Resource{URI: "receipt://1", Name: "receipt"})}}, nil
		}),
		server.Resource("receipt://{id}", func(_ context.Context, in struct {
			ID string `json:"id"`
		}) (string, error) {
			if !linked.Load() {
				return "", mcp.ResourceNotFound("receipt://" + in.ID)
			}
			return name, nil
		}),
	)
	return s
}

func agreeing(h mcp.Handler) *client.Client {
	c := client.New(h)
	c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: mcp.Accept, Content: mcp.Object{{Name: "confirm", Value: []byte("true")}}}, nil
	}
	return c
}

// split sends first requests to one Handler, and retries to another.
func split(first, retries mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.State != "" {
			return retries.ServeMCP(ctx, req)
		}
		return first.ServeMCP(ctx, req)
	})
}

// before returns h, with something done ahead of each request.
func before(h mcp.Handler, do func(context.Context, *mcp.Request) context.Context) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		changed := *req
		return h.ServeMCP(do(ctx, &changed), &changed)
	})
}

func asCaller(ctx context.Context, name string) context.Context {
	return mcp.WithCaller(ctx, mcp.Caller{Subject: name})
}

func TestAnswersReachTheReplicaThatAsked(t *testing.T) {
	for _, revision := range []string{modern, legacy} {
		t.Run(revision, func(t *testing.T) {
			f := newFleet(t, func(h mcp.Handler) mcp.Handler { return mcptest.Stdio(t, h, revision) })
			f.bus.repeats.Store(true)
			mcptest.Run(t, split(f.a, f.b.Profile("shop__buy")), func(t *testing.T, conn mcp.Handler) {
				if mcptest.Revision(conn) < "2025-06-18" {
					return
				}
				c, was := agreeing(conn), f.bought.Load()
				expect(t, call(t.Context(), c, "shop__buy"), "shop0")
				res, err := c.CallTool(t.Context(), gateway.CallTool, map[string]string{"name": "shop__buy"})
				if err != nil || res.Text() != "shop0" || f.bought.Load() != was+2 {
					t.Errorf("got %v, %v after %d purchases", res, err, f.bought.Load()-was)
				}
			})
		})
	}
}

func TestACarriedCallIsLikeAnyOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, ctx := newFleet(t, nil), asCaller(t.Context(), "ann")
		c := agreeing(split(f.a, f.b))
		var heard []string
		c.LogLevel, c.OnLog = mcp.LevelInfo, func(m mcp.LogMessage) { heard = append(heard, fmt.Sprint(m.Data)) }
		c.OnProgress = func(p mcp.Progress) { heard = append(heard, p.Message) }
		expect(t, call(ctx, c, "shop__buy"), "shop0")
		expect(t, strings.Join(heard, " "), "~paid")
		expect(t, strings.Join(heard, " "), "~sold")

		expect(t, call(ctx, agreeing(split(f.a, f.b.Profile("shop__who"))), "shop__buy"), "~unknown tool")
		for _, change := range []func(context.Context, *mcp.Request) context.Context{
			func(ctx context.Context, _ *mcp.Request) context.Context { return asCaller(ctx, "bob") },
			func(ctx context.Context, req *mcp.Request) context.Context { req.State += "x"; return ctx },
			func(ctx context.Context, req *mcp.Request) context.Context { req.State = "r1.-."; return ctx },
		} {
			expect(t, call(ctx, agreeing(split(f.a, before(f.b, change))), "shop__buy"), "~not issued by this gateway")
		}
		expect(t, call(ctx, c, "shop__large"), "~16 MiB")

		go func() {
			<-f.waiting
			time.Sleep(time.Minute)
			f.release <- struct{}{}
		}()
		expect(t, call(ctx, c, "shop__wait"), "shop0")

		short, cancel := context.WithCancel(ctx)
		go call(short, c, "shop__wait")
		running := <-f.waiting
		cancel()
		if synctest.Wait(); running.Err() == nil {
			t.Error("the cancellation did not arrive")
		}

		sent := f.bus.sent.Load()
		expect(t, call(ctx, c, "shop__link"), "")
		expect(t, read(ctx, c, "receipt://1"), "shop0")
		expect(t, call(ctx, agreeing(f.b), "shop__buy"), "shop1")
		if synctest.Wait(); f.bus.sent.Load() != sent {
			t.Error("what one replica can serve used the bus")
		}
	})
}

func TestALostReplicaIsAnErrorNotAHang(t *testing.T) {
	for name, fail := range map[string]func(*fleet){
		"bus down": func(f *fleet) { f.bus.down.Store(true) },
		"silence":  func(f *fleet) { f.bus.loses.Store(true) },
		"closed":   func(f *fleet) { f.a.Close() },
	} {
		for _, midway := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", midway), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					f, start := newFleet(t, nil), time.Now()
					ended := make(chan struct{})
					c := agreeing(split(f.a, before(f.b, func(ctx context.Context, _ *mcp.Request) context.Context {
						if !midway {
							fail(f)
							close(ended)
							return ctx
						}
						go func() {
							running := <-f.waiting
							fail(f)
							<-running.Done()
							close(ended)
						}()
						return ctx
					})))
					expect(t, call(t.Context(), c, "shop__wait"), "~may have run")
					if <-ended; time.Since(start) > 6*time.Second {
						t.Errorf("it took %v", time.Since(start))
					}
					expect(t, call(t.Context(), agreeing(f.b), "shop__buy"), "shop1")
				})
			})
		}
	}
}

func TestADrainingReplicaTakesItsAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, drained := newFleet(t, nil), make(chan struct{})
		c := agreeing(split(f.a, before(f.b, func(ctx context.Context, _ *mcp.Request) context.Context {
			go func() {
				f.a.Drain(t.Context())
				f.a.Close()
				close(drained)
			}()
			time.Sleep(time.Second)
			time.AfterFunc(time.Second, func() { close(f.release) })
			return ctx
		})))
		start := time.Now()
		expect(t, call(t.Context(), c, "shop__wait"), "shop0")
		if <-drained; time.Since(start) > 3*time.Second {
			t.Errorf("draining took %v", time.Since(start))
		}
	})
}

func changes(ctx context.Context, h mcp.Handler, wanted mcp.Subscription) (drain func() string) {
	heard := make(chan string, 100)
	go func() {
		for change := range client.New(h).Listen(ctx, wanted) {
			if change.Task != nil {
				heard <- change.Task.ID + " " + string(change.Task.Status)
			} else if change.URI != "" {
				heard <- change.URI
			}
		}
	}()
	return func() (last string) {
		for synctest.Wait(); len(heard) > 0; {
			last = <-heard
		}
		return last
	}
}

func TestTasksAreFoundFromAnyReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, ctx := newFleet(t, nil), asCaller(t.Context(), "ann")
		id, _, err := client.New(f.a).StartTool(ctx, "shop__job", nil)
		if err != nil {
			t.Fatal(err)
		}
		last := changes(ctx, f.b, mcp.Subscription{TaskIDs: []string{id}})
		expect(t, last(), id+" working")
		_, err = client.New(f.b).GetTask(asCaller(ctx, "bob"), id)
		expect(t, fmt.Sprint(err), "~unknown task")
		_, err = client.New(f.b.Profile("other__*")).GetTask(ctx, id)
		expect(t, fmt.Sprint(err), "~unknown task")
		close(f.release)
		expect(t, last(), id+" completed")
		if res, err := client.New(f.b).WaitTask(ctx, id); err != nil || res.Text() != "shop0" {
			t.Errorf("got %v, %v", res, err)
		}
		f.a.Close()
		if _, err := client.New(f.b).GetTask(ctx, id); !errors.Is(err, mcp.ErrInterrupted) {
			t.Errorf("without its replica: %v", err)
		}
	})
}

func TestTasksOfASharedServerOutlastTheirReplica(t *testing.T) {
	f, ctx := newFleet(t, nil), asCaller(t.Context(), "ann")
	shared := gateway.Server{Name: "remote", Handler: struct{ mcp.Handler }{f.shop("remote")}, Shared: true}
	f.a.Mount(shared)
	f.b.Mount(shared)
	id, _, _ := client.New(f.a).StartTool(ctx, "remote__job", nil)
	f.a.Close()
	close(f.release)
	if res, err := client.New(f.b).WaitTask(ctx, id); err != nil || res.Text() != "remote" {
		t.Errorf("got %v, %v", res, err)
	}
}

func TestResourcesCrossReplicas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const uri = "receipt://1"
		f, ctx := newFleet(t, nil), asCaller(t.Context(), "ann")
		synctest.Wait()
		call(ctx, client.New(f.a), "shop__link")
		expect(t, read(ctx, client.New(f.b), uri), "shop0")
		expect(t, read(asCaller(ctx, "bob"), client.New(f.b), uri), "~not found")
		expect(t, read(ctx, client.New(f.b.Profile("shop__who")), uri), "~not found")

		listening, stop := context.WithCancel(ctx)
		last := changes(listening, f.b, mcp.Subscription{ResourceURIs: []string{uri}})
		time.Sleep(10 * time.Minute)
		expect(t, last(), "")
		f.shops[0].ResourceUpdated(uri)
		expect(t, last(), uri)
		f.bus.Publish(ctx, store.Resumed, nil)
		expect(t, last(), uri)
		f.shops[0].ResourceUpdated(uri)
		expect(t, last(), uri)

		stop()
		synctest.Wait()
		sent := f.bus.sent.Load()
		f.shops[0].ResourceUpdated(uri)
		if synctest.Wait(); f.bus.sent.Load() != sent {
			t.Error("news is still sent after the subscription has ended")
		}
	})
}

func TestNoChangeOnAnotherReplicaIsLostAfterTheAcknowledgement(t *testing.T) {
	const uri = "receipt://1"
	for _, slowness := range []time.Duration{100 * time.Millisecond, 5 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var shops int
			f := newFleet(t, func(h mcp.Handler) mcp.Handler {
				if shops++; shops > 1 {
					return h
				}
				return before(h, func(ctx context.Context, req *mcp.Request) context.Context {
					if req.Method == mcp.MethodListen && bytes.Contains(req.Params.JSON(), []byte(uri)) {
						time.Sleep(slowness)
					}
					return ctx
				})
			})
			synctest.Wait()
			var updates atomic.Int64
			start := time.Now()
			listen := &mcp.Request{Method: mcp.MethodListen, Params: mcp.Split([]byte(`{"notifications":{"resourceSubscriptions":["` + uri + `"]}}`))}
			listen.Notify = func(n mcp.Notification) {
				if n.Method != mcp.NotifySubscribed {
					updates.Add(1)
				} else if f.shops[0].ResourceUpdated(uri); time.Since(start) > time.Second {
					t.Errorf("the acknowledgement took %v", time.Since(start))
				}
			}
			go f.b.ServeMCP(t.Context(), listen)
			if time.Sleep(time.Minute); updates.Load() != 1 {
				t.Errorf("with a server that takes %v to listen, %d updates came, want 1", slowness, updates.Load())
			}
		})
	}
}

func FuzzTagsThatNoReplicaMade(f *testing.F) {
	for _, seed := range []string{"r1.", "r1.-.x", "r1.AAAAAAAAAAAAAAAA-00.x", "shop__.1", "shop__-.1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		b := newFleet(t, nil).b
		for _, req := range []*mcp.Request{{Method: mcp.MethodGetTask, Name: text}, {Method: mcp.MethodCallTool, Name: "shop__who", State: text + "."}} {
			_, err := b.ServeMCP(t.Context(), req)
			if refusal, ok := errors.AsType[*mcp.Error](err); !ok || refusal.Code != mcp.CodeInvalidParams {
				t.Errorf("%s: got %v", req.Method, err)
			}
		}
	})
}
