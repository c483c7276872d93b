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

// byWho takes a request's caller from its Who header.
func byWho(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(mcp.WithCaller(r.Context(), mcp.Caller{Subject: r.Header.Get("Who")})))
	})
}

// withTenSessions runs a test on a fake clock, against an endpoint that has room for ten sessions.
func withTenSessions(t *testing.T, test func(ann, bob peer)) {
	synctest.Test(t, func(t *testing.T) {
		p := serve(t, &mcphttp.Server{Handler: wire.NewServer(), Authorize: byWho, Limits: mcp.Limits{Sessions: 10}})
		test(p.with("Who: ann"), p.with("Who: bob"))
	})
}

func (p peer) newSessions(n int) (sessions []peer) {
	for range n {
		sessions = append(sessions, p.session(legacy, "{}"))
	}
	return sessions
}

func (p peer) usedSessions(n int) (sessions []peer) {
	for range n {
		session := p.session(legacy, "{}")
		session.post(ping, 200)
		synctest.Wait()
		sessions = append(sessions, session)
	}
	return sessions
}

func pingAll(sessions []peer, status int) {
	for _, session := range sessions {
		session.post(ping, status)
	}
}

func TestAbandonedSessionsMakeRoomUnusedOnesFirst(t *testing.T) {
	withTenSessions(t, func(ann, _ peer) {
		used, unused := ann.usedSessions(1), ann.newSessions(1)
		for range 100 {
			<-time.After(time.Second)
			ann.newSessions(1)
		}
		pingAll(used, 200)
		pingAll(unused, 404)
	})
}

func TestHandshakesThatOverlapWorkInAFullTable(t *testing.T) {
	withTenSessions(t, func(ann, _ peer) {
		old := ann.usedSessions(10)
		pingAll(ann.newSessions(5), 200)
		pingAll(old[:5], 404)
		pingAll(old[5:], 200)
	})
}

func TestAFloodOfHandshakesIsRefusedAndKeepsNobodyElseOut(t *testing.T) {
	withTenSessions(t, func(ann, bob peer) {
		used, flood := ann.usedSessions(1), ann.newSessions(9)
		ann.post(wire.Initialize(legacy, "{}"), 503, "error.message", "~Limits.Sessions")
		pingAll(bob.newSessions(3), 200)
		pingAll(used, 200)
		pingAll(flood[3:], 200)
	})
}

func TestAFullTableEvictsFromTheCallerWhoHoldsMost(t *testing.T) {
	withTenSessions(t, func(ann, bob peer) {
		bobs := append(bob.usedSessions(1), bob.newSessions(1)...)
		<-time.After(time.Minute)
		ann.usedSessions(50)
		bobs = append(bobs, bob.newSessions(3)...)
		anns := ann.usedSessions(50)
		pingAll(bobs, 200)
		pingAll(anns[:45], 404)
		pingAll(anns[45:], 200)
	})
}

func TestAmongEqualCallersTheLongestIdleMakesRoom(t *testing.T) {
	withTenSessions(t, func(p, _ peer) {
		var sessions []peer
		for i := range 13 {
			sessions = append(sessions, p.with(fmt.Sprint("Who: ", i)).usedSessions(1)...)
			<-time.After(time.Second)
		}
		pingAll(sessions[:3], 404)
		pingAll(sessions[3:], 200)
	})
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
	p := serve(t, &mcphttp.Server{Handler: wire.NewServer(), Authorize: byWho})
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

func TestACallerWhoseSessionsAreAllBusyKeepsNobodyOut(t *testing.T) {
	const limit, share = 32, 2
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		defer close(s.Release)
		p := serve(t, &mcphttp.Server{Handler: s, Authorize: byWho, Limits: mcp.Limits{Sessions: limit}})
		occupy := func(who string, sessions int) {
			for range sessions {
				p.with("Who: "+who).session(legacy, "{}").start(wire.Call(1, "wait"))
			}
			p.with("Who: "+who).post(wire.Initialize(legacy, "{}"), 503, "error.message", "~Limits.Sessions")
		}
		occupy("", limit)

		// The idle sessions of modest callers do not pay for each other.
		bobs := p.with("Who: bob").usedSessions(share)
		eves := p.with("Who: eve").usedSessions(share + 1)
		pingAll(bobs, 200)
		<-time.After(time.Second) // So that Bob's have been idle longest.
		pingAll(eves[:1], 404)
		pingAll(eves[1:], 200)

		for i := range limit/share - 2 {
			occupy(fmt.Sprint("guest", i), share)
		}
		p.with("Who: late").usedSessions(1) // The reserve is used up, so an idle session goes after all.
		pingAll(bobs[:1], 404)
	})
}
