package mcphttp_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// inUse returns the bytes of live heap and of stacks.
func inUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The first only ages the pools.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

func TestIdleSessionsAreSmallAndLeaveNothing(t *testing.T) {
	const sessions = 10_000
	synctest.Test(t, func(t *testing.T) {
		endpoint := &mcphttp.Server{Handler: wire.NewServer()}
		post := func(session, body string) string {
			w, r := httptest.NewRecorder(), httptest.NewRequest("POST", url, strings.NewReader(body))
			r.Header.Set("Accept", "application/json, text/event-stream")
			r.Header.Set("Mcp-Session-Id", session)
			if endpoint.ServeHTTP(w, r); w.Code/100 != 2 {
				t.Fatal(w.Code, w.Body)
			}
			return w.Header().Get("Mcp-Session-Id")
		}
		before := inUse()
		for range sessions {
			id := post("", wire.Initialize(legacy, `{"elicitation":{},"roots":{"listChanged":true}}`))
			post(id, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
			post(id, wire.Call(1, "echo"))
		}
		each := (inUse() - before) / sessions
		<-time.After(2 * time.Hour)
		left := (inUse() - before) / sessions
		if t.Logf("%d bytes a session, and %d after they expired", each, left); each > 4<<10 || left > 100 {
			t.Fail()
		}
		runtime.KeepAlive(endpoint)
	})
}

type watched struct{ *wire.Server }

func newWatched() watched {
	s := wire.NewServer()
	s.Add(server.Resource("note://{text}", func(_ context.Context, in wire.Text) (string, error) { return in.Text, nil }))
	return watched{s}
}

// subscribe opens a modern subscription to note://a on a connection, and reads up to its acknowledgement.
func subscribe(t *testing.T, conn net.Conn) {
	body := wire.Request(1, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["note://a"]}`, wire.Meta)
	fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\n%s\r\nMcp-Protocol-Version: %s\r\nMcp-Method: subscriptions/listen\r\nContent-Length: %d\r\n\r\n%s",
		acceptBoth, modern, len(body), body)
	await(t, conn, "acknowledged")
}

func await(t *testing.T, conn io.Reader, text string) {
	t.Helper()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return
		}
	}
	t.Fatalf("the stream ended without %q", text)
}

func TestOpenSubscriptionsAreSmallAndLeaveNothing(t *testing.T) {
	const subscriptions = 5000
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s, n := newWatched(), newPipeNet()
	web := &http.Server{Handler: &mcphttp.Server{Handler: s}}
	go web.Serve(n)
	defer n.Close()

	before := inUse()
	conns := make([]net.Conn, subscriptions)
	for i := range conns {
		near, far := net.Pipe()
		defer near.Close()
		n.conns <- far
		conns[i] = near
		subscribe(t, near)
	}
	each := (inUse() - before) / subscriptions
	if t.Logf("%d bytes a subscription, with its connection", each); each > 48<<10 && !raceDetector {
		t.Fail()
	}
	// A pipe has no buffer, so every reader but the one in hand has stopped reading.
	for range 20 {
		s.ResourceUpdated("note://a")
	}
	for _, conn := range conns {
		await(t, conn, "resources/updated")
	}
}

func TestALegacyClientHearsOfChangesAlsoAcrossABrokenStream(t *testing.T) {
	s := newWatched()
	p := serve(t, &mcphttp.Server{Handler: s}).with(acceptBoth).session(legacy, "{}")
	stream := events(t, p.do("GET", ""))
	p.post(wire.Request(1, "resources/subscribe", `"uri":"note://a"`), 200, "result", "{}")
	s.ResourceUpdated("note://b")
	s.ResourceUpdated("note://a")
	stream.expect("method", `"notifications/resources/updated"`, "params", `{"uri":"note://a"}`)

	stream.Close()
	p.post(wire.Request(2, "resources/unsubscribe", `"uri":"note://a"`), 200, "result", "{}")
	s.ResourceUpdated("note://a")
	s.Add(server.Tool("late", func(context.Context, struct{}) (string, error) { return "", nil }).Describe("Added while serving."))
	events(t, p.with("Last-Event-ID: "+stream.lastID).do("GET", "")).expect("method", `"notifications/tools/list_changed"`)
}
