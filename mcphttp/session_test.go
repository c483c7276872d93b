package mcphttp_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

var ping = wire.Request(1, "ping")

func TestAbandonedSessionsMakeRoomUnusedOnesFirst(t *testing.T) {
	p := serve(t, &mcphttp.Server{Handler: wire.NewServer(), Limits: mcp.Limits{Sessions: 10}})
	used, unused := p.session(legacy, "{}"), p.session(legacy, "{}")
	used.post(ping, 200)
	for range 1000 {
		p.session(legacy, "{}")
	}
	used.post(ping, 200)
	unused.post(ping, 404)
}

func TestASessionWithARunningCallIsSpared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		p := serve(t, &mcphttp.Server{Handler: s, Limits: mcp.Limits{Sessions: 1, SessionIdle: time.Minute}})
		busy := p.session(legacy, "{}")
		stream := events(t, busy.with(acceptBoth).do("POST", wire.Call(1, "wait")))
		p.post(wire.Initialize(legacy, "{}"), 503, "error.message", "~Limits.Sessions")
		time.AfterFunc(10*time.Minute, func() { close(s.Release) })
		stream.expect("result.content", "~released")
		busy.post(ping, 200)
	})
}

func TestIdleSessionsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := serve(t, &mcphttp.Server{Handler: wire.NewServer()})
		idle, active := p.session(legacy, "{}"), p.session(legacy, "{}")
		idle.post(ping, 200)
		for range 3 {
			<-time.After(25 * time.Minute)
			active.post(ping, 200)
		}
		idle.post(ping, 404)
	})
}

func TestALegacyCallEndsByNotificationOrWithItsSession(t *testing.T) {
	s := wire.NewServer()
	p := serve(t, &mcphttp.Server{Handler: s}).session(legacy, "{}")
	go p.try(t.Context(), "POST", wire.Call(1, "wait"))
	<-s.Started
	p.post(wire.Cancel(1), 202)
	<-s.Cancelled

	go p.try(t.Context(), "POST", wire.Call(2, "wait"))
	<-s.Started
	read(t, p.do("DELETE", ""), 204)
	<-s.Cancelled
	p.post(ping, 404)
}

func TestASessionBelongsToItsCaller(t *testing.T) {
	p := serve(t, &mcphttp.Server{Handler: wire.NewServer(), Authorize: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, r.WithContext(mcp.WithCaller(r.Context(), mcp.Caller{Subject: r.Header.Get("Who")})))
		})
	}})
	mine := p.with("Who: a").session(legacy, "{}")
	mine.with("Who: b").post(ping, 404)
	read(t, mine.with("Who: b").do("DELETE", ""), 404)
	mine.post(ping, 200)
}

func TestAQuestionIsAskedOnItsCallsStreamWhichCanBeResumed(t *testing.T) {
	p := serve(t, &mcphttp.Server{Handler: wire.NewServer()}).with(acceptBoth).session(legacy, `{"elicitation":{}}`)
	stream := events(t, p.do("POST", wire.Call(1, "confirm")))
	question := stream.expect("method", `"elicitation/create"`, "params.message", `"Sure?"`)
	stream.Close()
	p.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"action":"accept","content":{}}}`, wire.Get(question, "id")), 202)

	events(t, p.with("Last-Event-ID: "+stream.lastID).do("GET", "")).expect("id", "1", "result.content", "~confirmed")
	read(t, p.with("Last-Event-ID: 99-1").do("GET", ""), 410)
}

func TestCallsThatWaitForAnswersAreBoundedAcrossSessions(t *testing.T) {
	p := serve(t, &mcphttp.Server{Handler: wire.NewServer(), Limits: mcp.Limits{Calls: 1}}).with(acceptBoth)
	first, second := p.session(legacy, `{"elicitation":{}}`), p.session(legacy, `{"elicitation":{}}`)
	events(t, first.do("POST", wire.Call(1, "confirm"))).expect("method", `"elicitation/create"`)
	second.post(wire.Call(1, "confirm"), 200, "error.message", "~Limits.Calls")
}

func TestCloseCancelsACallWithoutASession(t *testing.T) {
	s := wire.NewServer()
	endpoint := &mcphttp.Server{Handler: s}
	go serve(t, endpoint).try(t.Context(), "POST", wire.Call(1, "wait"))
	<-s.Started
	endpoint.Close()
	<-s.Cancelled
}
