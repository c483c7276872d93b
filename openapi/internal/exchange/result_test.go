package exchange_test

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

func typed(status int, mediaType, body string, headers ...string) http.HandlerFunc {
	return reply(status, body, append(headers, "Content-Type", mediaType)...)
}

func TestBodies(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n"
	long := strings.Repeat("0123456789", 20_000)
	for name, c := range map[string]struct {
		h    http.HandlerFunc
		want mcp.Content
	}{
		"JSON":         {typed(200, "application/vnd.a+json", "\uFEFF{\n \"id\": 12345678901234567890123,\n \"x\": 1.10\n}\n"), mcp.Text(`{"id":12345678901234567890123,"x":1.10}`)},
		"false JSON":   {typed(200, "application/json", "{ \"a\": 1,\n oops"), mcp.Text("{ \"a\": 1,\n oops")},
		"long":         {typed(200, "text/plain", long), mcp.Text(long)},
		"Shift JIS":    {typed(200, "text/plain; charset=Shift_JIS", "\x93\xfa\x96\x7b"), mcp.Text("日本")},
		"UTF-16":       {typed(200, "text/csv", "\xff\xfea\x00\xe9\x00"), mcp.Text("aé")},
		"no charset":   {typed(200, "text/plain", "caf\xe9"), mcp.Text("café")},
		"XML":          {typed(200, "application/xml", "<?xml encoding='koi8-r'?>\xc4\xc1"), mcp.Text("<?xml encoding='koi8-r'?>да")},
		"image":        {typed(200, "image/png", png), mcp.Image([]byte(png), "image/png")},
		"untyped":      {typed(200, "application/octet-stream", png), mcp.Image([]byte(png), "image/png")},
		"SVG":          {typed(200, "image/svg+xml", "<svg/>"), mcp.Text("<svg/>")},
		"audio":        {typed(200, "audio/mpeg", "ID3"), mcp.Audio([]byte("ID3"), "audio/mpeg")},
		"empty":        {reply(201, "", "Location", "/a/1"), mcp.Text("HTTP 201 Created\nLocation: /a/1")},
		"not modified": {reply(304, ""), mcp.Text("HTTP 304 Not Modified")},
		"file": {typed(200, "application/pdf", "%PDF-1", "Content-Disposition", "attachment; filename*=UTF-8''..%2Fa%20%C3%A9.pdf"),
			mcp.Embed(mcp.ResourceContents{URI: "attachment:///a%20%C3%A9.pdf", MIMEType: "application/pdf", Blob: []byte("%PDF-1")})},
		"raw file": {typed(200, "application/octet-stream", "package a"),
			mcp.Embed(mcp.ResourceContents{URI: "attachment:///a.go", MIMEType: "application/octet-stream", Text: "package a"})},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, c.h, func(t *testing.T, a *api) {
				if got := a.call(t, "GET", "/raw/a.go"); got.IsError || got.StructuredContent != nil || !reflect.DeepEqual(got.Content, []mcp.Content{c.want}) {
					t.Errorf("got %+.200v", got)
				}
			})
		})
	}
}

func TestHeadShowsHeaders(t *testing.T) {
	bothWays(t, typed(200, "application/zip", "", "Content-Length", "99999999999"), func(t *testing.T, a *api) {
		wantResult(t, a.call(t, "HEAD", "/"), false, "HTTP 200 OK", "Content-Length: 99999999999")
	})
}

func TestStructuredContent(t *testing.T) {
	for body, want := range map[string]string{`{"n":9007199254740993}`: `{"n":9007199254740993}`, `{"n":`: ""} {
		a := inProcess(typed(200, "application/json", body))
		a.Structured, a.op.Output = true, spec.Schema(`{}`)
		if got := a.call(t, "GET", "/"); string(got.StructuredContent) != want || got.Text() != body {
			t.Errorf("got %+v", got)
		}
	}
}

func TestErrorsKeepTheUsefulPart(t *testing.T) {
	filler := strings.Repeat("x", 50_000)
	for want, h := range map[string]http.HandlerFunc{
		"HTTP 422 Unprocessable Entity\n{\"detail\":\"no title\"}": typed(422, "application/problem+json", "{\n\"detail\": \"no title\"}"),
		`{"message":"disk full","trace":"xx`:                       typed(500, "application/json", `{"trace":"`+filler+`","message":"disk full"}`),
		"Gateway\nDown & out 1 < 2\nThe call may have run":         typed(502, "text/html", "<!DOCTYPE html><style>"+filler+"</style><h1>Down &amp; out</h1><!-- <b>a</b> -->1 < 2<script>b"),
	} {
		bothWays(t, h, func(t *testing.T, a *api) {
			result := a.call(t, "POST", "/")
			if wantResult(t, result, true, want); len(result.Text()) > 5000 {
				t.Errorf("%d bytes", len(result.Text()))
			}
		})
	}
}

func TestABodyPastTheLimit(t *testing.T) {
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	}
	test := func(t *testing.T, a *api) {
		a.MaxBytes, a.header = 1000, http.Header{"Accept-Encoding": {"gzip"}}
		wantResult(t, a.call(t, "POST", "/"), true, "The call succeeded", "limit of 1000 bytes")
	}
	bothWays(t, endless, test)
	bothWays(t, reply(200, strings.Repeat("a", 1001)), test)
	test(t, overSocket(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		packed.Write(make([]byte, 10_000))
		packed.Close()
	}))
}

func TestABodyCountsAgainstTheBudget(t *testing.T) {
	a := inProcess(reply(200, strings.Repeat("a", 4<<20)))
	var holds []*budget.Hold
	for size := budget.Size(); size > budget.Small; {
		if hold, err := budget.Take(t.Context(), budget.Upstream, size); err == nil {
			holds = append(holds, hold)
		} else {
			size /= 2
		}
	}
	synctest.Test(t, func(t *testing.T) { wantResult(t, a.call(t, "GET", "/"), true, "memory for this caller") })
	for _, hold := range holds {
		hold.Release()
	}
	if result := a.call(t, "GET", "/"); result.IsError {
		t.Error(result.Text())
	}
}

func TestAWatchReturnsWhatCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := inProcess(func(w http.ResponseWriter, r *http.Request) {
			typed(200, "application/json", "{\"n\":1}\n{\"n\":2}\n{\"n")(w, r)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		})
		result := a.call(t, "GET", "/pods?watch=true")
		if wantResult(t, result, false, "had not ended"); result.Content[0].Text != "{\"n\":1}\n{\"n\":2}\n" {
			t.Errorf("got %q", result.Content[0].Text)
		}
		soon, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		if _, err := a.try(soon, "GET", "/pods?watch=true", ""); err != nil {
			t.Errorf("with a short deadline: %v", err)
		}
		if _, err := a.try(t.Context(), "GET", "/pods", ""); !errors.Is(err, mcp.ErrInterrupted) {
			t.Errorf("half of a body that is no stream gave %v", err)
		}
	})
}

func TestAPanicCostsOneCall(t *testing.T) {
	bothWays(t, func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, "part")
		switch r.URL.Path {
		case "/late":
			w.(http.Flusher).Flush()
			fallthrough
		case "/early":
			panic(secret)
		}
	}, func(t *testing.T, a *api) {
		for _, path := range []string{"/early", "/late"} {
			_, err := a.try(t.Context(), "POST", path, "")
			if !errors.Is(err, mcp.ErrInterrupted) {
				t.Fatalf("%s: %v", path, err)
			}
			wantNoSecret(t, err.Error())
		}
		wantResult(t, a.call(t, "GET", "/"), false, "part")
	})
}

func TestInProcessLooksLikeAServer(t *testing.T) {
	type caller struct{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST api.test/files/{name}", func(w http.ResponseWriter, r *http.Request) {
		if httptrace.ContextClientTrace(r.Context()) != nil {
			t.Error("the handler's own requests would be traced as the call's")
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(w, r.Context().Value(caller{}), r.PathValue("name"), r.RequestURI, r.Header.Get("Idempotency-Key"), string(body))
	})
	a := inProcess(mux.ServeHTTP)
	a.header = http.Header{"Idempotency-Key": {"7"}}
	result, err := a.try(context.WithValue(t.Context(), caller{}, "alice"), "POST", "/files/a%2Fb?x=1", "data")
	if err != nil {
		t.Fatal(err)
	}
	wantResult(t, result, false, "alice a/b /files/a%2Fb?x=1 7 data")
}

func BenchmarkDo(b *testing.B) {
	a := inProcess(typed(200, "application/json", `{"id":1,"name":"a","tags":["b","c"]}`))
	a.Credentials.Token = secret
	for b.Loop() {
		a.call(b, "GET", "/pets/1")
	}
}
