package exchange_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi/internal/exchange"
)

func TestRedirectsWithinTheOrigin(t *testing.T) {
	for _, c := range []struct {
		method  string
		status  int
		isError bool
		want    string
	}{
		{"GET", 301, false, "GET with the key"},
		{"GET", 308, false, "GET with the key"},
		{"POST", 303, false, "GET with the key"},
		{"DELETE", 301, true, "never sent twice"},
		{"POST", 302, true, "never sent twice"},
		{"POST", 307, true, "Location: /new"},
		{"PUT", 308, true, "never sent twice"},
	} {
		bothWays(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/old" {
				http.Redirect(w, r, "/new", c.status)
			} else if c.isError {
				t.Errorf("%v was followed", c)
			} else if r.FormValue("key") == secret {
				fmt.Fprint(w, r.Method, " with the key")
			}
		}, func(t *testing.T, a *api) {
			wantResult(t, a.withQueryKey().call(t, c.method, "/old"), c.isError, c.want)
		})
	}
}

func TestAChangeWhoseOutcomeIsMissingIsNoError(t *testing.T) {
	a := inProcess(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == "POST" {
			http.Redirect(w, r, "/gone", http.StatusSeeOther)
		} else {
			http.NotFound(w, r)
		}
	})
	wantResult(t, a.call(t, "POST", "/"), false, "404", "POST itself was accepted")
}

func TestARedirectLoopEnds(t *testing.T) {
	wantResult(t, inProcess(reply(302, "", "Location", "/")).call(t, "GET", "/"), true, "there were 10 before it")
}

func TestAnotherOriginGetsNoCredentials(t *testing.T) {
	a := inProcess(func(w http.ResponseWriter, r *http.Request) {
		target := "https://files.test/a?z=1&sig=%2f&" + r.URL.RawQuery
		if r.URL.Path == "/inside" {
			target = "https://files.test/" + url.PathEscape(secret)
		}
		http.Redirect(w, r, target, http.StatusFound)
	}).withQueryKey()
	a.HTTP.Transport = login{a.HTTP.Transport}
	a.Credentials.Header = http.Header{"X-Tenant": {"a"}}
	var seen []string
	a.Elsewhere = exchange.InProcess(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, fmt.Sprint(r.Host, r.RequestURI, r.Header))
		io.WriteString(w, "the file")
	}), nil)
	wantResult(t, a.call(t, "GET", "/"), false, "the file")
	wantResult(t, a.call(t, "GET", "/inside"), true, "would take credentials to another origin")

	req, _ := http.NewRequest("GET", "https://uploads.test/b", nil) // as for an operation with a server of its own
	if _, err := a.Do(a.doc, &a.op, req); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(seen, " "); got != "files.test/a?z=1&sig=%2fmap[] uploads.test/bmap[]" {
		t.Errorf("other origins saw %q", got)
	}
}

func TestAnAPICannotLeadToAnotherLocalPort(t *testing.T) {
	other := overSocket(t, func(http.ResponseWriter, *http.Request) { t.Error("the other server was reached") })
	for _, host := range []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]"} {
		a := overSocket(t, reply(302, "", "Location", "http://"+host+":"+other.Origin.Port()))
		wantResult(t, a.call(t, "GET", "/"), true, "HTTP 302", "only public addresses")
	}
}

func TestRetryAfter(t *testing.T) {
	for _, c := range []struct {
		method, after string
		status, fails int
		calls         int
		waited        time.Duration
		want          string
	}{
		{"GET", "2", 429, 2, 3, 4 * time.Second, "done"},
		{"GET", "Sat, 01 Jan 2000 00:00:07 GMT", 503, 1, 2, 7 * time.Second, "done"},
		{"GET", "0", 429, 99, 4, 0, "429"},
		{"GET", "20", 403, 99, 2, 20 * time.Second, "wait 20s"},
		{"GET", "1e99", 429, 1, 1, 0, "wait"},
		{"GET", "", 503, 1, 1, 0, "503"},
		{"GET", "NaN", 503, 1, 1, 0, "503"},
		{"POST", "1", 429, 1, 1, 0, "wait 1s"},
		{"PUT", "1", 503, 1, 1, 0, "wait 1s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls, start := 0, time.Now()
			a := inProcess(func(w http.ResponseWriter, r *http.Request) {
				if calls++; calls <= c.fails {
					reply(c.status, "", "Retry-After", c.after)(w, r)
				} else {
					io.WriteString(w, "done")
				}
			})
			wantResult(t, a.call(t, c.method, "/"), c.want != "done", c.want)
			if calls != c.calls || time.Since(start) != c.waited {
				t.Errorf("%v: %d calls in %v", c, calls, time.Since(start))
			}
		})
	}
}

func TestAWaitCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		start := time.Now()
		time.AfterFunc(time.Second, cancel)
		_, err := inProcess(reply(429, "", "Retry-After", "20")).try(ctx, "GET", "/", "")
		if !errors.Is(err, context.Canceled) || time.Since(start) != time.Second {
			t.Errorf("%v after %v", err, time.Since(start))
		}
	})
}

func TestAChangeIsNotRepeatedWhenAConnectionBreaks(t *testing.T) {
	var posts atomic.Int32
	a := overSocket(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == "POST" && r.Header.Get("Idempotency-Key") == "1" {
			posts.Add(1)
			panic(http.ErrAbortHandler)
		}
	}).withQueryKey()
	a.header = http.Header{"Idempotency-Key": {"1"}}
	a.call(t, "GET", "/") // net/http replays only on a connection that was used before.
	_, err := a.try(t.Context(), "POST", "/", "{}")
	if !errors.Is(err, mcp.ErrInterrupted) || posts.Load() != 1 {
		t.Fatalf("%d requests, and the error %v", posts.Load(), err)
	}
	wantNoSecret(t, err.Error())
}

func TestAChangeIsNotRepeatedWhenAStreamIsReset(t *testing.T) {
	var requests atomic.Int32
	srv := httptest.NewUnstartedServer(nil)
	srv.EnableHTTP2 = true
	srv.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		const headers, reset, settings, protocolError = 1, 3, 4, 1
		io.CopyN(io.Discard, conn, int64(len("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")))
		conn.Write([]byte{0, 0, 0, settings, 0, 0, 0, 0, 0})
		for frame := make([]byte, 9); ; {
			if _, err := io.ReadFull(conn, frame); err != nil {
				return
			}
			io.CopyN(io.Discard, conn, int64(frame[1])<<8|int64(frame[2]))
			if frame[3] == headers {
				requests.Add(1)
				conn.Write([]byte{0, 0, 4, reset, 0, 0, 0, 0, frame[8], 0, 0, 0, protocolError})
			}
		}
	}}
	srv.StartTLS()
	defer srv.Close()
	defer srv.CloseClientConnections()
	_, err := at(srv.URL, srv.Client()).try(t.Context(), "DELETE", "/", "")
	if !errors.Is(err, mcp.ErrInterrupted) || requests.Load() != 1 {
		t.Fatalf("%d requests, and the error %v", requests.Load(), err)
	}
}

func TestACallThatWasNotSentSaysSo(t *testing.T) {
	srv := httptest.NewUnstartedServer(nil)
	srv.Config.ErrorLog = log.New(io.Discard, "", 0)
	srv.StartTLS()
	defer srv.Close()
	_, err := at(srv.URL, nil).withQueryKey().try(t.Context(), "POST", "/", "")
	if err == nil || errors.Is(err, mcp.ErrInterrupted) || !strings.Contains(err.Error(), "to trust a private CA") {
		t.Fatal(err)
	}
	wantNoSecret(t, err.Error())
}

func TestASilentAPIDoesNotHangACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := inProcess(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		if _, err := a.try(t.Context(), "POST", "/", ""); !errors.Is(err, mcp.ErrInterrupted) {
			t.Error(err)
		}
	})
}
